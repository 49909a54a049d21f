import { setImmediate as tick } from "node:timers/promises";
import { NothingHappenedError, OutcomeUnknownError } from "asplanned";
import { describe, expect, test } from "vitest";
import { approve, approved } from "../support/shop.js";
import { bench, failing, kindsOf, perItem, planOf, ready, skip, step } from "../support/toolkit.js";

async function live(steps, config, rest) {
  const set = await ready(planOf(steps, rest), config);
  const guard = await set.attach();
  const status = async (tool, args, options) => (await guard.call(tool, args, options)).status;
  return { ...set, guard, status };
}
const A = { name: "a" };
const open = (calls = 1, rest) => ({
  id: "a",
  tool: "pay",
  envelope: { id: { max: 50 } },
  limits: { calls },
  ...rest,
});

test("a plan that nobody signed allows no call, not even a read", async () => {
  const { orchestrator, trace } = await bench();
  const guard = await orchestrator.attach((await orchestrator.submit(planOf(step("a")))).id);
  for (const tool of ["pay", "read"]) expect(await guard.call(tool, A)).toMatchObject({ status: "halted" });
  expect([(await guard.finish()).status, trace()]).toEqual(["pending", ""]);
});

describe("halts nothing for", () => {
  test("arguments that fail the schema", async () => {
    const { guard, status } = await live(step("a"), {
      tools: { pay: { input: { type: "object", properties: { name: { type: "string" } } } } },
    });
    expect(await guard.call("pay", { name: 7 })).toMatchObject({
      status: "invalid",
      message: expect.stringContaining("name"),
    });
    expect(await status("pay", A)).toBe("ok");
  });

  test("a call that is early, which is told what comes first", async () => {
    const { guard, status } = await live([step("backup", "send"), step("a")]);
    expect(await guard.call("pay", A)).toMatchObject({
      status: "invalid",
      message: expect.stringContaining("backup"),
    });
    expect([await status("send", { name: "backup" }), await status("pay", A)]).toEqual(["ok", "ok"]);
  });

  test("a denied call", async () => {
    const { guard, status } = await live(step("a"), { policy: [{ id: "no", tool: "send", effect: "deny" }] });
    expect(await guard.call("send", {})).toMatchObject({ status: "denied", rule: "no" });
    expect(await status("pay", A)).toBe("ok");
  });

  test("a free read that fails", async () => {
    const { guard, status } = await live(
      step("a"),
      { tools: { read: failing() } },
      { onFailure: [step("back", "send")] },
    );
    expect([await status("read", {}), await status("pay", A)]).toEqual(["failed", "ok"]);
    expect(await guard.finish()).toMatchObject({ status: "completed" });
  });

  test("a write that reported that nothing happened, which is sent again", async () => {
    let tries = 0;
    const { guard, status } = await live(step("a"), {
      tools: { pay: failing(() => tries++ === 0, NothingHappenedError) },
    });
    expect(await status("pay", A)).toBe("ok");
    expect([(await guard.finish()).status, tries]).toEqual(["completed", 2]);
  });
});

test("a resend is not taken for the next step of the same tool", async () => {
  const { status, trace } = await live([open(), open(1, { id: "b" })]);
  expect([
    await status("pay", { id: 1 }),
    await status("pay", { id: 1 }),
    await status("pay", { id: 2 }),
  ]).toEqual(["ok", "invalid", "ok"]);
  expect(trace()).toBe("a:1 b:2");
});

describe("pending reads", () => {
  const READS = [
    step("r", "read", { args: { gives: { id: 7 } } }),
    { id: "s", tool: "read", envelope: { gives: { from: "steps.r.id + 1" } } },
    { id: "a", tool: "pay", envelope: { id: { from: "steps.s" } } },
  ];
  test.each([
    [8, "ok", "r s a:8"],
    [7, "halted", "r s"],
  ])("are run for a call with %i, which is %s", async (id, expected, made) => {
    const { status, trace } = await live(READS);
    expect([await status("pay", { id }), trace()]).toEqual([expected, made]);
  });

  test("include one that ends the element before", async () => {
    const { status, trace } = await live({
      id: "g",
      forEach: "[1, 2]",
      concurrency: 1,
      steps: [perItem("a"), perItem("r", "read")],
    });
    for (const id of [1, 2]) await status("pay", { ...A, id });
    expect(trace()).toBe("a:1 r:1 a:2");
  });

  test("are not run twice when the agent makes them itself", async () => {
    const { status, trace } = await live(READS);
    await Promise.all([status("read", READS[0].args), status("pay", { id: 8 }, { waitForSiblings: true })]);
    expect(trace()).toBe("r s a:8");
  });

  test.each([
    ["a false expect", {}, "halted"],
    ["an error", { read: failing() }, "failed"],
  ])("stop the call after %s", async (_, tools, expected) => {
    const { status, made } = await live([step("r", "read", { expect: "!result.ok" }), step("a")], { tools });
    expect([await status("pay", A), made("pay")]).toEqual([expected, []]);
  });
});

describe("after a halt", () => {
  test("nothing runs until a person answers, and then the call is good once, on any guard", async () => {
    const { status, attach, orchestrator, id, trace } = await live(open());
    expect(await status("pay", { id: 99 })).toBe("halted");
    expect([await status("pay", { id: 1 }), await status("read", {})]).toEqual(["halted", "halted"]);
    await approve(orchestrator, id);
    expect(trace()).toBe("");
    expect(await (await attach()).call("pay", { id: 99 })).toMatchObject({ status: "ok" });
    expect([await status("pay", { id: 99 }), await status("pay", { id: 98 })]).toEqual(["invalid", "halted"]);
    expect(trace()).toBe("a:99");
  });

  test("an admitted call stands in for the planned one, and not beside it", async () => {
    const { status, guard, orchestrator, id } = await live({
      id: "a",
      tool: "pay",
      args: { id: 1, n: 40 },
      envelope: { n: { max: 50 } },
    });
    await status("pay", { id: 1, n: 99 });
    await approve(orchestrator, id);
    expect(await status("pay", { id: 1, n: 99 })).toBe("ok");
    expect(await guard.status()).toMatchObject({ remaining: [] });
    expect(await status("pay", { id: 1, n: 40 })).toBe("halted");
  });

  test("an admitted call does not wake a step that is skipped", async () => {
    const { status, orchestrator, id } = await live(open(3, { when: "false" }));
    await status("pay", { id: 1 });
    await approve(orchestrator, id);
    expect([await status("pay", { id: 1 }), await status("pay", { id: 2 })]).toEqual(["ok", "halted"]);
  });

  test("an admitted call still waits for what comes first", async () => {
    const { status, orchestrator, id } = await live([step("backup", "send"), open()]);
    expect(await status("pay", { id: 99 })).toBe("halted");
    await approve(orchestrator, id);
    expect(await status("pay", { id: 99 })).toBe("invalid");
  });

  test("a call over the limit is admitted as an extra", async () => {
    const { status, guard, orchestrator, id } = await live(open());
    await status("pay", { id: 1 });
    expect(kindsOf(await guard.call("pay", { id: 2 }))).toEqual(["limit"]);
    await approve(orchestrator, id);
    expect([await status("pay", { id: 2 }), await status("pay", { id: 3 })]).toEqual(["ok", "halted"]);
  });

  test("an admitted call that the agent never makes is not made for it", async () => {
    const { status, guard, orchestrator, id, trace } = await live([]);
    await status("pay", A);
    await approve(orchestrator, id);
    expect([(await guard.finish()).status, trace()]).toEqual(["completed", ""]);
  });

  test("a skipped call is denied with the reason, and asks nobody again", async () => {
    const { status, guard, orchestrator, id } = await live(step("a"));
    await status("send", A);
    await skip(orchestrator, id);
    expect(await guard.call("send", A)).toMatchObject({
      status: "denied",
      message: expect.stringContaining("not this one"),
    });
    expect(await status("pay", A)).toBe("ok");
  });

  test("skipping a wrong call leaves the planned one due", async () => {
    const { status, orchestrator, id } = await live(perItem("a", "pay", { forEach: "[1, 2]" }));
    await status("pay", { ...A, id: 3 });
    await skip(orchestrator, id);
    expect([await status("pay", { ...A, id: 1 }), await status("pay", { ...A, id: 2 })]).toEqual([
      "ok",
      "ok",
    ]);
  });

  test("a rejection's reason reaches the agent", async () => {
    const { status, guard, orchestrator, id } = await live(step("a"));
    await status("send", A);
    await orchestrator.reject(id, { reason: "wrong customer" });
    expect(await guard.call("pay", A)).toMatchObject({
      status: "denied",
      message: expect.stringContaining("wrong customer"),
    });
  });

  test("an unknown tool can only be skipped or rejected", async () => {
    const { guard, status, orchestrator, id } = await live(step("a"));
    const halted = await guard.call("missing", {});
    expect(kindsOf(halted)).toEqual(["tool"]);
    expect(halted.message).not.toMatch(new RegExp(`asplanned|${halted.request.digest}`));
    await skip(orchestrator, id);
    expect([await status("missing", {}), await status("pay", A)]).toEqual(["denied", "ok"]);
  });

  test.each([Error, OutcomeUnknownError])("a write that threw %o is not sent again", async (Kind) => {
    const { status, guard, trace } = await live(open(5), { tools: { pay: failing(undefined, Kind) } });
    expect(await status("pay", { id: 1 })).toBe(Kind === Error ? "failed" : "halted");
    expect(await status("pay", { id: 1 })).not.toBe("ok");
    expect((await guard.finish()).status).not.toBe("completed");
    expect(trace()).toBe("a:1");
  });
});

describe("calls at the same time", () => {
  const slow = { tools: { pay: { execute: ({ id }) => tick(id) } } };
  test("on several guards share the limits", async () => {
    const { attach, made } = await live(open(3), slow);
    const guards = await Promise.all([1, 2, 3, 4].map(attach));
    await Promise.all(
      guards.flatMap((guard, index) => [0, 10].map((more) => guard.call("pay", { id: index + more }))),
    );
    expect(made("pay")).toHaveLength(3);
  });

  test("that are identical run once, and each gets the result", async () => {
    const { guard, trace } = await live(open(3), slow);
    const results = await Promise.all([1, 1].map((id) => guard.call("pay", { id })));
    expect([results, trace()]).toMatchObject([
      [
        { status: "ok", result: 1 },
        { status: "invalid", result: 1 },
      ],
      "a:1",
    ]);
  });

  test("off the plan make one request", async () => {
    const { guard, orchestrator, id, trace } = await live(open());
    const calls = () => Promise.all([98, 99].map((id) => guard.call("pay", { id })));
    expect(kindsOf((await calls())[1])).toHaveLength(2);
    await approve(orchestrator, id);
    await calls();
    expect(trace()).toBe("a:98 a:99");
  });

  test("do not overtake a step in flight", async () => {
    const { status } = await live([open(), step("z", "send")], slow);
    expect(await Promise.all([status("pay", { id: 1 }), status("send", { name: "z" })])).toEqual([
      "ok",
      "invalid",
    ]);
  });

  test("as the executor's are made once", async () => {
    const { status, run, trace } = await live([step("a"), step("b")], slow);
    await Promise.allSettled([
      status("pay", A),
      run(),
      status("pay", { name: "b" }, { waitForSiblings: true }),
    ]);
    expect(trace()).toBe("a b");
  });
});

describe("finish", () => {
  test.each([
    ["a required write", step("a"), "failed"],
    ["a permission", step("a", "pay", { required: false }), "completed"],
    ["a read, which it runs", step("a", "read"), "completed"],
    [
      "a list that is empty",
      [step("r", "read", { args: { gives: [] } }), perItem("a", "pay", { forEach: "steps.r" })],
      "completed",
    ],
    ["a step that a read skips", [step("r", "read"), step("a", "pay", { when: "!steps.r.ok" })], "completed"],
  ])("with %s left", async (_, steps, expected) => {
    const { guard, made } = await live(steps);
    expect([(await guard.finish()).status, made("pay")]).toEqual([expected, []]);
  });

  test("is the only thing that ends the run, and nothing runs after it", async () => {
    const { guard, status, attach } = await live(open(2));
    await status("pay", { id: 1 });
    expect(await guard.status()).toMatchObject({ status: "running" });
    expect(await guard.finish()).toMatchObject({ status: "completed" });
    expect(await status("pay", { id: 2 })).toBe("denied");
    expect(await (await attach()).call("pay", { id: 2 })).toMatchObject({ status: "denied" });
  });
});

test("an agent's successive plans for one task share one budget", async () => {
  const { guard, status, orchestrator, id } = await live([], { budget: { maxCalls: 3 } });
  await Promise.all([1, 2].map(() => status("read", {})));
  await guard.finish();
  const next = await orchestrator.attach(await approved(orchestrator, planOf([]), { follows: id }));
  expect(await next.call("read", {})).toMatchObject({ status: "ok" });
  expect(kindsOf(await next.call("read", {}))).toEqual(["budget"]);
});
