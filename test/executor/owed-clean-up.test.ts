// Law 11, case by case. test/simulation looks for others.
import { NothingHappenedError, OutcomeUnknownError } from "asplanned";
import { describe, expect, test } from "vitest";
import { approve } from "../support/shop.js";
import { sqlite } from "../support/stores.js";
import { bench, failing, HOUR, perItem, planOf, ready, skip, step } from "../support/toolkit.js";

const withUnlock = (rest = {}) =>
  planOf([step("lock", "send"), step("work")], { finally: [step("unlock", "send")], ...rest });

async function expiredAfterLock(rest = {}) {
  const set = await ready(withUnlock(rest));
  const guard = await set.attach();
  await guard.call("send", { name: "lock" });
  await guard.close();
  set.time.now += 1000 * HOUR;
  return set;
}

describe("once the approval has expired", () => {
  test("the clean-up waits in the inbox, and approving it runs nothing else", async () => {
    const { orchestrator, id, trace } = await expiredAfterLock();
    expect(await orchestrator.list({ waiting: true })).toMatchObject([
      { id, status: "expired", request: "cleanup" },
    ]);
    expect(await orchestrator.review(id)).toMatchObject({ type: "cleanup", totals: { irreversible: 1 } });
    expect(await approve(orchestrator, id)).toMatchObject({ status: "expired", cleanUp: "completed" });
    expect([trace(), await orchestrator.list({ waiting: true })]).toEqual(["lock unlock", []]);
  });

  test("a first cancel leaves it waiting, and a no gives it up", async () => {
    const { orchestrator, id, trace } = await expiredAfterLock();
    await orchestrator.show(id);
    expect((await orchestrator.cancel(id)).request.type).toBe("cleanup");
    const outcome = await orchestrator.reject(id, { reason: "done by hand" });
    expect([outcome.request, outcome.cleanUp, trace()]).toEqual([undefined, "unfinished", "lock"]);
  });

  test("a clean-up call that diverges is asked about", async () => {
    const { orchestrator, id, trace } = await expiredAfterLock({ budget: { maxCalls: 1 } });
    expect((await approve(orchestrator, id)).request.divergences).toMatchObject([{ kind: "budget" }]);
    await approve(orchestrator, id);
    expect(trace()).toBe("lock unlock");
  });
});

test("a clean-up call that fails waits for a person, after the others have run", async () => {
  const plan = planOf(step("work"), { finally: [step("one", "broken"), step("two", "send")] });
  const { run, trace } = await ready(plan, { tools: { broken: failing() } });
  expect(await run()).toMatchObject({ status: "failed", standing: "waiting", request: { type: "outcome" } });
  expect(trace()).toBe("work one two");
});

test.each([
  ["clean-up", { finally: [perItem("bad", "send", { where: "false" }), perItem("unlock", "send")] }],
  [
    "rollback",
    { onFailure: [perItem("bad", "send", { where: "false" })], finally: [perItem("unlock", "send")] },
  ],
])("skipping a call of a group's %s leaves the element's clean-up, as the review says", async (_, lists) => {
  const { run, orchestrator, id, trace } = await ready(
    planOf({ id: "g", forEach: "[1]", steps: [perItem("a")], ...lists }),
  );
  await run();
  expect((await orchestrator.review(id, { skip: true })).totals.irreversible).toBe(2);
  await skip(orchestrator, id);
  expect([(await run()).status, trace()]).toEqual(["completed", "a:1 unlock:1"]);
});

describe("a rollback", () => {
  const check = { id: "check", tool: "read", args: { gives: false }, expect: "result" };

  test.each([
    ["a first check that fails", [check, step("a")], {}, "check"],
    ["a write that changed nothing", [step("a")], { pay: failing(undefined, NothingHappenedError) }, "a a a"],
  ])("does not follow %s", async (_, steps, tools, calls) => {
    const { run, trace } = await ready(planOf(steps, { onFailure: [step("restore", "send")] }), { tools });
    const { status, rollback } = await run();
    expect([status, rollback, trace()]).toEqual(["failed", undefined, calls]);
  });

  test.each([
    ["completed", {}],
    ["failed", { send: failing() }],
  ])("is reported as %s", async (rollback, tools) => {
    const { run } = await ready(planOf([step("a"), check], { onFailure: [step("restore", "send")] }), {
      tools,
    });
    expect(await run()).toMatchObject({ status: "failed", standing: "over", rollback });
  });

  test("that needs the result of the failed write is reported as unfinished", async () => {
    const refund = { id: "refund", tool: "send", envelope: { id: { from: "steps.a.id" } } };
    const { run, trace } = await ready(planOf(step("a"), { onFailure: [refund, step("tell", "send")] }), {
      tools: { pay: failing() },
    });
    expect(await run()).toMatchObject({ rollback: "unfinished", skipped: [{ step: "refund" }] });
    expect(trace()).toBe("a tell");
  });

  test("of a group lets no later step start", async () => {
    const group = { id: "g", forEach: "[1, 2]", steps: [perItem("a")], onFailure: [perItem("back", "send")] };
    const { run, trace } = await ready(planOf([group, step("announce", "send")]), {
      tools: { pay: failing(({ id }) => id === 1) },
    });
    expect([(await run({ continueOnError: true })).status, trace()]).toEqual(["failed", "a:1 back:1 a:2"]);
  });
});

test("a clean-up that needs the result of a write in doubt is reported as lost with it", async () => {
  const unlock = { id: "unlock", tool: "send", envelope: { id: { from: "steps.lock.id" } } };
  const { run, orchestrator, id } = await ready(planOf(step("lock"), { finally: [unlock] }), {
    tools: { pay: failing(undefined, OutcomeUnknownError) },
  });
  await orchestrator.resolve(id, { action: "skip", digest: (await run()).request.digest });
  expect(await run()).toMatchObject({
    cleanUp: "unfinished",
    skipped: [{ step: "lock" }, { step: "unlock" }],
    request: { type: "cleanup" },
  });
});

test("a run that has stopped asks nothing about a row that it had put off", async () => {
  const stop = new AbortController();
  const execute = () => {
    stop.abort();
    throw new Error("no");
  };
  const rows = perItem("a", "pay", { forEach: "[9, 1]", where: "args.id < 5" });
  const { run, trace } = await ready(
    planOf(rows, { onDivergence: "defer", finally: [step("unlock", "send")] }),
    { tools: { pay: { execute } } },
  );
  expect(await run({ signal: stop.signal })).not.toHaveProperty("request");
  expect([(await run()).status, trace()]).toEqual(["failed", "a:1 unlock"]);
});

test("a clean-up call that was refused is not said to be in doubt", async () => {
  const { run, orchestrator, id } = await ready(withUnlock(), {
    tools: { send: failing(({ name }) => name === "unlock", NothingHappenedError) },
  });
  await run();
  expect((await orchestrator.review(id)).headline.join(" ")).toMatch(
    /^1 call has been refused.*Not made: 1 call/,
  );
});

test.each([NothingHappenedError, OutcomeUnknownError])(
  "a signed retry of a clean-up call is asked for again after expiry (%#)",
  async (Kind) => {
    let attempts = 0;
    const plan = planOf(step("a"), { finally: [step("unlock", "send")] });
    const { run, orchestrator, id, time } = await ready(plan, {
      retryDelays: [],
      tools: { send: failing(() => attempts++ === 0, Kind) },
    });
    await orchestrator.resolve(id, { action: "retry", digest: (await run()).request.digest });
    time.now += 1000 * HOUR;
    expect(await orchestrator.list({ waiting: true })).toMatchObject([{ id }]);
  },
);

test("approving the clean-up of a run that failed and then expired runs it", async () => {
  const plan = planOf(step("a"), { onFailure: [step("back", "lost")], finally: [step("unlock", "send")] });
  const { run, orchestrator, id, time, trace } = await ready(plan, {
    tools: { pay: failing(), lost: failing(undefined, OutcomeUnknownError) },
  });
  const { request } = await run();
  time.now += 1000 * HOUR;
  await orchestrator.resolve(id, { action: "done", digest: request.digest });
  expect([(await approve(orchestrator, id)).standing, trace()]).toEqual(["over", "a back unlock"]);
});

test.each([
  ["plan", (lists) => planOf(step("a"), lists)],
  ["group", (lists) => planOf({ id: "g", forEach: "[1]", steps: [perItem("a")], ...lists })],
])("a false check in the clean-up of a %s holds back what follows it", async (_, planWith) => {
  const limits = { calls: 1 };
  const check = { id: "check", tool: "read", args: { gives: false }, expect: "result", limits };
  const { run, made } = await ready(planWith({ finally: [check, step("purge", "send", { limits })] }));
  expect(await run()).toMatchObject({ cleanUp: "failed", skipped: [{ step: "purge" }] });
  expect(made("send")).toEqual([]);
});

describe("a clean-up call that needs the result of a failed write", () => {
  const unlock = { id: "unlock", tool: "send", envelope: { id: { from: "steps.lock.id" } } };
  async function failed(first = []) {
    const set = await ready(planOf([...first, step("lock")], { finally: [unlock, step("tell", "send")] }), {
      tools: { pay: failing() },
    });
    const waiting = async () =>
      (await set.orchestrator.list({ waiting: true })).map(({ request }) => request);
    return { ...set, waiting, outcome: await set.run() };
  }

  test.each(["approve", "reject"])("waits in the inbox, and %s sends nothing", async (verb) => {
    const { orchestrator, id, outcome, trace, waiting } = await failed();
    expect(outcome).toMatchObject({ status: "failed", standing: "waiting", cleanUp: "unfinished" });
    expect(await waiting()).toEqual(["cleanup"]);
    const { headline, calls, digest } = await orchestrator.review(id);
    expect([headline[0], calls[0].step]).toEqual([
      "The run is over, and 1 call of its clean-up could NOT be made.",
      "unlock",
    ]);
    expect(await orchestrator[verb](id, { digest, reason: "seen to" })).toMatchObject({
      status: "failed",
      standing: "over",
      cleanUp: "unfinished",
      reason: expect.stringContaining("step lock failed"),
    });
    expect([trace(), await waiting()]).toEqual(["lock tell", []]);
  });

  test.each(["undo", "reject"])("still waits after an undo has asked, and got %s", async (verb) => {
    const { orchestrator, id, waiting } = await failed([step("change", "edit")]);
    const { digest } = (await orchestrator.undo(id)).request;
    const { status } = await orchestrator[verb](id, { digest, reason: "leave it" });
    expect([status, await waiting()]).toEqual([verb === "undo" ? "undone" : "failed", ["cleanup"]]);
  });
});

test("a clean-up call that failed can be sent again after the approval has expired", async () => {
  let isDown = true;
  const { run, orchestrator, id, time, trace } = await ready(withUnlock(), {
    tools: { send: failing(({ name }) => name === "unlock" && isDown) },
  });
  const { digest } = (await run()).request;
  [isDown, time.now] = [false, time.now + 1000 * HOUR];
  await orchestrator.resolve(id, { action: "retry", digest });
  expect(await approve(orchestrator, id)).toMatchObject({ cleanUp: "completed" });
  expect(trace()).toBe("lock work unlock unlock");
});

test("a no to a clean-up call is not asked for twice", async () => {
  const bad = step("bad", "send", { where: "steps.a.ok == false" });
  const { run, orchestrator, id, trace } = await ready(
    planOf(step("a"), { finally: [bad, step("unlock", "send")] }),
  );
  await run();
  expect((await orchestrator.review(id)).answers.at(-1).text).toMatch(/drops these calls/);
  expect(await orchestrator.reject(id, { reason: "no" })).not.toHaveProperty("request");
  expect(trace()).toBe("a unlock");
});

test("the review of an extra call says that the clean-up does not get its result", async () => {
  const unlock = { id: "unlock", tool: "send", envelope: { id: { from: "steps.lock.id" } } };
  const { attach, orchestrator, id } = await ready(planOf(step("lock"), { finally: [unlock] }));
  await (await attach()).call("pay", { name: "another" });
  expect((await orchestrator.review(id)).calls[0].effect).toContain("clean-up do not run for it");
});

test.each([
  ["a read of the clean-up", [step("lock")], [step("input", "read")]],
  ["a read that was never reached", [step("lock"), step("fails", "read"), step("input", "read")], []],
])("a clean-up call that lacks the result of %s waits in the inbox", async (_, steps, first) => {
  const unlock = { id: "unlock", tool: "send", envelope: { id: { from: "steps.input.id" } } };
  const { run } = await ready(planOf(steps, { finally: [...first, unlock] }), {
    tools: { read: failing() },
    retryDelays: [],
  });
  expect(await run()).toMatchObject({
    skipped: [{ step: "unlock" }],
    request: { type: "cleanup", divergences: [{ step: "unlock" }] },
  });
});

test("a no while a call of a cancelled run is in doubt leaves the clean-up owed", async () => {
  const { run, orchestrator, id, trace } = await ready(withUnlock(), {
    tools: { pay: failing(undefined, OutcomeUnknownError) },
  });
  await run();
  await orchestrator.cancel(id);
  const { request } = await orchestrator.reject(id, { reason: "no" });
  await orchestrator.resolve(id, { action: "done", digest: request.digest });
  expect(trace()).toBe("lock work unlock");
});

test("a clean-up call of two writes, of which only one was made, waits in the inbox", async () => {
  const unlock = {
    id: "unlock",
    tool: "send",
    envelope: { a: { from: "steps.a.ok" }, b: { from: "steps.b.ok" } },
  };
  const plan = planOf([step("a"), step("fails", "read"), step("b")], { finally: [unlock] });
  const { run } = await ready(plan, { tools: { read: failing() }, retryDelays: [] });
  expect((await run()).request).toMatchObject({ type: "cleanup", divergences: [{ step: "unlock" }] });
});

test("a review tells the calls of a clean-up that are in doubt from those that were refused", async () => {
  const execute = ({ id }) => {
    throw id === 1 ? new NothingHappenedError("no") : new Error("broke");
  };
  const group = { id: "g", forEach: "[1, 2]", steps: [perItem("a")], finally: [perItem("u", "send")] };
  const { run, orchestrator, id } = await ready(planOf(group), {
    tools: { send: { execute } },
    retryDelays: [],
  });
  await run({ continueOnError: true });
  expect((await orchestrator.review(id)).headline.slice(0, 3)).toEqual([
    "1 call has no sure outcome, 1 call has been refused, and nothing is sent again unasked.",
    "In doubt: 1 call that CANNOT BE UNDONE.",
    "Not made: 1 call that CANNOT BE UNDONE.",
  ]);
});

test("a clean-up call that a person refused is skipped, and not counted as sent", async () => {
  const bad = perItem("u", "send", { where: "steps.a.ok == false" });
  const { run, orchestrator, id } = await ready(
    planOf({ id: "g", forEach: "[1]", steps: [perItem("a")], finally: [bad] }),
  );
  await run();
  expect(await orchestrator.reject(id, { reason: "no" })).toMatchObject({ skipped: [{ step: "u" }] });
  expect((await orchestrator.review(id)).sections[0].steps[1].batch.counts).toMatchObject({
    sent: 0,
    skipped: 1,
  });
});

describe("a clean-up over the results of a list", () => {
  const planOver = (forEach) =>
    planOf(perItem("lock", "send", { forEach }), {
      finally: [perItem("unlock", "pay", { forEach: "steps.lock" })],
    });

  test("waits in the inbox for a row that may have had an effect and gave no result", async () => {
    const {
      run,
      made,
      orchestrator,
      id: plan,
    } = await ready(planOver("[1, 2]"), { tools: { send: failing(({ id }) => id === 2) } });
    expect(await run()).toMatchObject({ cleanUp: "unfinished", request: { type: "cleanup" } });
    expect(made("pay")).toHaveLength(1);
    expect((await orchestrator.show(plan)).skipped).toEqual([
      { step: "unlock", tool: "pay", reason: expect.stringContaining("row 2 of step lock") },
    ]);
  });

  test("owes nothing for an empty list", async () => {
    const { status, cleanUp, request } = await (await ready(planOver("[]"))).run();
    expect([status, cleanUp, request]).toEqual(["completed", undefined, undefined]);
  });
});

describe("what a person skipped", () => {
  const tidy = { finally: [step("tidy", "send")] };
  const rows = perItem("a", "pay", { forEach: "[1, 2, 3]", envelope: { id: { from: "item", max: 2 } } });

  test("keeps its reason when an earlier row fails", async () => {
    const set = await ready(planOf(rows, tidy), { tools: { pay: failing(({ id }) => id === 2) } });
    await set.run();
    await skip(set.orchestrator, set.id);
    expect((await set.run()).skipped).toMatchObject([{ element: 2, reason: "a person dropped it" }]);
  });

  test("is listed before the run has reached its step", async () => {
    const { run, orchestrator, id } = await ready(planOf([step("first", "send"), rows]));
    await run();
    expect((await skip(orchestrator, id)).skipped).toMatchObject([{ step: "a", element: 2 }]);
  });

  test("is listed if it had been admitted, and then ended in doubt", async () => {
    const { run, orchestrator, id } = await ready(planOf(rows), {
      tools: { pay: failing((args) => args.id === 3) },
    });
    await run();
    await approve(orchestrator, id);
    await orchestrator.resolve(id, { action: "skip", digest: (await run()).request.digest });
    expect((await run()).skipped).toMatchObject([{ element: 2 }]);
  });

  test("stays skipped after a cancel", async () => {
    const steps = [step("lock", "send"), step("check", "read", { expect: "!result.ok" }), step("a")];
    const { run, orchestrator, id } = await ready(planOf(steps, tidy));
    await run();
    await skip(orchestrator, id);
    expect(await orchestrator.cancel(id)).toMatchObject({ skipped: [{ step: "a" }], remaining: [] });
  });

  test("is not listed once it has been admitted and made", async () => {
    const { run, orchestrator, id, attach } = await ready(
      planOf({ id: "g", forEach: "[3]", steps: [{ ...rows, forEach: undefined }, perItem("mail", "send")] }),
    );
    await run();
    await skip(orchestrator, id);
    const guard = await attach();
    await guard.call("send", { name: "mail", id: 3 });
    await approve(orchestrator, id);
    expect((await guard.call("send", { name: "mail", id: 3 })).status).toBe("ok");
    expect((await guard.finish()).skipped).toMatchObject([{ step: "a" }]);
  });
});

test("a clean-up whose `when` takes a write in doubt for one that did not run waits in the inbox", async () => {
  const plan = planOf(step("lock"), { finally: [step("unlock", "send", { when: "steps.lock != null" })] });
  const { run } = await ready(plan, { tools: { pay: failing() } });
  expect(await run()).toMatchObject({ cleanUp: "unfinished", request: { type: "cleanup" } });
});

test("a no to a rollback that was only foreseen does not leave it unfinished", async () => {
  const back = { id: "back", tool: "send", envelope: { ok: { from: "steps.a.ok", in: [false] } } };
  const { run, orchestrator, id, trace } = await ready(
    planOf([step("a"), step("b")], { onFailure: [back], finally: [step("tidy")] }),
  );
  await run();
  expect([(await orchestrator.reject(id, { reason: "no" })).rollback, trace()]).toEqual([
    undefined,
    "a tidy",
  ]);
});

test("dropping one call of a group's clean-up does not give up another that lacks its input", async () => {
  const tell = perItem("tell", "edit", { limits: { calls: 1 } });
  const unlock = perItem("unlock", "send", { envelope: { ok: { from: "steps.a.ok" } } });
  const group = { id: "g", forEach: "[1, 2]", steps: [perItem("a")], finally: [tell, unlock] };
  const { run, orchestrator, id } = await ready(planOf(group), {
    tools: { pay: failing((args) => args.id === 2) },
  });
  await run();
  await skip(orchestrator, id);
  expect((await run()).request).toMatchObject({
    type: "cleanup",
    divergences: [{ step: "unlock", element: 1 }],
  });
});

describe("a no to a halt that is not about one call", () => {
  const rollback = { onFailure: [step("back", "edit")] };
  const reason = { reason: "no" };

  test("to a larger budget leaves the clean-up owed, and a second one names what it gives up", async () => {
    const tools = { pay: failing(() => true, NothingHappenedError) };
    const document = withUnlock({ ...rollback, budget: { maxCalls: 4 } });
    const { orchestrator, id, run } = await ready(document, { tools, retryDelays: ["1ms", "1ms"] });
    await run();
    expect((await orchestrator.reject(id, reason)).request.divergences).toMatchObject([{ kind: "budget" }]);
    expect((await orchestrator.review(id)).headline.at(-1)).toContain("Rejecting gives up");
    const { request, skipped } = await orchestrator.reject(id, reason);
    expect([request, skipped.map((each) => each.step)]).toEqual([undefined, ["back", "unlock"]]);
  });

  test("to a changed rollback tool drops its calls, and runs the clean-up", async () => {
    const store = await sqlite.fresh();
    const interrupt = new AbortController();
    const tools = { pay: failing(() => (interrupt.abort(), true)) };
    const { id, run } = await ready(withUnlock(rollback), { store, tools });
    await run({ signal: interrupt.signal });
    const { orchestrator, trace } = await bench({ store, tools: { edit: { description: "new" } } });
    expect((await orchestrator.run(id)).request.divergences).toMatchObject([{ kind: "definition" }]);
    expect(await orchestrator.reject(id, reason)).toMatchObject({ cleanUp: "completed" });
    expect(trace()).toBe("unlock");
  });
});
