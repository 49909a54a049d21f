// What a stop, an abort or an agent's finish may not lose or set off.
import { NothingHappenedError, OutcomeUnknownError } from "asplanned";
import { describe, expect, test } from "vitest";
import { perItem, planOf, ready, step } from "../support/toolkit.js";

const throwing = (error) => ({ execute: () => Promise.reject(error) });
const withBoth = (rollback) =>
  planOf([step("lock", "send"), step("work", "broken")], {
    onFailure: [rollback],
    finally: [step("unlock", "send")],
  });
const tools = { broken: throwing(new Error("no")), lost: throwing(new OutcomeUnknownError("lost")) };

async function resolve({ orchestrator, id }, action) {
  const { request } = await orchestrator.show(id);
  return orchestrator.resolve(id, { action, digest: request.digest });
}

describe("the clean-up", () => {
  test.each(["done", "skip"])(
    "of a cancelled plan runs once its call in doubt is resolved: %s",
    async (action) => {
      const set = await ready(withBoth(step("back", "lost")), { tools });
      await set.run();
      await set.orchestrator.cancel(set.id);
      expect(set.trace()).toBe("lock work back");
      expect(await resolve(set, action)).toMatchObject({
        status: "cancelled",
        reason: expect.stringContaining("step work failed"),
      });
      expect(set.trace()).toBe("lock work back unlock");
    },
  );

  test("runs after a no to what the rollback asks", async () => {
    const back = step("back", "pay", { envelope: { n: { from: "steps.work == null ? 9 : 0", max: 1 } } });
    const { run, orchestrator, id, trace } = await ready(withBoth(back), { tools });
    expect((await run()).status).toBe("halted");
    expect(await orchestrator.reject(id, { reason: "not that" })).not.toHaveProperty("request");
    expect(trace()).toBe("lock work unlock");
  });

  test("is not a live agent's to make, or to ask for", async () => {
    const { attach, trace } = await ready(planOf(step("a"), { finally: [step("unlock", "send")] }));
    const guard = await attach();
    await guard.call("pay", { name: "a" });
    expect(await guard.call("send", { name: "unlock" })).toMatchObject({
      status: "invalid",
      message: expect.stringContaining("clean-up"),
    });
    expect([(await guard.finish()).status, trace()]).toEqual(["completed", "a unlock"]);
  });

  test("is made once when two guards finish together", async () => {
    const slow = { execute: () => new Promise((done) => setTimeout(done, 20)) };
    const { attach, trace } = await ready(planOf(step("a"), { finally: [step("unlock", "slow")] }), {
      tools: { slow },
    });
    const guards = [await attach(), await attach()];
    await guards[0].call("pay", { name: "a" });
    const outcomes = await Promise.all(guards.map((guard) => guard.finish()));
    expect(outcomes.map(({ status }) => status)).toContain("completed");
    expect(trace()).toBe("a unlock");
  });
});

test.each([new NothingHappenedError("busy"), new Error("busy")])(
  "an abort between two attempts sets off no rollback: %o",
  async (error) => {
    const stop = new AbortController();
    const execute = () => (stop.signal.aborted ? {} : (stop.abort(), Promise.reject(error)));
    const plan = planOf([step("a"), step("b", "flaky")], { onFailure: [step("back", "send")] });
    const { run, trace } = await ready(plan, { tools: { flaky: { idempotent: true, execute } } });
    await run({ signal: stop.signal });
    expect([(await run()).status, trace()]).toEqual(["completed", "a b b"]);
  },
);

test("finish sends a call that its tool has found not to have happened", async () => {
  let attempts = 0;
  const execute = () => (attempts++ > 0 ? {} : Promise.reject(new OutcomeUnknownError("lost")));
  const pay = { execute, reconcile: () => ({ outcome: "not-done" }) };
  const { run, attach, trace } = await ready(planOf(step("a")), { tools: { pay } });
  await run();
  expect([(await (await attach()).finish()).status, trace()]).toEqual(["completed", "a a"]);
});

test("an element's check runs before an agent's next element, though a conditional write follows it", async () => {
  const steps = [
    perItem("a"),
    perItem("check", "read", { expect: "false" }),
    perItem("b", "send", { when: "item > 5" }),
  ];
  const { attach, trace } = await ready(
    planOf({ id: "g", forEach: "[1, 2]", steps, onFailure: [perItem("back", "edit")] }),
  );
  const guard = await attach();
  await guard.call("pay", { name: "a", id: 1 });
  expect((await guard.call("pay", { name: "a", id: 2 })).status).not.toBe("ok");
  expect(trace()).toBe("a:1 check:1 back:1");
});

test("an agent that finishes halfway through an element gets the rollback of that element alone", async () => {
  const steps = [perItem("lock", "send"), perItem("pay"), perItem("fee", "pay", { when: "item > 5" })];
  const { attach, trace } = await ready(
    planOf({ id: "g", forEach: "[1, 2]", steps, onFailure: [perItem("back", "send")] }),
  );
  const guard = await attach();
  for (const [tool, name, id] of [
    ["send", "lock", 1],
    ["pay", "pay", 1],
    ["send", "lock", 2],
  ])
    await guard.call(tool, { name, id });
  expect([(await guard.finish()).status, trace()]).toEqual(["failed", "lock:1 pay:1 lock:2 back:2"]);
});

test("a clean-up that cannot be built halts, unless the cause is a step that did not run", async () => {
  const envelope = { wasSkipped: { from: "steps.maybe == null" }, n: { from: "steps.list[7]" } };
  const steps = [{ id: "list", tool: "read", args: { gives: [1] } }, step("maybe", "pay", { when: "false" })];
  const { run } = await ready(planOf(steps, { finally: [{ id: "unlock", tool: "send", envelope }] }));
  expect(await run()).toMatchObject({ status: "halted", request: { divergences: [{ step: "unlock" }] } });
});
