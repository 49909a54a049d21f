import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { approve, open, scratch, shop } from "../support/shop.js";
import { Desk, EXAMPLE, withAgent } from "./desk.js";

const reachOf = async (orchestrator, agent?) => (await orchestrator.inventory({ agent })).agents[0];

test("a scope counts only while it is signed, for this agent and version, and for the tool as it is", async () => {
  const desk = new Desk();
  const orchestrator = await desk.open();
  const { id } = await orchestrator.requestScope(
    readFileSync(join(EXAMPLE, "acknowledge.scope.yaml"), "utf8"),
    { agent: "triage" },
  );
  expect((await reachOf(orchestrator, "triage")).scoped).toEqual([]);
  await approve(orchestrator, id);
  expect(await reachOf(orchestrator, "triage")).toMatchObject({
    answer: expect.stringContaining("CANNOT BE UNDONE with reply_send"),
    scoped: [{ scope: id, tool: "reply_send", calls: { left: 50 }, per: "1d" }],
  });
  expect((await desk.run(["tools", "--agent", "triage"])).stdout).toMatch(
    /Signed in advance[^]*ticket: matching[^]*50 left of 50, per 1d/,
  );
  expect((await reachOf(orchestrator, "billing")).answer).toContain("It can change nothing.");

  expect(
    (await reachOf(await desk.open("desk", withAgent("triage", { version: 2 })), "triage")).scoped,
  ).toEqual([]);
  desk.configure({ changes: { reply_send: { description: "Mail anyone" } } });
  expect((await reachOf(await desk.open(), "triage")).scoped).toEqual([]);
  await orchestrator.revokeScope(id);
  expect((await reachOf(orchestrator, "triage")).scoped).toEqual([]);
});

test("an exception to a deny, and a read that escalates to a write, are not overlooked", async () => {
  const { tools } = shop([], { order_get: { escalate: ({ id }) => id === "lock" && "undoable", undo() {} } });
  const policy = [
    { id: "closed", effect: "deny", tool: "order_tag" },
    { id: "late-only", effect: "allow", tool: "order_tag", when: 'args.tag == "late"', priority: 1 },
  ];
  const { unattended } = await reachOf(await open({ tools, policy }));
  expect(unattended.filter(({ reversibility }) => reversibility === "undoable")).toEqual([
    { tool: "order_get", reversibility: "undoable", conditions: ["when the tool escalates the call"] },
    {
      tool: "order_tag",
      reversibility: "undoable",
      conditions: ['only when args.tag == "late" (rule late-only)'],
    },
  ]);
});

test("what a source leaves out is listed, and a case may expect it to be denied", async () => {
  const cases = [{ tool: "files_delete", expect: "deny" }];
  const orchestrator = await open({
    files: { root: scratch(), exclude: ["delete"] },
    agents: { clerk: { capabilities: [], cases } },
  });
  expect(await orchestrator.inventory()).toMatchObject({
    leftOut: [{ name: "files_delete", reason: "exclude lists delete" }],
    agents: [{ answer: "With nobody watching, clerk can do nothing." }],
  });
  expect(await orchestrator.testAgents()).toMatchObject({ ok: true });
});

test.each([
  [{ tool: "payment_refund" }, "did you mean payments_refund"],
  [{ tool: "payments_refund", without: ["payment.write"] }, "did you mean payments.write"],
  [{ tool: "payments_refund", args: { customer: "customer-12", amount: "900" } }, "do not fit"],
  [{ tool: "payments_refund" }, "do not fit"],
  [{ tool: "reply_send", rule: "refund-ceiling" }, "rule refund-ceiling was to decide"],
])("a case does not pass by a slip of the pen: %j", async (given, words) => {
  const orchestrator = await new Desk(withAgent("billing", { cases: [{ ...given, expect: "deny" }] })).open();
  expect(await orchestrator.testAgents({ agent: "billing" })).toMatchObject({
    ok: false,
    cases: [{ reason: expect.stringContaining(words) }],
  });
});

test("no cases is not a pass", async () => {
  const desk = new Desk(withAgent("billing", { cases: undefined }));
  expect(await (await desk.open()).testAgents({ agent: "billing" })).toMatchObject({
    ok: false,
    untested: ["billing"],
  });
  expect(await desk.run(["test", "--agent", "billing"])).toMatchObject({ code: 2 });
  expect(await desk.run(["test"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("4 of 4 cases passed.\nWithout cases: billing."),
  });
});
