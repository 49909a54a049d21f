// Runs that 0.1.0 left open, in shapes that test/released does not hold. A changed result stands in for its miscalculation.
import { expect, test } from "vitest";
import { approve } from "../support/shop.js";
import { sqlite } from "../support/stores.js";
import { perItem, planOf, ready, step } from "../support/toolkit.js";
import { rewrite } from "./support/forgery.js";
import { database } from "./support/harness.js";

/** Stops after the first write, with `steps.n` as 1. From then on it is `now`, and the run is one of 0.1.0. */
async function leftOpen(steps, now, rest = {}) {
  const [store, stop] = [await sqlite.fresh(), new AbortController()];
  const plan = planOf([{ id: "n", tool: "read", args: { gives: 1 } }, ...steps, step("last", "edit")], rest);
  const set = await ready(plan, { store, tools: { pay: { execute: () => stop.abort() } } });
  await set.run({ signal: stop.signal });
  const tables = await database(store);
  const events = await tables.events(set.id);
  delete events.find(({ type }) => type === "started").arithmetic;
  events.find(({ type }) => type === "outcome").result = now;
  await rewrite(tables, set.id, events);
  return set;
}

const [LOW, HIGH] = ["steps.n / 2 < 1", "steps.n / 2 >= 1"];

test.each([
  ["the other branch", [step("low", "pay", { when: LOW }), step("high", "send", { when: HIGH })], {}, "high"],
  [
    "a clean-up",
    [step("lock", "pay", { when: LOW }), step("b", "send")],
    { finally: [step("unlock", "send", { when: LOW })] },
    "unlock",
  ],
  [
    "the other branch of an element",
    [
      {
        id: "g",
        forEach: "[1]",
        steps: [perItem("low", "pay", { when: LOW }), perItem("high", "send", { when: HIGH })],
      },
    ],
    {},
    "high",
  ],
])("a call whose when is now false halts the run at %s", async (_, steps, rest, at) => {
  const { run, made, calls, orchestrator, id } = await leftOpen(steps, 5, rest);
  expect((await run()).request.divergences).toMatchObject([{ step: at }]);
  expect(made("send")).toEqual([]);
  await approve(orchestrator, id);
  expect((await run()).status).toBe("completed");
  expect(calls.filter(({ step }) => step === at)).toEqual([]);
});

test("a list that has changed is noticed by a calculated id beside a shared field", async () => {
  const forEach =
    "[{'k': '1', 'c': 'EUR', 'm': 9}, {'k': '2', 'c': 'EUR', 'm': 0}, {'k': '3', 'c': 'EUR', 'm': 0}].filter(r, steps.n / 1 > r.m)";
  const envelope = { id: { from: "'A-' + item.k" }, currency: { from: "item.c" } };
  const { run, trace } = await leftOpen(
    [{ id: "p", tool: "pay", forEach, envelope, limits: { calls: 3 } }],
    10,
  );
  expect((await run()).request.divergences[0].message).toContain("its list cannot be shown");
  expect(trace()).toBe("n p:A-2");
});

test("a member that its own when leaves out halts nothing", async () => {
  const steps = [perItem("lock"), perItem("fee", "edit", { when: "item > 5" }), perItem("mail", "send")];
  const { run, trace } = await leftOpen([{ id: "g", forEach: "[1]", when: "item / 1 > 0", steps }], 1);
  expect([(await run()).status, trace()]).toEqual(["completed", "n lock:1 mail:1 last"]);
});

const rows = (id, tool, test, rest = {}) =>
  perItem(id, tool, { forEach: `[1, 2, 3].filter(n, n * steps.n / 1 ${test})`, ...rest });

test.each([
  ["the other half of a split", [rows("low", "pay", "< 2"), rows("high", "send", ">= 2")], {}, "high"],
  [
    "a clean-up of the same list",
    [rows("lock", "pay", "< 2")],
    { finally: [rows("unlock", "send", "< 2")] },
    "unlock",
  ],
])("a finished step whose list has changed halts the run at %s", async (_, steps, rest, at) => {
  const { run, made } = await leftOpen(steps, 5, rest);
  expect((await run()).request.divergences.map(({ step }) => step)).toContain(at);
  expect(made("send")).toEqual([]);
});

test("a cancel says that an element which has left the list gets no clean-up", async () => {
  const group = {
    id: "g",
    forEach: "[1].filter(n, steps.n / 1 < 2)",
    steps: [perItem("lock")],
    finally: [perItem("unlock", "send")],
  };
  const { orchestrator, id } = await leftOpen([group], 5);
  expect((await orchestrator.cancel(id)).request.divergences[0].message).toContain("clean-up will NOT run");
});

test("a list that may have changed halts when its calls do not name their elements", async () => {
  const forEach = "[1, 2, 3].filter(n, n * steps.n / 1 > 1)";
  const pay = { id: "p", tool: "pay", forEach, envelope: { n: { in: [7] } }, args: { n: 7 } };
  const { run, made } = await leftOpen([{ ...pay, limits: { calls: 3, repeat: true } }], 5);
  expect((await run()).request.divergences[0].message).toContain("its list cannot be shown");
  expect(made("pay")).toHaveLength(1);
});

const half = { n: { from: "steps.n / 2" } };
test.each([
  [
    "what reads a miscalculated read",
    [
      { id: "quote", tool: "read", envelope: half },
      step("first", "pay"),
      { id: "x", tool: "send", envelope: { n: { from: "steps.quote" } } },
    ],
    {},
  ],
  [
    "the clean-up of a miscalculated write",
    [{ id: "lock", tool: "pay", envelope: half }],
    { finally: [{ id: "x", tool: "send", envelope: half }] },
  ],
])("the run halts at %s", async (_, steps, rest) => {
  const { run, made } = await leftOpen(steps, 5, rest);
  expect((await run()).request.divergences).toMatchObject([{ step: "x" }]);
  expect(made("send")).toEqual([]);
});
