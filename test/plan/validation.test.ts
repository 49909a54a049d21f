import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { readSource } from "asplanned";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { describeProblem } from "../../dist/util/errors.js";
import { scratch } from "../support/shop.js";
import { bench, call, checker, perItem, planOf, runs, step } from "../support/toolkit.js";

const { orchestrator, problems, verdicts } = await checker({
  refund: { input: z.object({ id: z.string(), amount: z.number(), note: z.string().optional() }) },
  login: { sensitive: { password: ["DB_PASSWORD"] } },
});
const said = async (document, options) => (await problems(document, options)).map(describeProblem).join("\n");
const constrained = (value, rest) => planOf(step("a", "pay", { envelope: { value }, ...rest }));
const changed = (rest) => planOf([step("first", "read"), step("a", "pay", rest), step("last")]);
const group = (rest) => planOf({ id: "g", forEach: "[1]", steps: [perItem("a")], ...rest });
const refund = (rest) => planOf({ id: "a", tool: "refund", args: { id: "A", amount: 1 }, ...rest });

describe("is refused, with its place", () => {
  // oxfmt-ignore
  test.each([
    ["no goal", { steps: [] }, /goal/],
    ["no steps", { goal: "g" }, /steps/],
    ["an unknown key", planOf([], { step: [] }), /step/],
    ["another version", planOf([], { version: 2 }), /version/],
    ["a write among the reads", planOf([], { reads: ["edit"] }), /reads.*edit/],
    ["an unknown read", planOf([], { reads: ["nope"] }), /reads.*nope/],
    ["an unknown onDivergence", planOf([], { onDivergence: "ignore" }), /onDivergence/],
    ["a negative budget", planOf([], { budget: { maxCalls: -1 } }), /maxCalls/],
    ["a missing parameter", planOf([], { params: { p: { type: "string" } } }), /\bp\b/],
    ["a parameter with a broken schema", planOf([], { params: { p: { type: "text", default: "a" } } }), /\bp\b/],
    ["an id used twice", planOf([step("a"), step("a")]), /step a.*id/],
    ["an id used again in finally", planOf(step("a"), { finally: [step("a")] }), /step a.*id/],
    ["an id used again in a group", group({ id: "a" }), /step a.*id/],
    ...["a-b", "1a", "", "in", "true", "null"].map((id) => [`the id "${id}"`, planOf(step(id)), /id/]),
    ["no tool", planOf({ id: "a" }), /step a.*tool/],
    ["an unknown tool", planOf(step("a", "pya")), /step a.*pya/],
    ["a stated class", changed({ reversibility: "reversible" }), /step a.*reversibility/],
    ["exceptions", changed({ exceptions: [{ args: {}, action: "admit" }] }), /step a.*exceptions/],
    ["after an unknown step", changed({ after: ["nope"] }), /step a.*after.*nope/],
    ["after itself", changed({ after: ["a"] }), /step a.*after/],
    ["after a later step", changed({ after: ["last"] }), /step a.*after/],
    ["an unknown step in an expression", changed({ when: "steps.nope" }), /step a.*when.*nope/],
    ["a later step in an expression", changed({ when: "steps.last.ok" }), /step a.*when/],
    ["an unknown parameter", changed({ when: "params.nope" }), /step a.*when.*nope/],
    ["item without forEach", changed({ when: "item" }), /step a.*when.*item/],
    ["item in its own forEach", changed({ forEach: "item", limits: { calls: 1 } }), /step a.*forEach/],
    ["result outside expect", changed({ where: "result.ok" }), /step a.*where.*result/],
    ["args outside where", changed({ when: "args.ok" }), /step a.*when.*args/],
    ["broken syntax", changed({ when: "1 +" }), /step a.*when/],
    ["an unknown function", changed({ when: "nope(1)" }), /step a.*when/],
    ["matches(), which backtracks", changed({ when: "'a'.matches('a')" }), /step a.*when/],
    ["forEach without calls", changed({ forEach: "[1]" }), /step a.*calls/],
    ["wait without expect", planOf(step("a", "read", { wait: { every: "1s", timeout: "2s" } })), /step a.*wait/],
    ["wait on a write", changed({ expect: "true", wait: { every: "1s", timeout: "2s" } }), /step a.*wait/],
    ["wait with a bad duration", planOf(step("a", "read", { expect: "true", wait: { every: "soon", timeout: "2s" } })), /step a.*every/],
    ["per, which is for scopes", changed({ limits: { per: "1d" } }), /step a.*per/],
    ["a fraction of a call", changed({ limits: { calls: 1.5 } }), /step a.*calls/],
    ["a concurrency of 0", group({ concurrency: 0 }), /step g.*concurrency/],
    ["a group with a tool", group({ tool: "pay" }), /step g/],
    ["a group without forEach", group({ forEach: undefined, steps: [step("a")] }), /step g.*forEach/],
    ["a group with limits, which would bound nothing", group({ limits: { calls: 1 } }), /step g.*limits/],
    ["a group in a group", group({ steps: [{ id: "h", forEach: "[1]", steps: [perItem("a")] }] }), /step h/],
    ["forEach in a group", group({ steps: [perItem("a", "pay", { forEach: "[1]" })] }), /step a.*forEach/],
    ["a member without calls", group({ steps: [step("a")] }), /step a.*calls/],
    ["finally on a plain step", changed({ finally: [step("f")] }), /step a.*finally/],
    ["an empty constraint", constrained({}), /step a.*value/],
    ["an empty each", constrained({ each: {} }), /step a.*value/],
    ["a misspelt key", constrained({ maxx: 5 }), /step a.*maxx/],
    ["a null bound", constrained({ max: null }), /step a.*max/],
    ["min above max", constrained({ min: 2, max: 1 }), /step a.*value/],
    ["links without maxLength", constrained({ links: ["a.example"] }), /step a.*links/],
    ["a pattern that is no RE2", constrained({ pattern: "(a)\\1" }), /step a.*value.*regexp/],
    ["a bound that is no URL", constrained({ urlUnder: ["a.example"] }), /step a.*value.*URL/],
    ["a bound that is no real date", constrained({ notAfter: "2030-02-30" }), /step a.*value.*date/],
    ["sameItems with no list", constrained({ sameItems: true }), /step a.*sameItems/],
    ["any: false", constrained({ any: false }), /step a.*any/],
    ["args outside their own constraint", constrained({ max: 5 }, { args: { value: 6 } }), /step a.*value.*6/],
    ["null in args without optional", constrained({ max: 5 }, { args: { value: null } }), /step a.*value/],
    ["a secret for a tool that lists none", constrained({ from: "secrets.DB_PASSWORD" }), /step a.*DB_PASSWORD/],
    ["a secret inside an expression", planOf(step("a", "login", { envelope: { password: { from: "'' + secrets.DB_PASSWORD" } } })), /step a.*password/],
    ["a secret in when", planOf(step("a", "login", { when: "secrets.DB_PASSWORD == 'a'" })), /step a.*when/],
    ["a missing argument", refund({ args: { id: "A" } }), /step a.*amount/],
    ["an argument of the wrong type", refund({ args: { id: "A", amount: "1" } }), /step a.*amount/],
    ["an argument that the tool would drop", refund({ args: { id: "A", amount: 1, nte: "x" } }), /step a.*nte/],
    ["a constraint on no argument", refund({ envelope: { amont: { max: 5 } } }), /step a.*amont/],
    ["a sum over no argument", refund({ limits: { sum: { amont: 5 } } }), /step a.*amont/],
    ["distinct over no argument", refund({ limits: { distinct: ["di"] } }), /step a.*di/],
    ["an open read that supplies an irreversible value", planOf([{ id: "r", tool: "read", envelope: { q: { maxLength: 9 } } }, step("a", "pay", { envelope: { to: { from: "steps.r.to" } } })]), /\br\b/],
    ["an open read that supplies it through a list", planOf([{ id: "r", tool: "read", envelope: { q: { maxLength: 9 } } }, perItem("a", "pay", { forEach: "steps.r" })]), /\br\b/],
    ["an open read that supplies it through another read", planOf([{ id: "r", tool: "read", envelope: { q: { maxLength: 9 } } }, { id: "s", tool: "read", envelope: { q: { from: "steps.r" } } }, step("a", "pay", { envelope: { to: { from: "steps.s.to" } } })]), /\br\b/],
  ])("%s", async (_, document, place) => expect(await said(document)).toMatch(place));
});

test.each([
  ["no steps at all", planOf([], { version: 1 })],
  [
    "ids that objects inherit",
    planOf([step("constructor", "read"), step("toString", "pay", { when: "steps.constructor.ok" })]),
  ],
  ["a macro's own variable", changed({ when: "[1].all(item, item > 0)" })],
  [
    "an open read whose value is bounded",
    planOf([
      { id: "r", tool: "read", envelope: { q: { maxLength: 9 } } },
      step("a", "pay", { envelope: { to: { from: "steps.r.to", in: ["x"] } } }),
    ]),
  ],
])("is accepted: %s", async (_, document) => expect(await said(document)).toBe(""));

test("a model may not leave an irreversible argument unbounded", async () => {
  const set = await bench();
  for (const constraint of [{ any: true }, { each: { any: true } }]) {
    await expect(set.orchestrator.submit(constrained(constraint), { author: "model" })).rejects.toThrow(
      /any/,
    );
  }
  const undoable = planOf(step("a", "edit", { envelope: { value: { any: true } } }));
  expect(await set.orchestrator.submit(undoable, { author: "model" })).toMatchObject({ status: "approved" });
  expect(await set.orchestrator.list()).toHaveLength(1);
});

describe("a file", () => {
  const FAULTY = `goal: Test
steps:
  - id: a
    tool: refund
    args: { id: A, amount: 1 }
    envelope:
      amount: { maxx: 5 }
  - id: b
    tool: nope
  - id: c
    tool: refund
    args: { id: A }
  - id: d
    tool: pay
    when: steps.zzz
    limits: { calls: many }
`;
  test.each([
    ["as typed", (text) => text],
    ["with a BOM and CRLF", (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`],
  ])("%s has all its problems named in one pass", async (_, save) => {
    const file = join(scratch(), "plan.yaml");
    writeFileSync(file, save(FAULTY));
    const found = await problems(await readSource(file));
    expect(found.every((problem) => problem.file === file)).toBe(true);
    expect(new Set(found.map(({ step, line }) => `${step}:${line}`))).toEqual(
      new Set(["a:7", "b:9", "c:12", "d:15", "d:16"]),
    );
  });

  test("in JSON has lines too", async () => {
    expect(await problems(JSON.stringify(planOf({ id: "a", tool: "nope" }), null, 2))).toMatchObject([
      { line: 6 },
    ]);
  });

  test.each([
    ["a key twice in YAML", "goal: a\nsteps: []\nsteps: []"],
    ["a key twice in JSON", '{"goal":"a","steps":[{"id":"a","tool":"pay","args":{"n":1,"n":500}}]}'],
    ["two documents", "goal: a\nsteps: []\n---\ngoal: b\nsteps: []"],
    ["a tab", "goal: a\nsteps:\n\t- id: a"],
    ["nothing", ""],
    ["a list", "- a"],
    ["a cycle", "goal: a\nsteps: &s\n  - id: a\n    tool: pay\n    args: { x: *s }"],
    ["infinity", "goal: a\nsteps:\n  - { id: a, tool: pay, args: { x: .inf } }"],
  ])("with %s is refused", async (_, text) => expect(await problems(text)).not.toEqual([]));

  const written = (tool, args) => `goal: a\nsteps:\n  - id: a\n    tool: ${tool}\n    ${args}`;
  const withId = (id) => [
    written("refund", `args: { amount: 1, id: ${id} }`),
    written("refund", `args: { amount: 1 }\n    envelope: { id: { in: [${id}] } }`),
  ];
  test.each(["001234567012", "no", "0x1F", "0o17", "2030-01-01", "12:30", "+15550100"])(
    "keeps the text of %s",
    async (id) => {
      for (const document of withId(id))
        expect(await verdicts(document, [call("refund", { id, amount: 1 })]), document).toEqual(["a"]);
    },
  );

  test.each(["1.10", "1e3", "true"])("asks for quotes around %s", async (id) => {
    for (const document of withId(id)) expect(await said(document)).toContain("put it in quotes");
  });

  test.each([
    [written("pay", "args: { id: 9007199254740993 }"), "InputError"],
    [written("pay", "envelope: { id: { in: [9007199254740993] } }"), "InputError"],
    [written("pay", "envelope: { id: { from: '9007199254740993' } }"), "invalid"],
    ['{"goal":"a","steps":[{"id":"a","tool":"pay","args":{"id":9007199254740993}}]}', "InputError"],
  ])("never takes a big integer for its neighbour: %s", async (document, expected) => {
    const verdict = await verdicts(document, [call("pay", { id: 9007199254740992 })]).catch(({ name }) => [
      name,
    ]);
    expect(verdict).toEqual([expected]);
  });
});

describe("past a stated limit", () => {
  const nested = (depth) => Array.from({ length: depth }).reduce((inner) => [inner], 1);
  const aliases = Array.from(
    { length: 12 },
    (_, n) => `      k${n + 1}: &k${n + 1} [${Array(9).fill(`*k${n}`).join(", ")}]`,
  );
  test.each([
    ["bytes", () => `goal: ${"a".repeat(17 << 20)}\nsteps: []`],
    ["nesting", () => planOf(step("a", "pay", { args: { x: nested(100_000) } }))],
    ["nesting in text", () => `goal: a\nsteps: ${"[".repeat(50_000)}${"]".repeat(50_000)}`],
    ["steps", () => planOf(Array.from({ length: 100_001 }, (_, n) => ({ id: `s${n}`, tool: "read" })))],
    ["an expression's length", () => changed({ when: `true${" && true".repeat(600)}` })],
    ["an expression's depth", () => changed({ when: `${"(".repeat(2000)}true${")".repeat(2000)}` })],
    ["a pattern's size", () => constrained({ pattern: "((a{1000}){1000}){1000}" })],
    [
      "aliases",
      () => `goal: a\nsteps:\n  - id: a\n    tool: pay\n    args:\n      k0: &k0 x\n${aliases.join("\n")}`,
    ],
  ])("of %s, a plan is refused", async (_, make) => expect(await problems(make())).not.toEqual([]));

  test("of nesting, a call is invalid", async () => {
    expect(await verdicts(constrained({ any: true }), [call("pay", { value: nested(100_000) })])).toEqual([
      "invalid",
    ]);
  });
});

describe("garbage is accepted or refused, and crashes nothing", () => {
  const VALID = planOf(
    [
      step("r", "read", { expect: "result.ok", wait: { every: "1s", timeout: "2s" } }),
      step("a", "pay", {
        args: { o: { list: [1] } },
        envelope: {
          "/o/list": { sameItems: true },
          n: { min: 0, max: "params.p" },
          t: { maxLength: 5, links: ["a.example"] },
          l: { each: { pattern: "a" }, includes: ["a"] },
          u: { urlUnder: ["https://a.example"] },
          d: { notAfter: "2030-01-01" },
        },
        limits: { calls: 2, sum: { n: 5 }, distinct: ["t"] },
        after: ["r"],
        where: "args.n > 0",
      }),
      { id: "g", forEach: "[1]", steps: [perItem("b")], onFailure: [perItem("c")], finally: [perItem("d")] },
    ],
    {
      params: { p: { type: "number", default: 1 } },
      reads: ["read"],
      budget: { maxCalls: 9 },
      finally: [step("f")],
    },
  );
  const places = (value, path = []) =>
    typeof value === "object"
      ? Object.keys(value).flatMap((key) => [[...path, key], ...places(value[key], [...path, key])])
      : [];
  const junk = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom(
      undefined,
      null,
      [],
      {},
      [null],
      "",
      "a",
      "g",
      "item",
      "steps",
      "steps.g",
      "__proto__",
      "/",
      -1,
      NaN,
      1n,
      step("z"),
      [step("a")],
    ),
  );
  const calls = [
    call("read", { name: "r" }, { ok: true }),
    call("pay", { n: 1 }),
    call("pay", { name: "b", id: 1 }),
  ];
  async function survives(document) {
    const outcome = await orchestrator.check(document, calls).catch((error) => error);
    if (outcome instanceof Error) expect(outcome.name, outcome.stack).toBe("InputError");
    else expect(outcome).toHaveLength(3);
  }

  test("in any place of a valid plan", async () => {
    expect(await said(VALID)).toBe("");
    const edits = fc.array(fc.tuple(fc.constantFrom(...places(VALID)), junk), { minLength: 1, maxLength: 2 });
    const property = fc.asyncProperty(edits, async (list) => {
      const document = structuredClone(VALID);
      for (const [path, value] of list.toSorted(([one], [other]) => other.length - one.length)) {
        path.slice(0, -1).reduce((parent, key) => parent[key], document)[path.at(-1)] =
          structuredClone(value);
      }
      await survives(document);
    });
    await fc.assert(property, runs(600));
  });

  test("as the whole document", () =>
    fc.assert(fc.asyncProperty(fc.oneof(fc.anything(), fc.string()), survives), runs(200)));
});
