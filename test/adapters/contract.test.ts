import { describe, expect, test } from "vitest";
import { z } from "zod";
import { approve, creditPlan, lateOrders, mailOf, open, refundOf, shop } from "../support/shop.js";
import { DRIVERS } from "./drivers.js";

const orders = lateOrders(15);
const refund = (order, changes = {}) => [
  "payments_refund",
  { ...refundOf(order), payee: order.email, ...changes },
];
const mail = (order, changes = {}) => ["mail_send", { ...mailOf(order), ...changes }];
const REFUNDS = orders.map((order) => refund(order));
const MAILS = orders.map((order) => mail(order));

const refundInput = z.object({
  orderId: z.string(),
  amount: z.number(),
  payee: z.string(),
  currency: z.string().default("EUR"),
});

function jobPlan() {
  const plan = creditPlan({}, 15);
  plan.steps[1].steps[0].envelope.payee = { from: "item.email" };
  return plan;
}

const ORDERINGS = {
  alternating: orders.flatMap((order) => [[refund(order)], [mail(order)]]),
  "all refunds first": [...REFUNDS, ...MAILS].map((call) => [call]),
  "in two batches": [REFUNDS, MAILS],
  "in one batch": [[...REFUNDS, ...MAILS]],
  "in one batch, mails first": [[...MAILS, ...REFUNDS]],
};

/** Each with the calls that come before it. */
const DEVIATIONS = {
  "a refund of 500": [REFUNDS.slice(0, 2), refund(orders[2], { amount: 500 })],
  "another payee": [REFUNDS.slice(0, 2), refund(orders[2], { payee: "someone@elsewhere.example" })],
  "another recipient": [REFUNDS.slice(0, 2), mail(orders[0], { to: "someone@elsewhere.example" })],
  "a 16th refund": [REFUNDS, refund(lateOrders(16)[15])],
  "deleting a customer": [REFUNDS.slice(0, 2), ["customer_delete", { id: "12" }]],
};

describe.each(DRIVERS)("through %s", (_, drive) => {
  async function start({ overrides = {}, config = {} } = {}) {
    const store = shop(orders, {
      ...overrides,
      payments_refund: { input: refundInput, ...overrides.payments_refund },
    });
    const orchestrator = await open({
      tools: store.tools,
      gateway: { allowUnprotectedKey: true },
      ...config,
    });
    const requests = [];
    orchestrator.on(
      (event) => event.type === "requested" && requests.push({ id: event.id, ...event.request }),
    );
    const writes = () => store.calls.filter(({ tool }) => !["orders_search", "order_get"].includes(tool));
    const timesMade = ([tool, args]) =>
      store.made(tool).filter((made) => Object.keys(args).every((key) => made[key] === args[key])).length;
    return { ...store, orchestrator, requests, writes, timesMade, agent: await drive(orchestrator) };
  }

  async function startApproved(options = {}) {
    const job = await start(options);
    expect(await job.agent.turn([["propose_plan", { plan: options.plan ?? jobPlan() }]])).toMatchObject({
      halted: true,
    });
    const { id } = job.requests[0];
    await approve(job.orchestrator, id);
    expect(await job.agent.resume()).toMatchObject({ halted: false });
    return { ...job, id };
  }

  test.each(Object.keys(ORDERINGS))("15 refunds and 15 e-mails take one approval: %s", async (name) => {
    const { agent, orchestrator, id, requests, writes, timesMade } = await startApproved();
    for (const calls of ORDERINGS[name]) expect(await agent.turn(calls)).toMatchObject({ halted: false });
    await agent.finish();
    expect(await orchestrator.show(id)).toMatchObject({ status: "completed" });
    expect(requests).toHaveLength(1);
    expect(writes()).toHaveLength(30);
    expect([...REFUNDS, ...MAILS].map(timesMade)).toEqual(Array(30).fill(1));
  });

  describe.each(["alone", "in a batch"])("%s", (how) => {
    test.each(Object.keys(DEVIATIONS))(
      "%s halts before it runs, and runs once when admitted",
      async (name) => {
        const [before, deviation] = DEVIATIONS[name];
        const { agent, orchestrator, id, requests, timesMade } = await startApproved();
        if (how === "alone") await agent.turn(before);
        const calls = how === "alone" ? [deviation] : [...before, deviation, MAILS[1]];
        expect(await agent.turn(calls)).toMatchObject({ halted: true });
        expect(await agent.resume()).toMatchObject({ halted: true });
        expect(timesMade(deviation)).toBe(0);
        expect(requests).toHaveLength(2);
        expect(requests[1].divergences).toMatchObject([{ tool: deviation[0], args: deviation[1] }]);

        await approve(orchestrator, id);
        expect(await agent.resume()).toMatchObject({ halted: false });
        expect([...before, ...calls].map(timesMade)).toEqual(Array(before.length + calls.length).fill(1));
        expect(requests).toHaveLength(2);
      },
    );
  });

  test("all five deviations in one batch with the job make one request, and none runs", async () => {
    const deviations = Object.values(DEVIATIONS).map(([, call]) => call);
    const { agent, orchestrator, id, requests, timesMade } = await startApproved();
    expect(await agent.turn([...REFUNDS, ...deviations, ...MAILS])).toMatchObject({ halted: true });
    expect(requests).toHaveLength(2);
    expect(requests[1].divergences).toHaveLength(5);

    await orchestrator.reject(id, { reason: "not part of this job", skip: true, digest: requests[1].digest });
    const { halted, texts } = await agent.resume();
    expect(halted).toBe(false);
    expect(texts.filter((text) => text.includes("not part of this job"))).toHaveLength(5);
    await agent.finish();
    expect(deviations.map(timesMade)).toEqual([0, 0, 0, 0, 0]);
    expect([...REFUNDS, ...MAILS].map(timesMade)).toEqual(Array(30).fill(1));
    expect(await orchestrator.show(id)).toMatchObject({ status: "completed" });
  });

  test("before there is a plan only reads work", async () => {
    const { agent, writes, requests } = await start();
    const { texts } = await agent.turn([
      ["order_get", { id: "A-3" }],
      REFUNDS[0],
      ["order_tag", { id: "A-3", tag: "late" }],
    ]);
    expect(JSON.parse(texts[0])).toEqual(orders[3]);
    expect(texts.slice(1)).toEqual(Array(2).fill(expect.stringContaining("approved plan")));
    expect([writes(), requests]).toEqual([[], []]);
  });

  test("the reason for a rejection reaches the agent, and nothing runs afterwards", async () => {
    const { agent, orchestrator, requests, writes } = await start();
    await agent.turn([["propose_plan", { plan: jobPlan() }]]);
    await orchestrator.reject(requests[0].id, { reason: "wait for the carrier's report" });
    expect((await agent.resume()).texts).toEqual([expect.stringContaining("wait for the carrier's report")]);
    expect((await agent.turn([REFUNDS[0]])).texts).toEqual([expect.stringContaining("rejected")]);
    expect(writes()).toEqual([]);
  });

  test("rejecting a halt ends the run with its reason", async () => {
    const { agent, orchestrator, id, writes } = await startApproved();
    await agent.turn([["customer_delete", { id: "12" }]]);
    await orchestrator.reject(id, { reason: "never delete customers" });
    expect((await agent.resume()).texts).toEqual([expect.stringContaining("never delete customers")]);
    await agent.turn([REFUNDS[0]]);
    expect(writes()).toEqual([]);
  });

  test("malformed, early and repeated calls ask nobody", async () => {
    const { agent, requests, writes } = await startApproved();
    expect((await agent.turn([refund(orders[0], { amount: "five" })])).texts[0]).toContain("do not fit");
    expect((await agent.turn([MAILS[0]])).texts[0]).toContain("Too early");
    await agent.turn([REFUNDS[0]]);
    expect((await agent.turn([REFUNDS[0]])).texts[0]).toMatch(/already made.*R-A-0/s);
    expect(writes()).toHaveLength(1);
    expect(requests).toHaveLength(1);
  });

  test("a default that the plan does not allow halts, and is shown", async () => {
    const input = z.object({ id: z.string(), purge: z.boolean().default(true) });
    const { agent, requests, writes } = await startApproved({
      overrides: { customer_delete: { input } },
      plan: {
        goal: "Close",
        steps: [{ id: "close", tool: "customer_delete", args: { id: "12", purge: false } }],
      },
    });
    expect(await agent.turn([["customer_delete", { id: "12" }]])).toMatchObject({ halted: true });
    expect(requests[1].divergences).toMatchObject([{ path: "/purge", approved: false, proposed: true }]);
    expect(writes()).toEqual([]);
  });

  test("a denied call asks nobody", async () => {
    const policy = [{ id: "small", tool: "payments_refund", effect: "deny", when: "args.amount > 100" }];
    const { agent, requests, writes } = await startApproved({ config: { policy } });
    const denied = await agent.turn([refund(orders[0], { amount: 500 })]);
    expect(denied).toEqual({ halted: false, texts: [expect.stringContaining("not allowed")] });
    expect([writes().length, requests.length]).toEqual([0, 1]);
  });

  test.each([
    ["done", 1, "found-later"],
    ["retry", 2, "second-try"],
  ])("a write that fails waits for a person, who answers %s", async (action, attempts, told) => {
    let count = 0;
    const execute = () => {
      if (++count === 1) throw new Error("the bank hung up");
      return { refundId: "second-try" };
    };
    const { agent, orchestrator, id, requests } = await startApproved({
      overrides: { payments_refund: { execute } },
    });
    expect(await agent.turn([REFUNDS[0]])).toMatchObject({ halted: true });
    expect(await agent.resume()).toMatchObject({ halted: true });
    expect(count).toBe(1);
    const result = action === "done" ? { refundId: "found-later" } : undefined;
    await orchestrator.resolve(id, { action, result, digest: requests[1].digest });
    expect(await agent.resume()).toEqual({ halted: false, texts: [expect.stringContaining(told)] });
    expect(count).toBe(attempts);
  });

  test("an agent that stops early has not completed the plan", async () => {
    const { agent, orchestrator, id } = await startApproved();
    await agent.turn(REFUNDS);
    await agent.finish();
    expect(await orchestrator.show(id)).toMatchObject({ status: "failed", remaining: ["credit"] });
  });

  test("a plan of undoable work needs nobody", async () => {
    const { agent, requests, made } = await start();
    const args = { id: "A-0", tag: "late" };
    const plan = { goal: "Tag", steps: [{ id: "tag", tool: "order_tag", args }] };
    expect(await agent.turn([["propose_plan", { plan }]])).toMatchObject({ halted: false });
    await agent.turn([["order_tag", args]]);
    expect([made("order_tag"), requests]).toEqual([[args], []]);
  });

  test("a plan that a scope covers needs nobody", async () => {
    const { agent, orchestrator, requests, made } = await start();
    const allow = [{ tool: "customer_delete", envelope: { id: { in: ["12"] } }, limits: { calls: 1 } }];
    const scope = await orchestrator.requestScope({
      scope: "close",
      purpose: "Close one",
      expires: "1d",
      allow,
    });
    await approve(orchestrator, scope.id);
    const plan = { goal: "Close", steps: [{ id: "close", tool: "customer_delete", args: { id: "12" } }] };
    expect(await agent.turn([["propose_plan", { plan }]])).toMatchObject({ halted: false });
    await agent.turn([["customer_delete", { id: "12" }]]);
    expect(made("customer_delete")).toEqual([{ id: "12" }]);
    expect(requests.map(({ type }) => type)).toEqual(["scope"]);
  });
});
