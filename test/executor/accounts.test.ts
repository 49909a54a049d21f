// Law 12, case by case. test/simulation looks for others.
import { NothingHappenedError, OutcomeUnknownError } from "asplanned";
import { describe, expect, test } from "vitest";
import { approve } from "../support/shop.js";
import { failing, HOUR, perItem, planOf, ready, skip, step } from "../support/toolkit.js";

async function resolve({ orchestrator, id }, answer) {
  const { request } = await orchestrator.show(id);
  return orchestrator.resolve(id, { ...answer, digest: request.digest });
}

/** What the log, the outcome and the list each say of a plan with one call. */
async function accounts({ orchestrator, id }) {
  const { entries } = await orchestrator.log(id);
  const [{ calls }, [row]] = [await orchestrator.show(id), await orchestrator.list()];
  return [entries.find(({ type }) => type === "call").account, calls.undoable, row.calls.undoable];
}

test.each([
  ["made", {}, undefined],
  ["refused", failing(undefined, NothingHappenedError), undefined],
  ["failed", failing(), undefined],
  ["in-doubt", failing(undefined, OutcomeUnknownError), undefined],
  ["skipped", failing(), (set) => resolve(set, { action: "skip" })],
  ["made", failing(), (set) => resolve(set, { action: "done" })],
  ["undone", {}, ({ orchestrator, id }) => orchestrator.undo(id)],
])("a call that is %s is told so everywhere (%#)", async (account, edit, then) => {
  const set = await ready(planOf(step("a", "edit")), { tools: { edit } });
  await set.run();
  await then?.(set);
  const count = account === "made" ? 1 : 0;
  expect(await accounts(set)).toEqual([account, count, count]);
});

test("an agent that repeats a skipped call is not told that it was made", async () => {
  const set = await ready(planOf([step("a"), step("b", "send")]), { tools: { pay: failing() } });
  const guard = await set.attach();
  await guard.call("pay", { name: "a" });
  await resolve(set, { action: "skip" });
  expect((await guard.call("pay", { name: "a" })).message).toContain("a person skipped it");
  expect(set.trace()).toBe("a");
});

test("completed says what was skipped, and an agent cannot make it after all", async () => {
  const rows = perItem("a", "pay", { forEach: "[1, 2]", envelope: { n: { max: 5 } }, args: { n: 1 } });
  const { attach, orchestrator, id, trace } = await ready(planOf(rows));
  const guard = await attach();
  await guard.call("pay", { id: 1, n: 9 });
  await skip(orchestrator, id);
  await guard.call("pay", { id: 2, n: 1 });
  expect(guard.fits("pay", { id: 1, n: 1 })).toBe(false);
  expect(await guard.finish()).toMatchObject({ status: "completed", skipped: [{ step: "a", element: 0 }] });
  expect(trace()).toBe("a:2");
});

describe("a result that a person gives", () => {
  const lost = { tools: { pay: failing(undefined, OutcomeUnknownError) } };

  test("is required when a later step reads it", async () => {
    const tell = { id: "tell", tool: "send", envelope: { ref: { from: "steps.a.ref" } } };
    const set = await ready(planOf([step("a"), tell]), lost);
    await set.run();
    await expect(resolve(set, { action: "done" })).rejects.toThrow("step tell reads it");
    await resolve(set, { action: "done", result: { ref: "R-1" } });
    await set.run();
    expect(set.made("send")).toEqual([{ ref: "R-1" }]);
  });

  test("meets the step's expect", async () => {
    const set = await ready(planOf([step("a", "pay", { expect: "result.ok" }), step("b", "send")]), lost);
    await set.run();
    await resolve(set, { action: "done", result: { ok: false } });
    expect([(await set.run()).status, set.trace()]).toEqual(["halted", "a"]);
    await approve(set.orchestrator, set.id);
    expect([(await set.run()).status, set.trace()]).toEqual(["completed", "a b"]);
  });
});

test("a write's result that could not be kept does not pass for null", async () => {
  const cycle = {};
  const plan = planOf([step("a"), step("b", "send", { when: "steps.a == null" })]);
  const { run, trace } = await ready(plan, {
    tools: { pay: { execute: () => Object.assign(cycle, { cycle }) } },
  });
  expect((await run()).request.divergences[0].message).toContain("could not be kept");
  expect(trace()).toBe("a");
});

test("undo asks before it reverses anything", async () => {
  const undone = [];
  const tools = { edit: { undo: ({ args }) => void undone.push(args.name) } };
  const { run, orchestrator, id } = await ready(
    planOf([step("before", "edit"), step("a"), step("after", "edit")]),
    { tools },
  );
  await run();
  expect([(await orchestrator.undo(id)).request.type, undone]).toEqual(["undo", []]);
  expect((await approve(orchestrator, id)).hasSignedUndo).toBe(true);
  expect(await orchestrator.undo(id)).not.toHaveProperty("hasSignedUndo");
  expect(undone).toEqual(["after", "before"]);
});

test("an admitted extra call that no agent made is listed at the end", async () => {
  const { attach, run, orchestrator, id, trace } = await ready(planOf(step("a")));
  const guard = await attach();
  await guard.call("pay", { name: "other" });
  await guard.close();
  await approve(orchestrator, id);
  expect([(await run()).skipped, trace()]).toMatchObject([[{ step: "a", isExtra: true }], "a"]);
});

test.each([
  ["halted", {}],
  ["failed", { onFailure: [step("back", "send")] }],
])("an agent that is answered %s is told that its call was made", async (status, rest) => {
  const { attach } = await ready(planOf(step("a", "pay", { expect: "!result.ok" }), rest));
  expect(await (await attach()).call("pay", { name: "a" })).toMatchObject({
    status,
    account: "made",
    message: expect.stringMatching(/^The call was made/),
  });
});

test("a retry is not offered once the plan is cancelled", async () => {
  const { run, orchestrator, id } = await ready(planOf(step("a")), {
    tools: { pay: failing(undefined, OutcomeUnknownError) },
  });
  expect((await run()).resolutions).toEqual(["done", "retry", "skip"]);
  expect((await orchestrator.cancel(id)).resolutions).toEqual(["done", "skip"]);
});

describe("a signed retry that changes nothing", () => {
  const lostThenRefused = () => {
    let attempts = 0;
    return () =>
      Promise.reject(attempts++ === 0 ? new OutcomeUnknownError("lost") : new NothingHappenedError("no"));
  };

  test("leaves the call in doubt, and signs no further attempt", async () => {
    const set = await ready(planOf(step("a")), { tools: { pay: { execute: lostThenRefused() } } });
    await set.run();
    await resolve(set, { action: "retry" });
    await set.run();
    const sent = set.trace();
    expect([(await set.run()).status, set.trace()]).toEqual(["halted", sent]);
    const { entries } = await set.orchestrator.log(set.id);
    expect(entries.find(({ type }) => type === "call")).toMatchObject({
      account: "in-doubt",
      outcome: "unknown",
    });
  });

  test("leaves an undo waiting for a person", async () => {
    const set = await ready(planOf(step("a", "edit")), { tools: { edit: { undo: lostThenRefused() } } });
    await set.run();
    await set.orchestrator.undo(set.id);
    await resolve(set, { action: "retry" });
    expect((await set.orchestrator.undo(set.id)).request.type).toBe("outcome");
  });
});

test("what was lost with a skipped call stays listed once the plan is cancelled", async () => {
  const group = {
    id: "g",
    forEach: "[1]",
    steps: [perItem("a"), perItem("b", "send")],
    finally: [perItem("tidy", "send")],
  };
  const set = await ready(planOf(group), { tools: { pay: failing(undefined, OutcomeUnknownError) } });
  await set.run();
  await resolve(set, { action: "skip" });
  expect((await set.orchestrator.cancel(set.id)).skipped).toMatchObject([{ step: "a" }, { step: "b" }]);
});

test("a plan that expires while a call is in doubt is listed as expired, and still waits", async () => {
  const plan = planOf([step("a"), step("b")], { finally: [step("unlock", "send")] });
  const { run, orchestrator, id, time } = await ready(plan, {
    tools: { pay: failing(undefined, OutcomeUnknownError) },
  });
  await run();
  time.now += 1000 * HOUR;
  expect(await orchestrator.list({ status: "expired", waiting: true })).toMatchObject([
    { id, request: "outcome" },
  ]);
  expect((await orchestrator.review(id)).totals.irreversible).toBe(1);
});

test("a list counts an agent's last read", async () => {
  const { attach, orchestrator } = await ready(planOf([step("look", "read"), step("a")]));
  await (await attach()).call("read", { name: "look" });
  expect((await orchestrator.list())[0].calls.reads).toBe(1);
});

test("a refused row is not counted as sent", async () => {
  const plan = planOf(perItem("a", "pay", { forEach: "[1]" }), { finally: [step("unlock", "send")] });
  const { run, orchestrator, id } = await ready(plan, {
    tools: { pay: failing(undefined, NothingHappenedError) },
  });
  await run();
  expect((await orchestrator.reviewRows(id)).rows).toMatchObject([
    { status: "skipped", text: expect.stringContaining("refused") },
  ]);
});

test("a rollback that was dropped and never due is not reported", async () => {
  const [a, back] = ["a", "back"].map((name) => perItem(name, "pay", { where: "args.id < 5" }));
  const { run, orchestrator, id } = await ready(
    planOf({ id: "g", forEach: "[1, 9]", steps: [a], onFailure: [back] }),
  );
  await run();
  await skip(orchestrator, id);
  const { status, rollback } = await run();
  expect([status, rollback]).toEqual(["completed", undefined]);
});
