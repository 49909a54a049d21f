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

/** Row a has been paid, under `once`, and is now over the bound. */
async function paidBefore() {
  const set = await bench({ tools: { pay: { once: ["id"] } } });
  const { orchestrator } = set;
  const payout = planOf(perItem("pay", "pay", { forEach: "params.rows", envelope }), {
    params: { rows: { type: "array" } },
  });
  const first = await orchestrator.submit(payout, { params: { rows: [a] } });
  await approve(orchestrator, first.id);
  await orchestrator.run(first.id);
  return { ...set, id: (await orchestrator.submit(payout, { params: { rows: [row("a", 500), b] } })).id };
}

test("a halt says that a repeat is sent again, where the plan's signature chose that", async () => {
  const { orchestrator, made, id } = await paidBefore();
  await orchestrator.approve(id, { digest: (await orchestrator.review(id, { repeats: "send" })).digest });
  await orchestrator.run(id);
  expect((await orchestrator.review(id)).headline.join(" ")).toMatch(/DONE ALREADY.*sends it AGAIN/);
  await approve(orchestrator, id);
  await orchestrator.run(id);
  expect(made("pay").map(({ amount }) => amount)).toEqual([5, 500, 7]);
});

test("a repeat that is dropped is not said to be sent again", async () => {
  const { orchestrator, id } = await paidBefore();
  const headlineWith = async (admit) =>
    (await orchestrator.review(id, { preview: true, repeats: "send", admit })).headline.join(" ");
  expect(await headlineWith(false)).not.toMatch(/AGAIN/);
  expect(await headlineWith(true)).toMatch(/AGAIN/);
});

test("a preview leaves out the later calls of a row that it drops", async () => {
  const { orchestrator, calls } = await bench({ tools: { read: { execute: () => [a, large, b] } } });
  const members = ["pay", "mail"].map((id) => ({
    id,
    tool: "pay",
    envelope: id === "pay" ? envelope : { id: "item.id + '!'" },
    limits: { calls: 9 },
  }));
  const { id } = await orchestrator.submit(
    planOf([step("rows", "read"), { id: "each", forEach: "steps.rows", steps: members }]),
  );
  const { preview, digest } = await orchestrator.review(id, { preview: true });
  await orchestrator.approve(id, { digest });
  await orchestrator.run(id);
  expect([preview.writes.length, calls.filter(({ tool }) => tool === "pay").length]).toEqual([4, 4]);
});

test("an edit of a default that a parameter no longer takes is refused", async () => {
  const { orchestrator } = await bench();
  const withDefault = (amount) =>
    planOf(
      { id: "pay", tool: "pay", envelope: { amount: "params.amount" } },
      { params: { amount: { type: "number", default: amount } } },
    );
  const { id, digest } = await orchestrator.submit(withDefault(5000));
  await expect(orchestrator.edit(id, withDefault(50), { digest })).rejects.toThrow(/has its value already/);
});
