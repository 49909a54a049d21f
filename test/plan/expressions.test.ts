import { expect, test } from "vitest";
import { planOf, ready, step } from "../support/toolkit.js";

const DATA = {
  fee: 2.5,
  count: 3,
  name: "Ab",
  list: [1, 2, 3],
  rows: [{ n: 1 }, { n: 5 }],
  none: null,
  map: { a: 1 },
  at: "2030-06-14T12:00:00Z",
};
const source = { id: "r", tool: "read", args: { gives: DATA } };
const sending = (from) => planOf([source, { id: "a", tool: "pay", envelope: { value: { from } } }]);

test.each([
  ["steps.r.fee * 2", 5],
  ["2 * steps.r.fee", 5],
  ["steps.r.count + 1", 4],
  ["1 - steps.r.fee", -1.5],
  ["steps.r.count / 2", 1.5],
  ["steps.r.count % 2", 1],
  ["steps.r.count == 3", true],
  ["steps.r.count != 3", false],
  ["3 in steps.r.list", true],
  ["steps.r.count in [1, 3]", true],
  ["steps.r.list == [1, 2, 3]", true],
  ["steps.r.map == {'a': 1}", true],
  ["19.99 * 100", 1999],
  ["1 == 1.0", true],
  ["[1, 2.5]", [1, 2.5]],
  ["{'id': steps.r.name, 'n': 1}", { id: "Ab", n: 1 }],
  ["steps.r.fee > 2 ? 2 : steps.r.fee", 2],
  ["steps.r.fee > 2 ? 1 : 0.5", 1],
  ["size(steps.r.list) * 1.5", 4.5],
  ["size(steps.r.list) == steps.r.count", true],
  ["steps.r.list[steps.r.count - 1]", 3],
  ["steps.r.rows.filter(row, row.n > 1).map(row, row.n)", [5]],
  ["steps.r.rows.exists(item, item.n == 5)", true],
  ["'n' + string(steps.r.count)", "n3"],
  ["has(steps.r.missing)", false],
  ["steps.r.none", null],
  ["steps.r.none == null", true],
  ["steps.r.name != null", true],
  ["steps['r'].name", "Ab"],
  ["now - timestamp(steps.r.at) == duration('24h')", true],
  ["now", "2030-06-15T12:00:00.000Z"],
])("%s is %j", async (from, value) => {
  const { run, made } = await ready(sending(from));
  expect(await run()).toMatchObject({ status: "completed" });
  expect(made("pay")).toEqual([{ value }]);
});

const FAILING = [
  "steps.r.missing",
  "steps.r.none.id",
  "steps.r.list[9]",
  "steps.r.list[0.5 + steps.r.count - 3]",
  "steps.r.name + 1",
  "steps.r.count / 0",
  "steps.r.map.constructor",
  "steps.r.list.length",
  "int(steps.r.count) * 3002399751580331",
];

test.each(FAILING)("%s halts the run, wherever it stands", async (expression) => {
  for (const rest of [
    { envelope: { value: { from: expression } } },
    { args: { value: 1 }, envelope: { value: { max: expression } } },
    { args: { value: 1 }, envelope: { value: { in: expression } } },
    { when: expression },
    { where: expression },
    { forEach: expression, limits: { calls: 1 } },
  ]) {
    const { run, made } = await ready(planOf([source, step("a", "pay", rest), step("b")]));
    expect(await run(), JSON.stringify(rest)).toMatchObject({ status: "halted" });
    expect(made("pay")).toEqual([]);
  }
});

test.each([
  { when: "steps.r.name" },
  { when: "steps.r.none" },
  { forEach: "steps.r.name", limits: { calls: 9 } },
  { forEach: "steps.r.none", limits: { calls: 9 } },
  { args: { value: "A" }, envelope: { value: { in: "steps.r.name" } } },
  { args: { value: 0 }, envelope: { value: { max: "steps.r.none" } } },
  { args: { value: "2030-01-01" }, envelope: { value: { notAfter: "steps.r.name" } } },
])("a value of the wrong type halts: %j", async (rest) => {
  const { run, made } = await ready(planOf([source, step("a", "pay", rest)]));
  expect(await run()).toMatchObject({ status: "halted" });
  expect(made("pay")).toEqual([]);
});

test("an expression that costs too much halts", async () => {
  const list = { id: "r", tool: "read", args: { gives: Array.from({ length: 2000 }, (_, index) => index) } };
  const when = "steps.r.all(a, steps.r.all(b, steps.r.all(c, true)))";
  const { run, made } = await ready(planOf([list, step("a", "pay", { when })]));
  expect(await run()).toMatchObject({ status: "halted" });
  expect(made("pay")).toEqual([]);
});

test("now is fixed when the run starts", async () => {
  const stamp = (id) => ({ id, tool: "pay", envelope: { at: { from: "now" } } });
  const tools = { pay: { execute: () => void (set.time.now += 60_000) } };
  const set = await ready(planOf([stamp("a"), stamp("b")]), { tools });
  set.time.now += 1000;
  await set.run();
  expect(set.made("pay").map(({ at }) => at)).toEqual(Array(2).fill("2030-06-15T12:00:01.000Z"));
});

test("parameters are typed, take defaults, and are never evaluated", async () => {
  const params = { text: { type: "string" }, count: { type: "integer", default: 2 } };
  const envelope = { text: { from: "params.text" }, count: { from: "params.count * 2" } };
  const { run, made } = await ready(
    planOf({ id: "a", tool: "pay", envelope }, { params }),
    {},
    { params: { text: "1 + 1" } },
  );
  await run();
  expect(made("pay")).toEqual([{ text: "1 + 1", count: 4 }]);
});
