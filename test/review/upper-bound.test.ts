// Law 9, case by case. test/simulation looks for others.
import { OutcomeUnknownError } from "asplanned";
import { expect, test } from "vitest";
import { bench, failing, perItem, planOf, ready, step } from "../support/toolkit.js";

const pay = (args, rest = {}) => ({ id: "a", tool: "pay", args, ...rest });

async function reviewOf(steps) {
  const { orchestrator } = await bench();
  return orchestrator.reviewDocument(planOf(steps));
}

test.each([
  ["in an object", { payment: { amount: 40 } }, "40"],
  ["in a list", { lines: [{ amount: 40 }, { amount: 2.5 }] }, "42.5"],
  ["as the value of an object", { amount: { value: "5.00", currency: "EUR" } }, "5"],
  ["written as text", { amount: "9000.10" }, "9000.1"],
])("an amount %s is added up", async (_, args, most) => {
  expect((await reviewOf(pay(args))).totals.sums).toMatchObject([{ most }]);
});

test("an amount that cannot be read leaves the headline without a bound", async () => {
  const { headline } = await reviewOf([pay({ amount: 50 }), { ...pay({ amount: "9,000" }), id: "b" }]);
  expect(headline.filter((line) => line.includes("amount"))).toEqual([
    expect.not.stringContaining("at most"),
  ]);
});

test("a retry counts, with what follows it", async () => {
  const plan = planOf([pay({ amount: 5 }), { ...pay({ amount: 7 }), id: "b" }]);
  const { run, orchestrator, id } = await ready(plan, {
    tools: { pay: failing(undefined, OutcomeUnknownError) },
  });
  await run();
  expect((await orchestrator.review(id)).totals).toMatchObject({ irreversible: 2, sums: [{ most: "12" }] });
});

test("a group of optional calls counts after the run has started", async () => {
  const group = { id: "g", forEach: "[1, 2]", steps: [perItem("tip", "pay", { required: false })] };
  const { run, orchestrator, id } = await ready(planOf([group, step("bad", "send", { where: "false" })]));
  await run();
  expect((await orchestrator.review(id, { skip: true })).totals.irreversible).toBe(2);
});

test("a nested amount does not take the currency of the call", async () => {
  const { totals } = await reviewOf(pay({ currency: "EUR", lines: [{ amount: 900, currency: "GBP" }] }));
  expect(totals.sums).toEqual([{ tool: "pay", argument: "/lines/*/amount", most: "900" }]);
});

test("the rollback counts for as long as an optional call can set it off", async () => {
  const { attach, orchestrator, id } = await ready(
    planOf([step("a"), step("tip", "pay", { required: false })], { onFailure: [step("back", "send")] }),
  );
  await (await attach()).call("pay", { name: "a" });
  expect((await orchestrator.review(id)).totals.irreversible).toBe(2);
});

test("a row that only a limit keeps out is not promised to be asked about", async () => {
  const { warnings } = await reviewOf(perItem("a", "pay", { forEach: "[1, 2, 3]", limits: { calls: 2 } }));
  expect(warnings.map(({ text }) => text)).toEqual([
    expect.stringContaining("only in place of earlier rows"),
  ]);
});

test("the clean-up of a group of optional calls counts, and runs", async () => {
  const group = {
    id: "g",
    forEach: "[1]",
    steps: [perItem("tip", "pay", { required: false })],
    finally: [perItem("tidy", "send")],
  };
  const { attach, orchestrator, id, trace } = await ready(planOf([step("a"), group]));
  const guard = await attach();
  await guard.call("pay", { name: "a" });
  expect((await orchestrator.review(id)).totals.irreversible).toBe(2);
  await guard.call("pay", { name: "tip", id: 1 });
  expect([(await guard.finish()).status, trace()]).toEqual(["completed", "a tip:1 tidy:1"]);
});
