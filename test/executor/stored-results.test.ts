import fc from "fast-check";
import { expect, test } from "vitest";
import { asStored } from "../../dist/executor/tool-result.js";
import { planOf, ready, runs, step } from "../support/toolkit.js";

class Order {
  id = 1;
  ship = () => {};
}
class Handle {
  #id = 1;
  get id() {
    return this.#id;
  }
}

test.each([
  [
    [new Headers({ a: "1" }), new Map([["a", undefined]]), Object.create({ a: 1 })],
    [{ a: "1" }, { a: null }, "[not stored: Object]"],
  ],
  [
    [{ *[Symbol.iterator]() {} }, Object.defineProperty({}, "a", { value: 1 }), new Map(), { a: undefined }],
    ["[not stored: Object]", "[not stored: Object]", {}, {}],
  ],
  [new (class extends (() => Handle)() {})(), "[not stored: object]"],
  [new Set([1, new Set(["a"])]), [1, ["a"]]],
  [new Map([["a", new Map([[1, 2n]])]]), { a: { 1: "2" } }],
  [
    [Number.NaN, -Infinity, -0, undefined],
    ["NaN", "-Infinity", 0, null],
  ],
  [
    [new Date(0), new Date(Number.NaN)],
    ["1970-01-01T00:00:00.000Z", "Invalid Date"],
  ],
  [Object.assign(new TypeError("no"), { code: 1 }), { code: 1, message: "TypeError: no" }],
  [
    [new TypeError("no"), Object.assign(new Set(), { total: 3 })],
    ["TypeError: no", { total: 3, entries: [] }],
  ],
  [
    [Promise.resolve(), [1].values(), (function* () {})()],
    ["[not stored: Promise]", "[not stored: Array Iterator]", "[not stored: Generator]"],
  ],
  [
    [new WeakMap(), /a/g, () => {}, Symbol("a")],
    ["[not stored: WeakMap]", "/a/g", "[not stored: Function]", "Symbol(a)"],
  ],
  [
    [new Order(), new Handle(), Object.create(null), Object(1)],
    [{ id: 1 }, "[not stored: Handle]", {}, 1],
  ],
])("%o is stored as %j", (value, stored) => expect(asStored({ value })).toStrictEqual({ value: stored }));

test("JSON is stored as it reads back", () => {
  const check = (value) => {
    expect(JSON.stringify(asStored(value))).toBe(JSON.stringify(value));
  };
  fc.assert(fc.property(fc.jsonValue(), check), runs(500));
  check(JSON.parse('{"__proto__":{"a":1}}'));
});

test("a cycle through a Set or a Map is told from a result that is too large", () => {
  const map = new Map();
  map.set("a", new Set([map]));
  expect(() => asStored(map)).toThrow("circular");
  let doubled = ["x".repeat(1000)] as unknown[];
  for (let level = 0; level < 60; level++) doubled = [doubled, doubled];
  expect(() => asStored(doubled)).toThrow("larger than");
});

test("a Set with members does not pass for empty in a condition", async () => {
  const { run, made } = await ready(
    planOf([step("holds", "read", { expect: "size(result) == 0" }), step("pay")]),
    { tools: { read: { execute: () => new Set(["fraud"]) } } },
  );
  expect((await run()).status).not.toBe("completed");
  expect(made("pay")).toEqual([]);
});

test("a mask holds in a Map and in an Error that is part of a result", async () => {
  const mixed = new Map<unknown, string>([
    ["phone", "1234"],
    [true, "a"],
  ]);
  const { attach } = await ready(planOf([]), {
    policy: [{ id: "hide", effect: "mask", fields: ["phone"] }],
    tools: { read: { execute: () => [new Map([["phone", "1234"]]), mixed, new Error("bad phone=1234")] } },
  });
  expect((await (await attach()).call("read")).result).toEqual([
    { phone: "[masked]" },
    [
      ["phone", "[masked]"],
      [true, "a"],
    ],
    "Error: bad phone=[masked]",
  ]);
});

class Account {
  id = 1;
  get isBlocked() {
    return true;
  }
}

test.each([
  ["!has(result.isBlocked)", () => new Account()],
  ["result.isBlocked != true", () => new Account()],
  ["!result.?isBlocked.orValue(false)", () => new (class extends Account {})()],
  ["!has(result.holds)", () => Object.defineProperty(new Order(), "holds", { value: ["fraud"] })],
  ["!has(result.holds)", () => Object.assign(Object.create({ holds: ["fraud"] }), { id: 1 })],
  ["!has(result.check.fraud)", () => ({ check: Promise.resolve({ fraud: true }) })],
  ["!has(result.fraud)", () => new URLSearchParams("fraud=1")],
  ["result != null", () => new ArrayBuffer(1)],
  ["!result.contains('fraud')", () => new WeakMap()],
  ["!('fraud' in result)", () => [Promise.resolve("fraud")]],
])("%s does not pass on what JSON cannot hold", async (condition, execute) => {
  const { run, made } = await ready(planOf([step("look", "read", { expect: condition }), step("pay")]), {
    tools: { read: { execute } },
  });
  expect((await run()).status).toBe("halted");
  expect(made("pay")).toEqual([]);
});

test("an instance's own fields are read, and its getter is not sent", async () => {
  const pay = (id, field) => step(id, "pay", { envelope: { value: { from: `steps.look.${field}` } } });
  const { run, made } = await ready(
    planOf([step("look", "read"), pay("field", "id"), pay("getter", "isBlocked")]),
    { tools: { read: { execute: () => new Account() } } },
  );
  const { request } = await run();
  expect(request.divergences).toMatchObject([
    { step: "getter", message: expect.stringMatching(/JSON could not hold/) },
  ]);
  expect(made("pay").map(({ name }) => name)).not.toContain("getter");
});
