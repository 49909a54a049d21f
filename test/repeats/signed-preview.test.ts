import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { approve, scratch } from "../support/shop.js";
import { bench, kindsOf, perItem, planOf, step } from "../support/toolkit.js";

const row = (id, amount) => ({ id, amount });
const envelope = { id: "item.id", amount: { from: "item.amount", min: 0, max: 50 } };
const plan = planOf([step("rows", "read"), perItem("pay", "pay", { forEach: "steps.rows", envelope })]);

/** Signs the preview of `shown`, and runs on `found`. */
async function runOn(shown, found, { admit, signs = "digest" } = {}) {
  let rows = shown;
  const { orchestrator, made } = await bench({ tools: { read: { execute: () => rows } } });
  const { id } = await orchestrator.submit(plan);
  await orchestrator.approve(id, {
    digest: (await orchestrator.review(id, { preview: true, admit }))[signs],
  });
  rows = found;
  return [(await orchestrator.run(id)).status, made("pay").map(({ amount }) => amount)];
}

const [a, b, large] = [row("a", 5), row("b", 7), row("c", 240)];

test.each([
  ["the same rows in another order", [b, a], ["completed", [7, 5]]],
  ["fewer rows", [b], ["completed", [7]]],
  ["a changed value", [a, row("b", 8)], ["halted", []]],
  ["swapped values", [row("a", 7), row("b", 5)], ["halted", []]],
  ["one more row", [a, b, row("c", 1)], ["halted", []]],
])("a signed preview meets %s", async (_, found, expected) => {
  expect(await runOn([a, b], found)).toEqual(expected);
});

test("the plan's own digest signs only its bounds", async () => {
  expect(await runOn([a], [b], { signs: "requestDigest" })).toEqual(["completed", [7]]);
});

test("a row that is shown out of bounds is dropped or admitted wherever it then stands, and only as it was shown", async () => {
  expect(await runOn([a, large], [large, a])).toEqual(["completed", [5]]);
  expect(await runOn([a, large], [large, a], { admit: true })).toEqual(["completed", [240, 5]]);
  expect(await runOn([a, large], [a, row("c", 241)], { admit: true })).toEqual(["halted", []]);
});

test("a pinned file is shown, and a change of its text needs another signature", async () => {
  const file = join(scratch(), "up.sql");
  writeFileSync(file, "create table t ();\n");
  const { orchestrator, calls } = await bench({ tools: { pay: { pinContent: ["file"] } } });
  const { id } = await orchestrator.submit(planOf({ id: "up", tool: "pay", args: { file } }));
  expect(JSON.stringify(await orchestrator.review(id))).toContain("create table t");
  await approve(orchestrator, id);
  for (const text of ["drop table t;", "drop table u;"]) {
    writeFileSync(file, text);
    expect([kindsOf(await orchestrator.run(id)), calls]).toEqual([["content"], []]);
    expect(JSON.stringify(await orchestrator.review(id))).toContain(text);
    await approve(orchestrator, id);
  }
  expect((await orchestrator.run(id)).status).toBe("completed");
});
