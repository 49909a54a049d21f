import { join } from "node:path";
import { OutcomeUnknownError } from "asplanned";
import { describe, expect, test } from "vitest";
import { approve, approved, creditPlan, lateOrders, scratch } from "../support/shop.js";
import { argumentOf, factOf, haltedCredit, NOW, openShop, planOf, stepOf, textOf, tool } from "./support.js";

const refund = (args, more) => ({ id: "refund", tool: "payments_refund", args, ...more });
const erase = { id: "erase", tool: "customer_delete", args: { id: "7" } };
const actionsOf = ({ answers }) => answers.map(({ action }) => action);

/** The review after a live agent has proposed one call under a plan. */
async function afterProposing(document, name, args, config) {
  const { orchestrator } = await openShop(config);
  const id = await approved(orchestrator, document);
  const guard = await orchestrator.attach(id);
  await guard.call(name, args);
  return { orchestrator, guard, id, review: await orchestrator.review(id) };
}

describe("an amendment", () => {
  test("shows only the diverging call, with what is done and what remains", async () => {
    const { orchestrator, id } = await haltedCredit({ newId: () => "7f3ak2" });
    const review = await orchestrator.review(id);
    expect(textOf(review).split("\nAgent")[0]).toMatchInlineSnapshot(`
      "Plan 7f3ak2: "Credit every late order and tell the customer"
      Halted at refund: 1 call is outside the plan.
      Approving admits 1 call that CANNOT BE UNDONE.
      amount is 240 EUR.
      In all, from here on: at most 10 calls that CANNOT BE UNDONE, 5 of them SEEN OUTSIDE.
      amount adds up to 260 EUR at most.
      Nothing that cannot be undone has been sent.

        ! refund, row 2  payments_refund  CANNOT BE UNDONE
          amount  approved 0 to 50   proposed 240
            orderId   "A-1"
            amount    240
            currency  "EUR" (the default)
          → Approving admits it once, as this row's call.

      Done     no write; 1 read
      Remains  refund (5 calls of payments_refund at most) and notify (5 calls of mail_send at most)
      "
    `);
    expect(actionsOf(review)).toEqual(["approve", "skip", "reject"]);
    expect(review.digest).toBe((await orchestrator.show(id)).request.digest);
  });

  test("shows every call that it would admit", async () => {
    const orders = lateOrders(120).map((order) => ({ ...order, shippingFee: 60 }));
    const { orchestrator } = await openShop({ orders });
    const id = await approved(orchestrator, creditPlan({}, 120));
    await orchestrator.run(id);
    const review = await orchestrator.review(id);
    expect(review.totals).toMatchObject({ irreversible: 240, sums: [{ most: "7200" }] });
    const text = textOf(review);
    expect(orders.filter((order) => !text.includes(`"${order.id}"`))).toEqual([]);
  });

  test.each([
    ["another amount", { orderId: "A-1", amount: 240 }, /in place of the approved call/, 1],
    ["another order", { orderId: "A-2", amount: 40 }, /an extra call that replaces none/, 2],
  ])("says truly whether %s replaces the approved call", async (_, args, effect, calls) => {
    const planned = { orderId: "A-1", amount: 40 };
    const { orchestrator, guard, id, review } = await afterProposing(
      planOf(refund(planned), erase),
      "payments_refund",
      args,
    );
    expect(review.calls[0].effect).toMatch(effect);
    await approve(orchestrator, id);
    expect(stepOf(await orchestrator.review(id), "refund").calls).toBe(calls);
    const results = [await guard.call("payments_refund", args), await guard.call("payments_refund", planned)];
    expect(results.filter(({ status }) => status === "ok")).toHaveLength(calls);
  });

  test("calls a call of another tool extra, and classes it from its definition", async () => {
    const { review } = await afterProposing(planOf(erase), "mail_send", {
      to: "a@b.example",
      subject: "s",
      body: "b",
    });
    expect(review.calls).toMatchObject([
      {
        title: "not in the plan",
        flags: ["CANNOT BE UNDONE", "SEEN OUTSIDE"],
        effect: expect.stringContaining("extra"),
      },
    ]);
    expect(review.calls[0].arguments.map(({ name }) => name)).toEqual(["to", "subject", "body"]);
  });

  test("admits nothing for a tool that does not exist", async () => {
    const { review } = await afterProposing(planOf(erase), "made_up", { x: 1 });
    expect(review.totals.irreversible, "the plan's own call").toBe(1);
    expect(review.calls[0].effect).toBe("Approving admits nothing for it.");
  });

  test("names the one leaf of a large argument that differs", async () => {
    const spec = { padding: "x".repeat(30_000), replicas: 3 };
    const extra = [tool("deploy", { spec: { type: "object" } })];
    const { review } = await afterProposing(
      planOf({ id: "a", tool: "deploy", args: { spec } }),
      "deploy",
      { spec: { ...spec, replicas: 30 } },
      { extra },
    );
    expect(review.calls[0].differences).toEqual([{ subject: "/spec/replicas", before: "3", after: "30" }]);
  });

  test("shows the bounds of an argument that is not known yet", async () => {
    const { orchestrator } = await openShop({ orders: lateOrders(1) });
    const mail = {
      id: "mail",
      tool: "mail_send",
      args: { subject: "Refund" },
      envelope: {
        to: { from: "steps.order.email", emailAt: ["staff.example"] },
        body: { from: "steps.refund.refundId", maxLength: 50 },
      },
    };
    const id = await approved(
      orchestrator,
      planOf(
        { id: "order", tool: "order_get", args: { id: "A-0" } },
        refund({ orderId: "A-0", amount: 1 }),
        mail,
      ),
    );
    await orchestrator.run(id);
    const [call] = (await orchestrator.review(id)).calls;
    expect(argumentOf(call, "body").text).toMatch(/refund.refundId.*50 characters at most/);
    expect(call.effect).toContain("not known yet (body)");
  });

  test("says that approving drops a call that cannot be made", async () => {
    const orders = lateOrders(2);
    delete orders[1].shippingFee;
    const { orchestrator } = await openShop({ orders });
    const id = await approved(orchestrator, creditPlan());
    await orchestrator.run(id);
    const review = await orchestrator.review(id);
    expect(review.calls[0].effect).toMatch(/^Approving drops this call/);
    expect(factOf(review.progress, "Remains")).toMatch(/^refund \(1 call .* notify \(1 call/);
  });

  test("offers no approval for a denied call", async () => {
    const policy = [{ id: "cap", tool: "payments_refund", effect: "deny", when: "args.amount > 100" }];
    const { orchestrator, id } = await haltedCredit({ policy });
    const review = await orchestrator.review(id);
    expect(review.calls[0].flags).toContain("DENIED");
    expect(actionsOf(review)).toEqual(["skip", "reject"]);
  });

  test("shows a changed definition, and the steps that it signs again", async () => {
    const store = join(scratch(), "store.db");
    const pointedAt = (url) => openShop({ store, overrides: { customer_delete: { target: { url } } } });
    const id = await approved(
      (await pointedAt("staging")).orchestrator,
      planOf(refund({ orderId: "A-1", amount: 1 }), erase),
    );
    const { orchestrator } = await pointedAt("production");
    await orchestrator.run(id);
    const review = await orchestrator.review(id);
    expect(review.calls[0].differences).toEqual([
      { subject: "/target/url", before: '"staging"', after: '"production"' },
    ]);
    expect(review.sections).toMatchObject([
      { key: "resigned", steps: [{ id: "erase", arguments: [{ value: "7" }] }] },
    ]);
    expect(actionsOf(review)).toEqual(["approve", "reject"]);
    await expect(orchestrator.review(id, { skip: true })).rejects.toThrow(/nothing to skip/);
  });

  test("says how far it raises a budget", async () => {
    const { orchestrator } = await openShop();
    const id = await approved(orchestrator, { ...creditPlan(), budget: { maxCalls: 2 } });
    await orchestrator.run(id);
    expect((await orchestrator.review(id)).calls[0].effect).toBe("Approving raises maxCalls to 7.");
  });
});

describe("a skip", () => {
  /** What the skip review says will still run, and the writes that then do. */
  async function skipAndRun({ orchestrator, calls }, id) {
    const review = await orchestrator.review(id, { skip: true });
    const before = calls.length;
    await orchestrator.reject(id, { skip: true, reason: "no", digest: review.digest });
    await orchestrator.run(id);
    return { review, writes: calls.slice(before).filter((call) => !call.tool.startsWith("order")) };
  }

  test("shows what is dropped with the call, and exactly what will still run", async () => {
    const opened = await haltedCredit();
    const { review, writes } = await skipAndRun(opened, opened.id);
    expect(factOf(review.progress, "Also dropped")).toBe("notify (1 call of mail_send)");
    expect(review.totals).toMatchObject({ irreversible: 8, sums: [{ most: "20" }] });
    expect(writes).toHaveLength(8);
  });

  test("follows a dropped result through the steps that need it", async () => {
    const opened = await openShop({ orders: lateOrders(1, { 0: 240 }) });
    const id = await approved(
      opened.orchestrator,
      planOf(
        { id: "order", tool: "order_get", args: { id: "A-0" } },
        refund({ orderId: "A-0" }, { envelope: { amount: { from: "steps.order.shippingFee", max: 50 } } }),
        {
          id: "mail",
          tool: "mail_send",
          args: { to: "a@b.example", subject: "s" },
          envelope: { body: { from: "steps.refund.refundId" } },
        },
        { ...erase, id: "then", when: "steps.mail.sent", args: { id: "8" } },
        erase,
      ),
    );
    await opened.orchestrator.run(id);
    const { review, writes } = await skipAndRun(opened, id);
    expect(review.sections[0].steps.map((step) => step.id)).toEqual(["erase"]);
    expect(writes.map(({ args }) => args)).toEqual([{ id: "7" }]);
  });

  test("of a false expect agrees with what then runs", async () => {
    const opened = await openShop();
    const guard = { id: "order", tool: "order_get", args: { id: "A-0" }, expect: "result.shippingFee > 9" };
    const id = await approved(opened.orchestrator, planOf(guard, erase));
    await opened.orchestrator.run(id);
    expect(argumentOf((await opened.orchestrator.review(id)).calls[0], "(result)").value).toMatchObject({
      shippingFee: 5,
    });
    const { review, writes } = await skipAndRun(opened, id);
    expect(review.totals.irreversible).toBe(writes.length);
  });

  test("is refused when no call diverges", async () => {
    const { orchestrator, reviewed } = await openShop();
    await expect(orchestrator.review((await reviewed(creditPlan())).id, { skip: true })).rejects.toThrow(
      /no diverging calls/,
    );
  });
});

test("an outcome in doubt shows the whole call, and offers no retry once the approval has run out", async () => {
  let now = NOW;
  const execute = () => Promise.reject(new OutcomeUnknownError("the connection dropped"));
  const { orchestrator } = await openShop({ clock: () => now, overrides: { payments_refund: { execute } } });
  const id = await approved(orchestrator, planOf(refund({ orderId: "A-1", amount: 40 }), erase));
  const { request } = await orchestrator.run(id);
  const review = await orchestrator.review(id);
  expect(review.calls).toMatchObject([
    { call: request.divergences[0].call, problem: expect.stringContaining("the connection dropped") },
  ]);
  expect(argumentOf(review.calls[0], "amount").value).toBe(40);
  expect(factOf(review.progress, "Remains")).toContain("erase");
  expect(actionsOf(review)).toEqual(["done", "retry", "skip"]);
  now += 25 * 3_600_000;
  expect(actionsOf(await orchestrator.review(id))).toEqual(["done", "skip"]);
});

test("an undo says why it needs a signature", async () => {
  const { orchestrator } = await openShop();
  const id = await approved(
    orchestrator,
    planOf({ id: "backup", tool: "order_tag", args: { id: "7", tag: "kept" } }, erase),
  );
  await orchestrator.run(id);
  await orchestrator.undo(id);
  const review = await orchestrator.review(id);
  expect(review).toMatchObject({
    type: "undo",
    calls: [{ step: "backup", problem: expect.stringContaining("may rely on it") }],
  });
  expect((await orchestrator.undo(id, { digest: review.digest })).undone).toHaveLength(1);
});

describe("a scope", () => {
  const scopeOf = (limits, expires = "30d") => ({
    scope: "small-refunds",
    expires,
    allow: [
      {
        tool: "payments_refund",
        envelope: { orderId: { pattern: "A-\\d+" }, amount: { min: 0, max: 50 } },
        limits,
      },
    ],
  });

  test.each([
    [{ calls: 5 }, "30d", 5, "250"],
    [{ calls: 5, per: "1d" }, "30d", 150, "7500"],
    [{ calls: 5, per: "1d", sum: { amount: 100 } }, "36h", 10, "200"],
    [{ calls: 1, per: "1w" }, "2030-01-15", 3, "150"],
  ])("with %j for %s allows %i calls over its life", async (limits, expires, irreversible, most) => {
    const { orchestrator } = await openShop();
    const { id } = await orchestrator.requestScope(scopeOf(limits, expires));
    expect(await orchestrator.review(id)).toMatchObject({
      type: "scope",
      totals: { irreversible, sums: [{ most }] },
    });
  });

  test("that is signed shows what is used and what is left", async () => {
    const { orchestrator } = await openShop();
    const { id } = await orchestrator.requestScope(scopeOf({ calls: 5, sum: { amount: 100 } }));
    await approve(orchestrator, id);
    const plan = await orchestrator.submit(planOf(refund({ orderId: "A-1", amount: 40 })));
    await orchestrator.run(plan.id);
    const review = await orchestrator.review(id);
    expect(review.progress[0].text).toBe("1 call used, 4 left; amount: 40 used, 60 left");
    expect(review.totals).toMatchObject({ irreversible: 4, sums: [{ most: "60" }] });
    expect((await orchestrator.review(plan.id)).headline[0]).toContain(`under scope ${id}`);
  });
});
