// Timeouts, retries, waiting, rollback and clean-up.
import { NothingHappenedError, OutcomeUnknownError } from "asplanned";
import { describe, expect, test } from "vitest";
import { approve } from "../support/shop.js";
import { bench, failing, HOUR, kindsOf, perItem, planOf, ready, skip, step } from "../support/toolkit.js";

const firstTimes = (count) => () => count-- > 0;
const hanging = (aborted = []) => ({
  timeoutMs: 10,
  execute: (_, { signal }) => new Promise(() => signal.addEventListener("abort", () => aborted.push(true))),
});
const TWO = planOf([step("a"), step("z", "send")]);
const resolve = async ({ orchestrator, id }, action, rest) =>
  orchestrator.resolve(id, { action, digest: (await orchestrator.show(id)).request.digest, ...rest });

describe("a write", () => {
  test("that times out is aborted and unknown, and is not sent again", async () => {
    const aborted = [];
    const { run, trace } = await ready(TWO, { tools: { pay: hanging(aborted) } });
    const outcome = await run();
    expect([outcome.status, kindsOf(outcome), aborted]).toEqual(["halted", ["unknown"], [true]]);
    await run();
    expect(trace()).toBe("a");
  });

  test.each([
    ["retry", "a a z"],
    ["done", "a z"],
    ["skip", "a z"],
  ])("that throws fails the run until a person says %s", async (action, expected) => {
    const set = await ready(TWO, { tools: { pay: failing(firstTimes(1)) } });
    expect(await set.run()).toMatchObject({ status: "failed", request: { type: "outcome" } });
    await set.run();
    await expect(approve(set.orchestrator, set.id)).rejects.toThrow();
    expect(set.trace()).toBe("a");
    await resolve(set, action);
    expect(await set.run()).toMatchObject({ status: "completed" });
    expect(set.trace()).toBe(expected);
  });

  test("that is idempotent is sent again under the same key, and no other call has that key", async () => {
    const pay = { ...failing(firstTimes(1), OutcomeUnknownError), idempotent: true };
    const { run, trace, calls } = await ready(TWO, { tools: { pay } });
    expect(await run()).toMatchObject({ status: "completed" });
    expect(trace()).toBe("a a z");
    expect(calls.map(({ key }) => key === calls[0].key)).toEqual([true, true, false]);
  });

  test("that reported that nothing happened is sent again with nobody asked", async () => {
    const { run, trace } = await ready(TWO, { tools: { pay: failing(firstTimes(1), NothingHappenedError) } });
    expect(await run()).toMatchObject({ status: "completed" });
    expect(trace()).toBe("a a z");
  });

  test("with a false expect is never sent again", async () => {
    const { run, trace, orchestrator, id } = await ready(
      planOf([step("a", "pay", { expect: "!result.ok" }), step("z")]),
    );
    expect(kindsOf(await run())).toEqual(["expectation"]);
    expect(kindsOf(await run())).toEqual(["expectation"]);
    await approve(orchestrator, id);
    expect(await run()).toMatchObject({ status: "completed" });
    expect(trace()).toBe("a z");
  });
});

describe("a read", () => {
  const guarded = (rest) => planOf([step("r", "read", { expect: "result.ok", ...rest }), step("z")]);
  const okFrom = (turn) => ({ execute: () => ({ ok: --turn <= 0 }) });

  test("that keeps failing fails the run, which resumes with nobody asked", async () => {
    let isDown = true;
    const { run, made } = await ready(guarded(), { tools: { read: failing(() => isDown) } });
    const outcome = await run();
    expect([outcome.status, outcome.request, made("pay")]).toEqual(["failed", undefined, []]);
    isDown = false;
    expect(await run()).toMatchObject({ status: "completed" });
  });

  test("with a false expect is tried again by run", async () => {
    const { run, trace } = await ready(guarded(), { tools: { read: okFrom(3) } });
    expect(kindsOf(await run())).toEqual(["expectation"]);
    expect(kindsOf(await run())).toEqual(["expectation"]);
    expect(await run()).toMatchObject({ status: "completed" });
    expect(trace()).toBe("r r r z");
  });

  test("with a false expect is accepted by approve", async () => {
    const { run, made, orchestrator, id } = await ready(guarded(), { tools: { read: okFrom(99) } });
    await run();
    await approve(orchestrator, id);
    expect(await run()).toMatchObject({ status: "completed" });
    expect(made("pay")).toHaveLength(1);
  });

  test("with a false expect does not let its write through by a skip", async () => {
    const set = await ready(guarded(), { tools: { read: okFrom(99) } });
    await set.run();
    expect(await skip(set.orchestrator, set.id)).toMatchObject({ status: "approved" });
    expect(await set.run()).toMatchObject({ status: "completed" });
    expect(set.made("pay")).toEqual([]);
  });

  test.each([approve, skip])(
    "with an expect that is dropped by %o does not let its write through",
    async (answer) => {
      const set = await ready(
        planOf([
          step("list", "read"),
          ...guarded({ envelope: { id: { from: "steps.list.missing" } } }).steps,
        ]),
      );
      await set.run();
      await answer(set.orchestrator, set.id);
      await set.run();
      expect(set.trace()).toBe("list");
    },
  );

  test("with wait is repeated until its expect holds", async () => {
    const { run, trace } = await ready(guarded({ wait: { every: "1ms", timeout: "1m" } }), {
      tools: { read: okFrom(3) },
    });
    expect(await run()).toMatchObject({ status: "completed" });
    expect(trace()).toBe("r r r z");
  });

  test("with wait outlasts errors", async () => {
    const { run } = await ready(guarded({ wait: { every: "1ms", timeout: "1m" } }), {
      tools: { read: failing(firstTimes(5)) },
    });
    expect(await run()).toMatchObject({ status: "completed" });
  });

  test("with wait halts when the time is up", async () => {
    const { run, made } = await ready(guarded({ wait: { every: "2ms", timeout: "20ms" } }), {
      clock: Date.now,
      tools: { read: okFrom(Infinity) },
    });
    expect(kindsOf(await run())).toEqual(["expectation"]);
    expect(made("pay")).toEqual([]);
  });

  test("with wait gives up when the run is cancelled", async () => {
    let cancelling;
    const read = { execute: () => ((cancelling ??= set.orchestrator.cancel(set.id)), { ok: false }) };
    const set = await ready(guarded({ wait: { every: "1h", timeout: "9h" } }), { tools: { read } });
    expect(await set.run()).toMatchObject({ status: "cancelled" });
    await Promise.resolve(cancelling);
    expect(set.trace()).toBe("r");
  });
});

describe("after a pause, a read that guards", () => {
  const OVER = { envelope: { n: { from: "steps.r.n", max: 5 } } };
  async function paused(...steps) {
    const order = { ok: true, n: 9 };
    const set = await ready(planOf([step("r", "read", { expect: "result.ok" }), ...steps]), {
      tools: { read: { execute: () => order } },
    });
    expect(await set.run()).toMatchObject({ status: "halted" });
    await approve(set.orchestrator, set.id);
    return { ...set, order };
  }

  test("runs again, and halts a plan that has gone stale", async () => {
    const { run, trace, order } = await paused(step("a", "pay", OVER));
    order.ok = false;
    expect(kindsOf(await run())).toEqual(["expectation"]);
    expect(trace()).toBe("r r");
    order.ok = true;
    expect(await run()).toMatchObject({ status: "completed" });
  });

  test("runs again for a live agent too", async () => {
    const { attach, made, order } = await paused(step("a", "pay", OVER));
    order.ok = false;
    expect(await (await attach()).call("pay", { name: "a", n: 9 })).toMatchObject({ status: "halted" });
    expect(made("pay")).toEqual([]);
  });

  test("leaves bound values as they were", async () => {
    const { run, made, order } = await paused(step("a", "pay", OVER));
    order.n = 500;
    expect(await run()).toMatchObject({ status: "completed" });
    expect(made("pay")).toEqual([{ name: "a", n: 9 }]);
  });

  test("does not run again once a write that it guards has started", async () => {
    const { run, trace, order } = await paused(step("a"), step("b", "pay", { where: "!steps.a.ok" }));
    order.ok = false;
    expect(await run()).toMatchObject({ status: "completed" });
    expect(trace()).toBe("r a b");
  });

  test("runs again only for the element that has not acted", async () => {
    const steps = [
      perItem("r", "read", { expect: "result.ok" }),
      perItem("a", "pay", { where: "steps.r.ok && item != 2" }),
    ];
    const { run, trace, orchestrator, id } = await ready(planOf({ id: "g", forEach: "[1, 2]", steps }));
    await run();
    await approve(orchestrator, id);
    expect(await run()).toMatchObject({ status: "completed" });
    expect(trace()).toBe("r:1 a:1 r:2 r:2 a:2");
  });
});

describe("a plan's onFailure and finally", () => {
  const plan = (first = {}) =>
    planOf([step("a", "pay", first), step("z", "send")], {
      onFailure: [step("back", "send")],
      finally: [step("tidy", "send")],
    });
  const OFF_PLAN = { where: "steps.r.ok == false" };
  const halting = planOf([step("e", "edit"), step("r", "read"), step("a", "pay", OFF_PLAN)], {
    onFailure: [step("back", "send")],
    finally: [step("tidy", "send")],
  });

  describe.each([
    ["the executor", ({ run }) => run()],
    [
      "a live agent",
      async ({ attach }) => {
        const guard = await attach();
        await guard.call("pay", { name: "a" });
        await guard.call("send", { name: "z" });
        return guard.finish();
      },
    ],
  ])("with %s", (_, drive) => {
    test.each([
      ["success", plan(), {}, "completed", "a z tidy"],
      ["a failure", plan(), { pay: failing() }, "failed", "a back tidy"],
      ["a false expect", plan({ expect: "!result.ok" }), {}, "failed", "a back tidy"],
      ["an unknown outcome", plan(), { pay: failing(undefined, OutcomeUnknownError) }, "halted", "a"],
      [
        "a failed rollback",
        plan(),
        { pay: failing(), send: failing(({ name }) => name === "back") },
        "failed",
        "a back tidy",
      ],
      ["a failed clean-up", plan(), { send: failing(({ name }) => name === "tidy") }, "failed", "a z tidy"],
    ])("after %s", async (_, document, tools, status, expected) => {
      const set = await ready(document, { tools });
      expect([(await drive(set)).status, set.trace()]).toEqual([status, expected]);
    });
  });

  test.each([
    ["cancelled", ({ orchestrator, id }) => orchestrator.cancel(id)],
    ["rejected", ({ orchestrator, id }) => orchestrator.reject(id, { reason: "no" })],
  ])("a halted run that is %s is cleaned up once, and not rolled back", async (status, end) => {
    const set = await ready(halting);
    await set.run();
    expect(set.trace()).toBe("e r");
    expect(await end(set)).toMatchObject({ status });
    expect(await set.run()).toMatchObject({ status });
    expect(set.trace()).toBe("e r tidy");
  });

  test("a plan that nobody signed is not cleaned up", async () => {
    const { orchestrator, trace } = await bench();
    await orchestrator.reject((await orchestrator.submit(plan())).id, { reason: "no" });
    await orchestrator.cancel((await orchestrator.submit(plan())).id);
    expect(trace()).toBe("");
  });

  test("an irreversible clean-up or rollback needs a signature", async () => {
    const { orchestrator } = await bench();
    for (const key of ["onFailure", "finally"]) {
      expect(await orchestrator.submit(planOf(step("a", "read"), { [key]: [step("z")] }))).toMatchObject({
        status: "pending",
      });
    }
  });

  test("cancelling waits for an unknown outcome before it cleans up", async () => {
    const set = await ready(plan(), { tools: { pay: failing(undefined, OutcomeUnknownError) } });
    await set.run();
    await set.orchestrator.cancel(set.id);
    expect(set.trace()).toBe("a");
    await resolve(set, "done");
    expect(await set.run()).toMatchObject({ status: "cancelled" });
    expect(set.trace()).toBe("a tidy");
  });

  test("cancelling lets the call in flight finish, and then cleans up", async () => {
    const pay = { execute: () => set.orchestrator.cancel(set.id) };
    const set = await ready(plan(), { tools: { pay } });
    expect(await set.run()).toMatchObject({ status: "cancelled" });
    expect(set.trace()).toBe("a tidy");
  });

  test("cancelling a live agent's run cleans up, and denies its next call", async () => {
    const { attach, orchestrator, id, trace } = await ready(plan());
    const guard = await attach();
    await guard.call("pay", { name: "a" });
    await orchestrator.cancel(id);
    expect(await guard.call("send", { name: "z" })).toMatchObject({ status: "denied" });
    expect(await guard.finish()).toMatchObject({ status: "cancelled" });
    expect(trace()).toBe("a tidy");
  });

  test("an expired signature covers no clean-up", async () => {
    const { run, orchestrator, id, time, trace } = await ready(halting);
    await run();
    time.now += 25 * HOUR;
    expect(await orchestrator.cancel(id)).toMatchObject({ status: "cancelled" });
    expect(trace()).toBe("e r");
  });

  test("a rollback reads earlier results, and keeps to its envelope", async () => {
    const back = (max) => [step("back", "send", { envelope: { id: { from: "steps.r", max } } })];
    for (const [max, expected] of [
      [9, "r a back:7"],
      [5, "r"],
    ]) {
      const document = planOf([step("r", "read", { args: { gives: 7 } }), step("a")], {
        onFailure: back(max),
      });
      const { run, trace } = await ready(document, { tools: { pay: failing() } });
      await run();
      expect(trace()).toMatch(max === 9 ? expected : /^r( a)?$/);
    }
  });

  test("a clean-up that reads a step which never ran does not hold up the others", async () => {
    const tidy = [step("unlock", "send", { envelope: { id: { from: "steps.z.id" } } }), step("tidy", "send")];
    const document = planOf([step("a"), step("z", "edit")], {
      onFailure: [step("back", "send")],
      finally: tidy,
    });
    const { run, trace } = await ready(document, { tools: { pay: failing() } });
    expect(await run()).toMatchObject({ status: "failed" });
    expect(trace()).toBe("a back tidy");
  });
});

describe("a group's onFailure and finally", () => {
  const plan = (check = {}) =>
    planOf(
      [
        {
          id: "g",
          forEach: "[1, 2, 3]",
          steps: [perItem("a"), perItem("b", "read", check)],
          onFailure: [perItem("back", "send")],
          finally: [perItem("tidy", "send")],
        },
        step("z"),
      ],
      { finally: [step("end", "send")] },
    );
  const FIRST = "a:1 b:1 tidy:1";
  const second = ({ id }) => id === 2;

  test.each([
    ["success", plan(), {}, {}, "completed", `${FIRST} a:2 b:2 tidy:2 a:3 b:3 tidy:3 z end`],
    ["a failure", plan(), { pay: failing(second) }, {}, "failed", `${FIRST} a:2 back:2 tidy:2 end`],
    ["a false expect", plan({ expect: "item != 2" }), {}, {}, "failed", `${FIRST} a:2 b:2 back:2 tidy:2 end`],
    [
      "an unknown outcome",
      plan(),
      { pay: failing(second, OutcomeUnknownError) },
      {},
      "halted",
      `${FIRST} a:2`,
    ],
    [
      "a failure, with continueOnError",
      plan(),
      { pay: failing(second) },
      { continueOnError: true },
      "failed",
      `${FIRST} a:2 back:2 tidy:2 a:3 b:3 tidy:3 end`,
    ],
  ])("after %s", async (_, document, tools, options, status, expected) => {
    const { run, trace } = await ready(document, { tools });
    expect([(await run(options)).status, trace()]).toEqual([status, expected]);
  });

  test("cancelling cleans up only the element that is under way", async () => {
    const pay = { execute: (args) => second(args) && set.orchestrator.cancel(set.id) };
    const set = await ready(plan(), { tools: { pay } });
    expect(await set.run()).toMatchObject({ status: "cancelled" });
    expect(set.trace()).toBe(`${FIRST} a:2 tidy:2 end`);
  });

  test.each([
    ["completed", {}, /^(?=.*tidy:1)(?=.*tidy:2)(?=.*tidy:3)(?!.*back).* z end$/],
    [
      "failed",
      { pay: failing(second) },
      /^(?=.*tidy:1)(?=.*a:2 .*back:2 .*tidy:2)(?!.*(:3|back:1| z)).* end$/,
    ],
  ])("a live agent that makes only the writes ends %s", async (status, tools, expected) => {
    const { attach, trace } = await ready(plan(), { tools });
    const guard = await attach();
    for (const id of [1, 2, 3]) await guard.call("pay", { name: "a", id });
    await guard.call("pay", { name: "z" });
    expect([(await guard.finish()).status, trace()]).toEqual([status, expect.stringMatching(expected)]);
  });
});
