import { join } from "node:path";
import { expect, test } from "vitest";
import {
  approve,
  approved,
  creditPlan,
  lateOrders,
  mailOf,
  open,
  refundOf,
  scratch,
  shop,
} from "../support/shop.js";

test("a plan is approved once, and then runs to its end", async () => {
  const { tools, calls } = shop();
  const orchestrator = await open({ tools });
  const plan = await orchestrator.submit(creditPlan());
  expect(await orchestrator.run(plan.id)).toMatchObject({ status: "pending" });
  expect(calls).toEqual([]);

  await orchestrator.approve(plan.id, { digest: plan.digest });
  expect(await orchestrator.run(plan.id)).toMatchObject({ status: "completed" });
  expect(calls.map(({ tool }) => tool[0]).join("")).toBe("opmpmpm");
  await expect(orchestrator.run(plan.id)).rejects.toThrow("A plan runs once");
});

test("7 of 1,000 refunds over the bound make one request before the first, and resume elsewhere", async () => {
  const fees = Object.fromEntries([3, 90, 91, 400, 640, 998, 999].map((index) => [index, 240]));
  const { tools, made } = shop(lateOrders(1000, fees));
  const store = join(scratch(), "store.db");
  const first = await open({ tools, store });
  const id = await approved(first, creditPlan({ concurrency: 8 }, 1000));
  const { status, request } = await first.run(id);
  expect(status).toBe("halted");
  expect(request.divergences).toHaveLength(7);
  expect(request.divergences[0]).toMatchObject({
    kind: "arguments",
    step: "refund",
    path: "/amount",
    allowed: "0 to 50",
    proposed: 240,
  });
  expect(made("payments_refund")).toEqual([]);
  expect((await first.run(id)).request.digest).toBe(request.digest);

  const second = await open({ tools, store });
  await approve(second, id);
  expect(await second.run(id)).toMatchObject({ status: "completed" });
  expect(new Set(made("payments_refund").map(({ orderId }) => orderId)).size).toBe(1000);
  expect(made("payments_refund")).toHaveLength(1000);
  expect(made("orders_search")).toHaveLength(1);
});

test("skipping a refund also drops its mail", async () => {
  const { tools, made, orders } = shop(lateOrders(3, { 1: 240 }));
  const orchestrator = await open({ tools });
  const id = await approved(orchestrator, creditPlan());
  const { request } = await orchestrator.run(id);
  await orchestrator.reject(id, { reason: "too much", skip: true, digest: request.digest });
  expect(await orchestrator.run(id)).toMatchObject({ status: "completed" });
  expect(made("mail_send")).toEqual([mailOf(orders[0]), mailOf(orders[2])]);
});

test("a live agent follows the plan, halts off it, and repeats the call once that is admitted", async () => {
  const { tools, made, orders } = shop();
  const orchestrator = await open({ tools });
  const id = await approved(orchestrator, creditPlan());
  const guard = await orchestrator.attach(id);
  expect(await guard.call("mail_send", mailOf(orders[0]))).toMatchObject({ status: "invalid" });
  const refunds = await Promise.all(orders.map((order) => guard.call("payments_refund", refundOf(order))));
  expect(refunds.map(({ status }) => status)).toEqual(["ok", "ok", "ok"]);
  expect(await guard.call("payments_refund", refundOf(orders[0]))).toMatchObject({
    status: "invalid",
    result: { refundId: "R-A-0" },
  });

  expect(await guard.call("customer_delete", { id: "7" })).toMatchObject({
    status: "halted",
    request: { divergences: [{ kind: "tool" }] },
  });
  await approve(orchestrator, id);
  expect(await guard.call("customer_delete", { id: "7" })).toMatchObject({ status: "ok" });
  for (const order of orders)
    expect(await guard.call("mail_send", mailOf(order))).toMatchObject({ status: "ok" });
  expect(await guard.finish()).toMatchObject({ status: "completed" });
  expect(made("payments_refund")).toHaveLength(3);
});

test("undoable work needs nobody, and is undone newest first", async () => {
  const { tools, made } = shop();
  const orchestrator = await open({ tools });
  const steps = ["a", "b"].map((tag) => ({ id: tag, tool: "order_tag", args: { id: "A-0", tag } }));
  const { id, status } = await orchestrator.submit({ goal: "Tag", steps });
  expect(status).toBe("approved");
  await orchestrator.run(id);
  expect(await orchestrator.undo(id)).toMatchObject({ status: "undone" });
  await orchestrator.undo(id);
  expect(made("undo").map(({ tag }) => tag)).toEqual(["b", "a"]);
});

test("undo gets a masked argument whole, and does not show it", async () => {
  const { tools, made } = shop();
  const orchestrator = await open({ tools, policy: [{ id: "tags", effect: "mask", fields: ["tag"] }] });
  const id = await approved(orchestrator, {
    goal: "Tag",
    steps: [{ id: "tag", tool: "order_tag", args: { id: "A-0", tag: "private" } }],
  });
  await orchestrator.run(id);
  expect((await orchestrator.undo(id)).undone[0].args).toEqual({ id: "A-0", tag: "[masked]" });
  expect(made("undo")).toEqual([{ id: "A-0", tag: "private" }]);
});

test("the review says that a call in flight is under way", async () => {
  let seen;
  const execute = async () => void (seen = JSON.stringify(await orchestrator.review(id)));
  const orchestrator = await open({ tools: shop([], { customer_delete: { execute } }).tools });
  const id = await approved(orchestrator, {
    goal: "Delete",
    steps: [{ id: "erase", tool: "customer_delete", args: { id: "7" } }],
  });
  await orchestrator.run(id);
  expect(seen).toContain('"times":"under way"');
});
