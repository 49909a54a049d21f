import { guardedFunctions } from "asplanned/agent";
import { expect, test } from "vitest";
import { approve, approved, creditPlan, lateOrders, open, refundOf, shop } from "../support/shop.js";

const deletion = (id) => ({ goal: "Close", steps: [{ id: "close", tool: "customer_delete", args: { id } }] });

async function start({ config, options, store = shop(), bound } = {}) {
  const orchestrator = await open({ tools: store.tools, ...config });
  const plan = bound && (await approved(orchestrator, bound));
  const events = [];
  orchestrator.on((event) => events.push(event));
  const agent = await guardedFunctions(orchestrator, { plan, ...options });
  const call = (tool, args, more) => agent.functions.find(({ name }) => name === tool).execute(args, more);
  const propose = async (document) => {
    await call("propose_plan", { plan: document });
    await approve(orchestrator, agent.planId);
    return agent.planId;
  };
  const stored = (type) => events.filter((event) => event.type === type);
  return { ...store, orchestrator, agent, call, propose, stored };
}

test("a faulty plan goes back with its problems, and nobody is asked", async () => {
  const { call, stored } = await start();
  const loose = {
    goal: "Close",
    steps: [{ id: "close", tool: "customer_delete", envelope: { id: { any: true } } }],
  };
  expect(await call("propose_plan", { plan: loose })).toMatch(/not valid.*step close/s);
  for (const args of [{}, { plan: 7 }, { plan: "{" }, null, "text"])
    expect(await call("propose_plan", args)).toContain("send the whole plan again");
  expect(stored("submitted")).toEqual([]);
});

test.each([
  ["as text", { plan: JSON.stringify(deletion("12")) }],
  ["as the arguments themselves", deletion("12")],
])("a plan is also taken %s", async (_, args) => {
  const { call } = await start();
  expect(await call("propose_plan", args)).toContain("waits for a person");
});

test("a plan that is sent again is stored once, and another replaces one that waits", async () => {
  const { call, agent, orchestrator, stored } = await start();
  await Promise.all([1, 2].map(() => call("propose_plan", { plan: deletion("12") })));
  const first = agent.planId;
  expect(stored("submitted")).toHaveLength(1);
  await call("propose_plan", { plan: { goal: "Faulty" } });
  expect((await orchestrator.show(first)).status).toBe("pending");
  await call("propose_plan", { plan: deletion("13") });
  expect((await orchestrator.list()).map(({ status }) => status)).toEqual(["pending", "cancelled"]);
});

test("a plan with steps left, or a halted one, is not replaced", async () => {
  const { call, propose, stored } = await start();
  await propose(deletion("12"));
  expect(await call("propose_plan", { plan: deletion("13") })).toContain("has steps left: close");
  await call("customer_delete", { id: "13" });
  expect(await call("finish_plan")).toContain("A person must decide");
  expect(await call("propose_plan", { plan: deletion("13") })).toContain("was not taken");
  expect(stored("submitted")).toHaveLength(1);
});

test("the next stage ends the first, and is stored with all that was read and spent", async () => {
  const { call, propose, orchestrator, agent, stored, orders } = await start({
    options: { request: "Close 12" },
  });
  await call("order_get", { id: "A-0" });
  await call("propose_plan", { plan: deletion("12") });
  const first = agent.planId;
  expect(JSON.parse(await call("order_get", { id: "A-1" }))).toEqual(orders[1]);
  await approve(orchestrator, first);
  await call("customer_delete", { id: "12" });
  const second = await propose(deletion("13"));

  expect((await orchestrator.show(first)).status).toBe("completed");
  expect((await orchestrator.show(second)).spend.calls).toBe(3);
  const { findings, draft: _, ...origin } = stored("submitted")[1].origin;
  expect(origin).toEqual({ author: "model", request: "Close 12", follows: first });
  expect(findings.map(({ result }) => result)).toEqual([orders[0], orders[1], { deleted: true }]);
});

test("finishing a plan does not renew the budget", async () => {
  const { call, propose } = await start({ config: { budget: { maxCalls: 2 } } });
  await propose(deletion("12"));
  await call("customer_delete", { id: "12" });
  await call("finish_plan");
  expect(await call("order_get", { id: "A-0" })).toContain("customer-0");
  expect(await call("order_get", { id: "A-0" })).toContain("used up");
});

test("an amendment is one request with the agent's reason, and admits only its calls", async () => {
  const { call, propose, orchestrator, made } = await start();
  const id = await propose(deletion("12"));
  const calls = ["13", "14"].map((each) => ({ tool: "customer_delete", args: { id: each } }));
  expect(await call("request_amendment", { calls, reason: " " })).toContain("do not fit");
  expect(await call("request_amendment", { calls, reason: "They are copies of 12" })).toContain(
    "A person must decide",
  );
  const { request } = await orchestrator.show(id);
  expect(request.divergences.map(({ note }) => note)).toEqual(Array(2).fill("They are copies of 12"));
  await approve(orchestrator, id);
  await Promise.all(["13", "14"].map((each) => call("customer_delete", { id: each })));
  expect(await call("customer_delete", { id: "15" })).toContain("halted");
  expect(made("customer_delete")).toEqual([{ id: "13" }, { id: "14" }]);
});

test("run_plan waits for approval, makes what the agent has not, and reports every call of the plan", async () => {
  const { call, agent, orchestrator, made, orders } = await start();
  expect(await call("run_plan")).toContain("no plan now");
  await call("propose_plan", { plan: creditPlan() });
  expect(await call("run_plan")).toContain("waits for a person");
  await approve(orchestrator, agent.planId);
  await call("payments_refund", refundOf(orders[0]));
  const [report, again] = await Promise.all([call("run_plan"), call("run_plan")]);
  expect(report).toMatch(/is completed.*Calls made: 7.*R-A-2/s);
  expect(again).toBe(report);
  expect(await call("run_plan")).toBe(report);
  expect(made("payments_refund")).toHaveLength(3);
});

test("run_plan halts before the first refund, and goes on after the decision", async () => {
  const { call, propose, orchestrator, made } = await start({ store: shop(lateOrders(3, { 2: 240 })) });
  const id = await propose(creditPlan());
  expect(await call("run_plan")).toMatch(/is halted.*240.*A person must decide/s);
  expect(made("payments_refund")).toEqual([]);
  await approve(orchestrator, id);
  expect(await call("run_plan")).toContain("is completed");
});

test("run_plan with an open value and no model leaves the call to the agent", async () => {
  const args = { to: "customer-0@customers.example", subject: "Sorry" };
  const { call, propose, agent } = await start();
  await propose({
    goal: "Write",
    steps: [{ id: "write", tool: "mail_send", args, envelope: { body: { maxLength: 50 } } }],
  });
  expect(await call("run_plan")).toContain("make its calls yourself");
  await call("mail_send", { ...args, body: "We are sorry." });
  expect(await agent.finish()).toMatchObject({ status: "completed" });
});

test("plan_status teaches the format, and then waits for the decision", async () => {
  const { call, agent, orchestrator } = await start();
  expect(await call("plan_status")).toMatch(/# Writing a plan.*need no step: orders_search, order_get\./s);
  await call("propose_plan", { plan: deletion("12") });
  const waiting = call("plan_status", { waitSeconds: 50 });
  expect(await call("order_get", { id: "A-0" })).toContain("customer-0");
  await approve(orchestrator, agent.planId);
  expect(await waiting).toMatch(/is approved. Steps left: close.*"customer_delete"/s);
});

test("a bound agent cannot read around its plan, even after finishing it", async () => {
  const { call, calls } = await start({ bound: { goal: "Nothing", reads: [], steps: [] } });
  expect(await call("finish_plan")).toContain("completed");
  expect(await call("order_get", { id: "A-0" })).toContain("completed");
  expect(calls).toEqual([]);
});

test("one key makes a write once, and two keys twice", async () => {
  const plan = deletion("12");
  plan.steps[0].limits = { calls: 3, repeat: true };
  const { call, made } = await start({ bound: plan });
  for (const key of ["a", "a", "b"])
    expect(await call("customer_delete", { id: "12" }, { key })).toContain("deleted");
  expect(made("customer_delete")).toHaveLength(2);
});

test("a secret argument need not be given, and never reaches the agent", async () => {
  const input = { type: "object", properties: { password: { type: "string" } }, required: ["password"] };
  const tools = [
    { name: "login", input, sensitive: { password: ["DB"] }, execute: ({ password }) => `used ${password}` },
  ];
  const { call, agent } = await start({
    config: { tools, secrets: { DB: "correct-horse" } },
    bound: {
      goal: "Log in",
      steps: [{ id: "login", tool: "login", envelope: { password: { from: "secrets.DB" } } }],
    },
  });
  expect(agent.functions[0].parameters.required).toEqual([]);
  expect(await call("login", {})).toMatch(/^used (?!correct-horse)/);
});

test("a tool may not take the name of a planning function", async () => {
  const tools = [{ name: "run_plan", input: { type: "object" }, execute: () => null }];
  await expect(start({ config: { tools } })).rejects.toThrow("run_plan is reserved");
});

test("a plan that a reused call id leads to does not pass for a new one", async () => {
  const { call, agent, orchestrator } = await start();
  await call("propose_plan", { plan: deletion("12") }, { key: "call_0" });
  await approve(orchestrator, agent.planId);
  await call("run_plan");
  const { functions } = await guardedFunctions(orchestrator);
  const propose = functions.find(({ name }) => name === "propose_plan");
  expect(await propose.execute({ plan: deletion("12") }, { key: "call_0" })).toContain("EARLIER plan");
});
