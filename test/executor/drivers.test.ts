// Where the executor and a live agent must agree. test/laws/handover.test.ts generates many more cases.
import { NothingHappenedError, OutcomeUnknownError } from "asplanned";
import { describe, expect, test } from "vitest";
import { approve } from "../support/shop.js";
import { failing, kindsOf, perItem, planOf, ready, step } from "../support/toolkit.js";

const group = (steps, rest) => ({ id: "g", forEach: "[1, 2]", steps, ...rest });

describe("a call that an amendment replaced", () => {
  async function replaced(document, args) {
    const set = await ready(document);
    const guard = await set.attach();
    expect(await guard.call("pay", args)).toMatchObject({ status: "halted" });
    await approve(set.orchestrator, set.id);
    return { ...set, guard };
  }
  const single = (calls) =>
    planOf({ id: "a", tool: "pay", args: { n: 40 }, envelope: { n: { min: 20 } }, limits: { calls } });

  test("is not sent by the executor, which sends the admitted one", async () => {
    const { run, made } = await replaced(single(1), { n: 5 });
    expect([(await run()).status, made("pay")]).toEqual(["completed", [{ n: 5 }]]);
  });

  test("is not sent for a row either", async () => {
    const row = {
      id: "a",
      tool: "pay",
      forEach: "['x', 'y']",
      limits: { calls: 2 },
      args: { n: 40 },
      envelope: { to: { from: "item" } },
    };
    const { run, made, guard } = await replaced(planOf(row), { to: "y", n: 5 });
    expect(guard.fits("pay", { to: "y", n: 40 })).toBe(false);
    await run();
    expect(made("pay")).toEqual([
      { to: "x", n: 40 },
      { to: "y", n: 5 },
    ]);
  });

  test("needs a person again if the agent wants it after all", async () => {
    const { guard, made } = await replaced(single(1), { n: 5 });
    expect([kindsOf(await guard.call("pay", { n: 40 })), made("pay")]).toEqual([["limit"], []]);
  });

  test("leaves the step's other calls, and room for the admitted one", async () => {
    const { guard } = await replaced(single(2), { n: 5 });
    const statuses = [];
    for (const n of [30, 5, 31]) statuses.push((await guard.call("pay", { n })).status);
    expect(statuses).toEqual(["ok", "ok", "halted"]);
  });
});

test("an admitted call whose late value is out of bounds halts again, within a group too", async () => {
  const envelope = { k: { from: "item", max: 1 }, n: { from: "steps.e", max: 5 } };
  const steps = [perItem("e", "edit"), perItem("a", "pay", { envelope })];
  const edit = { execute: ({ id }) => id * 4 };
  const { run, trace, orchestrator, id } = await ready(planOf(group(steps)), { tools: { edit } });
  await run();
  await approve(orchestrator, id);
  expect([kindsOf(await run()), trace()]).toEqual([["arguments"], "e:1 a:1 e:2"]);
  await approve(orchestrator, id);
  expect([(await run()).status, trace()]).toEqual(["completed", "e:1 a:1 e:2 a:2"]);
});

describe("a live agent has its answer only after", () => {
  test("the rollback of a write in which nothing happened", async () => {
    const document = planOf(group([perItem("a"), perItem("b", "send")], { onFailure: [perItem("back")] }));
    const { attach, made } = await ready(document, {
      tools: { send: failing(undefined, NothingHappenedError) },
    });
    const guard = await attach();
    await guard.call("pay", { name: "a", id: 1 });
    expect(await guard.call("send", { name: "b", id: 1 })).toMatchObject({ status: "failed" });
    expect(made("pay").map(({ name }) => name)).toEqual(["a", "back"]);
  });

  test("its element's clean-up", async () => {
    const { attach, trace } = await ready(
      planOf(group([perItem("a")], { finally: [perItem("tidy", "send")] })),
    );
    await (await attach()).call("pay", { name: "a", id: 1 });
    expect(trace()).toBe("a:1 tidy:1");
  });

  test("the clean-up of a cancel that came during its call", async () => {
    const pay = { execute: async () => void (await set.orchestrator.cancel(set.id)) };
    const set = await ready(planOf([step("a"), step("z")], { finally: [step("tidy", "send")] }), {
      tools: { pay },
    });
    expect(await (await set.attach()).call("pay", { name: "a" })).toMatchObject({ status: "ok" });
    expect(set.trace()).toBe("a tidy");
  });
});

test("an optional call in which nothing happened sets off no rollback", async () => {
  const document = planOf([step("extra", "send", { required: false }), step("a")], {
    onFailure: [step("back")],
  });
  const { attach, made } = await ready(document, {
    tools: { send: failing(undefined, NothingHappenedError) },
  });
  const guard = await attach();
  expect(await guard.call("send", { name: "extra" })).toMatchObject({ status: "failed" });
  await guard.call("pay", { name: "a" });
  expect([(await guard.finish()).status, made("pay")]).toEqual(["completed", [{ name: "a" }]]);
});

test("the executor finishes the element that an agent began before it begins another", async () => {
  const { attach, run, trace } = await ready(
    planOf(group([perItem("a"), perItem("b", "send")], { concurrency: 1 })),
  );
  const guard = await attach();
  await guard.call("pay", { name: "a", id: 2 });
  await guard.close();
  expect([(await run()).status, trace()]).toEqual(["completed", "a:2 b:2 a:1 b:1"]);
});

test("an agent may send again an idempotent call that the executor gave up on", async () => {
  let left = 3;
  const pay = { ...failing(() => left-- > 0, OutcomeUnknownError), idempotent: true };
  const { attach, run, calls } = await ready(planOf(step("a")), { tools: { pay } });
  expect(kindsOf(await run())).toEqual(["unknown"]);
  expect(await (await attach()).call("pay", { name: "a" })).toMatchObject({ status: "ok" });
  expect(new Set(calls.map(({ key }) => key)).size).toBe(1);
});

test("a denied clean-up waits for a person, whoever drives", async () => {
  const policy = [{ id: "no", tool: "send", effect: "deny", when: "args.id == 1" }];
  const steps = [
    step("r", "read", { args: { gives: [1] } }),
    group([perItem("a")], { forEach: "steps.r", finally: [perItem("tidy", "send")] }),
  ];
  const { attach, run } = await ready(planOf(steps), { policy });
  const guard = await attach();
  await guard.call("pay", { name: "a", id: 1 });
  expect([(await guard.finish()).status, (await run()).status]).toEqual(["denied", "denied"]);
});
