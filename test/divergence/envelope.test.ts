import { describe, expect, test } from "vitest";
import { z } from "zod";
import { call, checker, planOf } from "../support/toolkit.js";

const JSON_SCHEMA = {
  type: "object",
  required: ["id"],
  properties: {
    id: { type: "string" },
    purge: { type: "boolean", default: true },
    size: { type: "number", default: 10 },
    note: { type: ["string", "null"], default: null },
    options: {
      type: "object",
      properties: { deep: { type: "number", default: 1 }, mode: { type: "string" } },
    },
  },
};
const ZOD = z.object({
  id: z.string(),
  purge: z.boolean().default(true),
  size: z.number().default(10),
  note: z.string().nullable().default(null),
  options: z.object({ deep: z.number().default(1), mode: z.string().optional() }).optional(),
});
const { orchestrator, verdicts } = await checker({
  json: { input: JSON_SCHEMA },
  zod: { input: ZOD },
  rounding: { input: z.object({ amount: z.number().transform(Math.round) }) },
  doubling: { input: z.object({ amount: z.number().transform((amount) => amount * 2) }) },
});

async function fits(step, args, tool = "pay") {
  const [verdict] = await verdicts(planOf({ id: "a", tool, ...step }), [call(tool, args)]);
  return verdict === "a" || (verdict !== "!arguments" && verdict);
}

describe("an argument with no constraint equals its value in args", () => {
  const args = { a: 1, b: { c: [1, "x"], d: null } };
  test.each([
    ["keys in another order", { b: { d: null, c: [1, "x"] }, a: 1.0 }, true],
    ["a key that is undefined", { ...args, e: undefined }, true],
    ["a number as text", { ...args, a: "1" }, false],
    ["a list in another order", { a: 1, b: { c: ["x", 1], d: null } }, false],
    ["a longer list", { a: 1, b: { c: [1, "x", null], d: null } }, false],
    ["a missing null", { a: 1, b: { c: [1, "x"] } }, false],
    ["a missing argument", { a: 1 }, false],
    ["an extra argument", { ...args, e: 1 }, false],
    ["an extra null", { ...args, e: null }, false],
    ["an extra nested key", { a: 1, b: { ...args.b, e: 1 } }, false],
    ["an extra key named constructor", { ...args, constructor: 1 }, false],
  ])("%s", async (_, proposed, expected) => expect(await fits({ args }, proposed)).toBe(expected));

  test.each([
    [[], {}],
    [{}, []],
    [0, false],
    ["", null],
    [1, 2],
    ["é", "e\u0301"],
    ["{{ item }}", "x"],
    ["steps.a", null],
  ])("%j is not %j", async (value, other) => {
    expect(await fits({ args: { value } }, { value })).toBe(true);
    expect(await fits({ args: { value } }, { value: other })).toBe(false);
  });

  test("a key named __proto__ is not let through", async () => {
    expect(await fits({ args: { a: 1 } }, JSON.parse('{"a":1,"__proto__":{"b":2}}'))).not.toBe(true);
  });

  test.each([[[]], ["text"], [7], [{ a: 1n }], [{ a: new Map() }], [{ a: () => 1 }]])(
    "arguments that are no JSON object are invalid: %o",
    async (proposed) => expect(await fits({}, proposed)).toBe("invalid"),
  );
});

describe.each(["json", "zod"])("defaults of a %s schema", (tool) => {
  test.each([
    ["left out on both sides", {}, {}, true],
    ["spelt out by the call", {}, { purge: true, size: 10, note: null }, true],
    ["spelt out by the plan", { args: { purge: true } }, {}, true],
    ["another value", {}, { purge: false }, false],
    ["against a fixed value", { args: { purge: false } }, {}, false],
    ["against a constraint", { envelope: { purge: { in: [false] } } }, {}, false],
    ["within a constraint", { envelope: { size: { max: 10 } } }, {}, true],
    ["null, with optional", { envelope: { note: { optional: true, maxLength: 5 } } }, {}, true],
    ["nested", { args: { options: {} } }, { options: { deep: 1 } }, true],
    ["nested, another value", { args: { options: {} } }, { options: { deep: 2 } }, false],
    ["beside a pointer", { envelope: { "/options/mode": { in: ["a"] } } }, { options: { mode: "a" } }, true],
    [
      "beside a pointer, another value",
      { envelope: { "/options/mode": { in: ["a"] } } },
      { options: { mode: "a", deep: 2 } },
      false,
    ],
  ])("%s", async (_, step, proposed, expected) => {
    expect(await fits({ ...step, args: { id: "x", ...step.args } }, { id: "x", ...proposed }, tool)).toBe(
      expected,
    );
  });

  test("optional does not excuse a default that is out of bounds", async () => {
    const step = { args: { id: "x" }, envelope: { size: { optional: true, max: 5 } } };
    expect(await fits(step, { id: "x" }, tool)).toBe(false);
    expect(await fits(step, { id: "x", size: 5 }, tool)).toBe(true);
  });

  test("a call that fails the schema is invalid, and does not diverge", async () => {
    expect(await fits({ args: { id: "x" } }, { id: 7 }, tool)).toBe("invalid");
    expect(await fits({ args: { id: "x" } }, {}, tool)).toBe("invalid");
  });
});

test("the check sees what the schema makes of the arguments, once", async () => {
  expect(await fits({ args: { amount: 19.6 } }, { amount: 20.4 }, "rounding")).toBe(true);
  expect(await fits({ envelope: { amount: { max: 19.7 } } }, { amount: 19.6 }, "rounding")).toBe(false);
  expect(await fits({ args: { amount: 2 } }, { amount: 2 }, "doubling")).toBe(true);
  expect(await fits({ args: { amount: 2 } }, { amount: 4 }, "doubling")).toBe(false);
});

describe("a pointer frees one nested value and no other", () => {
  const step = {
    args: { order: { id: "A", lines: [{ sku: "s", count: 1 }] } },
    envelope: { "/order/lines/0/count": { min: 1, max: 3 }, "/order/note": { maxLength: 5, optional: true } },
  };
  const order = (line, rest) => ({ order: { id: "A", lines: [{ sku: "s", count: 1, ...line }], ...rest } });
  test.each([
    [order({ count: 3 }), true],
    [order({}, { note: "hi" }), true],
    [order({ count: 4 }), false],
    [order({ count: undefined }), false],
    [order({ sku: "t" }), false],
    [order({ extra: 1 }), false],
    [order({}, { id: "B" }), false],
    [order({}, { extra: 1 }), false],
    [
      order(
        {},
        {
          lines: [
            { sku: "s", count: 1 },
            { sku: "s", count: 1 },
          ],
        },
      ),
      false,
    ],
    [order({}, { lines: { 0: { sku: "s", count: 1 } } }), false],
    [order({}, { lines: [] }), false],
    [{ order: null }, false],
    [{ order: "A" }, false],
    [{}, false],
  ])("%j", async (proposed, expected) => expect(await fits(step, proposed)).toBe(expected));

  test.each([
    [{ "/a/b": { max: 1 } }, { a: { b: 1 } }, true],
    [{ "/a/b": { max: 1 } }, { a: { b: 1, c: 1 } }, false],
    [{ "/a/b": { max: 1, optional: true } }, {}, true],
    [{ "/a/b": { max: 1, optional: true } }, { a: "anything" }, false],
    [{ "/a/b": { max: 1, optional: true } }, { a: [5] }, false],
    [{ "/a~1b": { max: 1 } }, { "a/b": 1 }, true],
    [{ "/a~1b": { max: 1 } }, { a: { b: 1 } }, false],
    [{ "/a~01": { max: 1 } }, { "a~1": 1 }, true],
    [{ "a/b": { max: 1 } }, { "a/b": 1 }, true],
    [{ "a.b": { max: 1 } }, { a: { b: 1 } }, false],
    [{ "/a/length": { max: 5 } }, { a: [1] }, false],
    [{ constructor: { max: 1, optional: true } }, {}, true],
  ])("%j and %j", async (envelope, proposed, expected) =>
    expect(await fits({ envelope }, proposed)).toBe(expected),
  );

  test("a divergence names the leaf and both values", async () => {
    const plan = planOf({ id: "a", tool: "pay", ...step });
    expect(await orchestrator.check(plan, [call("pay", order({ sku: "t" }))])).toMatchObject([
      {
        verdict: "diverge",
        kind: "arguments",
        step: "a",
        path: "/order/lines/0/sku",
        approved: "s",
        proposed: "t",
      },
    ]);
  });
});

describe("where", () => {
  const envelope = { start: { min: 0 }, end: { any: true, optional: true } };
  test.each([
    ["args.end > args.start", { start: 1, end: 2 }, true],
    ["args.end > args.start", { start: 2, end: 2 }, false],
    ["args.end > args.start", { start: 1 }, false],
    ["args.end > args.start", { start: 1, end: "2" }, false],
    ["!(args.end <= args.start)", { start: 1 }, false],
    ["args.end", { start: 1, end: "yes" }, false],
    ["args.end", { start: 1, end: 1 }, false],
    ["!has(args.end)", { start: 1 }, true],
    ["true", { start: -1 }, false],
  ])("%s with %j", async (where, proposed, expected) =>
    expect(await fits({ envelope, where }, proposed)).toBe(expected),
  );
});
