import { NothingHappenedError, OutcomeUnknownError } from "asplanned";
import { expect, test } from "vitest";
import { approve } from "../support/shop.js";
import { failing, perItem, planOf, ready, skip, step } from "../support/toolkit.js";

const ifRan = (id) => step(id, "send", { when: "steps.deploy != null" });

test("a write that returns nothing has still run, for its rollback and its clean-up", async () => {
  const steps = [step("deploy"), step("check", "read", { expect: "false" })];
  const plan = planOf(steps, { onFailure: [ifRan("back")], finally: [ifRan("tidy")] });
  const { run, trace } = await ready(plan, { tools: { pay: { execute: () => undefined } } });
  expect([(await run()).status, trace()]).toEqual(["failed", "deploy check back tidy"]);
});

test.each([
  [
    "an expect",
    [step("deploy", "pay", { expect: "!result.?declined.orValue(false)" }), step("next", "send")],
  ],
  [
    "a later step",
    [step("deploy"), step("next", "send", { envelope: { amount: "100 - steps.deploy.?paid.orValue(0)" } })],
  ],
])("a reconcile that gives no result halts at %s that reads it", async (_, steps) => {
  const pay = { ...failing(() => true, OutcomeUnknownError), reconcile: () => ({ outcome: "done" }) };
  const { run, trace } = await ready(planOf(steps), { tools: { pay } });
  await run();
  expect([await run(), trace()]).toMatchObject([{ status: "halted", calls: { irreversible: 1 } }, "deploy"]);
});

const escalate = ({ id }) => id > 10;

test.each(["edit", "read"])(
  "an admitted call of %s that was escalated counts as irreversible in later reviews",
  async (tool) => {
    const steps = [
      { id: "list", tool: "read", args: { gives: [50] } },
      step("first"),
      { id: "late", tool: "read", args: { gives: "x" } },
      step("stray", "send", { envelope: { kind: { from: "steps.late", in: ["y"] } } }),
      perItem("set", "raise", { forEach: "steps.list" }),
    ];
    const raise = {
      escalate,
      ...(tool === "edit" ? { reversibility: "undoable", undo() {} } : { reversibility: "reversible" }),
    };
    const { orchestrator, id, run, trace } = await ready(planOf(steps), { tools: { raise } });
    await run();
    await approve(orchestrator, id);
    await run();
    expect((await orchestrator.review(id, { skip: true })).totals).toMatchObject({
      irreversible: 1,
      undoable: 0,
    });
    await skip(orchestrator, id);
    expect([(await run()).calls.irreversible, trace()]).toEqual([2, "list first late set:50"]);
  },
);

test("a row whose escalated read was made is partial, and never safe to submit again", async () => {
  const members = [perItem("sql", "read"), perItem("pay", "pay")];
  const plan = planOf([
    { id: "list", tool: "read", args: { gives: [50] } },
    { id: "rows", forEach: "steps.list", steps: members },
  ]);
  const pay = failing(() => true, NothingHappenedError);
  const { orchestrator, id, run } = await ready(plan, { tools: { read: { escalate }, pay } });
  await run();
  await approve(orchestrator, id);
  await run();
  expect(await orchestrator.results(id)).toMatchObject([{ status: "partial" }]);
});
