// What a job with nobody watching needs: keys, waiting, events and previews.
import { describe, expect, test } from "vitest";
import { approve } from "../support/shop.js";
import { bench, HOUR, perItem, planOf, ready, step } from "../support/toolkit.js";

const JOB = planOf(perItem("a", "pay", { forEach: "params.rows" }), { params: { rows: { type: "array" } } });
const job = (key, rows = [1, 2]) => ({ key, params: { rows } });

describe("a key", () => {
  test("makes a second submission pick up the same plan, whatever became of it", async () => {
    const { orchestrator } = await bench();
    const [{ id }, second] = await Promise.all([1, 2].map(() => orchestrator.submit(JOB, job("june"))));
    expect(second.id).toBe(id);
    await approve(orchestrator, id);
    await orchestrator.run(id);
    expect(await orchestrator.submit(JOB, job("june"))).toMatchObject({ id, status: "completed" });
    expect((await orchestrator.submit(JOB, job("july"))).id).not.toBe(id);
  });

  test("is refused for other work", async () => {
    const { orchestrator } = await bench({ agents: { one: {}, other: {} } });
    await orchestrator.submit(JOB, { ...job("june"), agent: "one" });
    await expect(orchestrator.submit(JOB, { ...job("june", [1, 3]), agent: "one" })).rejects.toThrow(/june/);
    await expect(orchestrator.submit(JOB, { ...job("june"), agent: "other" })).rejects.toThrow(/june/);
  });
});

describe("waitForDecision", () => {
  test.each([
    ["approved", ({ orchestrator }, id) => approve(orchestrator, id)],
    ["rejected", ({ orchestrator }, id) => orchestrator.reject(id, { reason: "no" })],
    ["cancelled", ({ orchestrator }, id) => orchestrator.cancel(id)],
    ["expired", ({ time }) => (time.now += 25 * HOUR)],
  ])("resolves once the plan is %s", async (status, decide) => {
    const set = await bench();
    const { id } = await set.orchestrator.submit(JOB, job());
    const waiting = set.orchestrator.waitForDecision(id);
    expect(await set.orchestrator.waitForDecision(id, { timeoutMs: 5 })).toMatchObject({ status: "pending" });
    await decide(set, id);
    expect(await waiting).toMatchObject({ status });
  });

  test("rejects when its signal aborts, and when the orchestrator closes", async () => {
    const { orchestrator } = await bench();
    const { id } = await orchestrator.submit(JOB, job());
    await expect(
      orchestrator.waitForDecision(id, { signal: AbortSignal.abort(new Error("stop")) }),
    ).rejects.toThrow("stop");
    await Promise.all([
      expect(orchestrator.waitForDecision(id)).rejects.toThrow(/closed/),
      orchestrator.close(),
    ]);
  });
});

test("an aborted run is resumed where it stopped", async () => {
  const stop = new AbortController();
  const { run, trace } = await ready(JOB, { tools: { pay: { execute: () => stop.abort() } } }, job());
  expect([(await run({ signal: stop.signal })).status, trace()]).toEqual([
    expect.not.stringMatching("completed"),
    "a:1",
  ]);
  expect([(await run()).status, trace()]).toEqual(["completed", "a:1 a:2"]);
});

describe("events", () => {
  test("tell the run in order, each intent before its effect", async () => {
    const seen = [];
    const execute = (_, { progress }) => (seen.push("effect"), progress({ progress: 1 }));
    const { orchestrator } = await bench({ tools: { pay: { execute } } });
    const stop = orchestrator.on(({ type }) => seen.push(type));
    const { id } = await orchestrator.submit(JOB, job(undefined, [1]));
    await approve(orchestrator, id);
    await orchestrator.run(id);
    stop();
    await orchestrator.submit(JOB, job());
    expect(seen.join(" ")).toBe(
      "submitted requested signed granted started intent effect progress outcome ended",
    );
  });

  test("a listener can neither break nor change a run", async () => {
    const { orchestrator, run, trace } = await ready(JOB, { logger: { debug() {}, warn() {} } }, job());
    orchestrator.on((event) => {
      if (event.args) event.args.id = 99;
      throw new Error("listener");
    });
    expect([(await run()).status, trace()]).toEqual(["completed", "a:1 a:2"]);
  });
});

describe("dryRun", () => {
  const PLAN = planOf([
    step("list", "read", { args: { gives: [1, 9, 3] } }),
    {
      id: "g",
      forEach: "steps.list",
      when: "item != 3",
      steps: [
        perItem("a", "pay", { where: "item < 5" }),
        perItem("b", "edit", { envelope: { ref: { from: "steps.a" } } }),
      ],
    },
  ]);

  test("makes the reads, shows the writes and what would halt, and changes nothing", async () => {
    const { orchestrator, made, calls } = await bench();
    const before = await orchestrator.submit(PLAN);
    const preview = await orchestrator.dryRun(before.id);
    expect(
      preview.writes.map(({ step, args, later }) => `${step}:${Number(args.id)}${later.join()}`),
    ).toEqual(["a:1", "b:1ref", "a:9", "b:9ref"]);
    expect(preview.divergences).toMatchObject([{ step: "a", element: 1 }]);
    expect([calls.length, made("read").length]).toEqual([1, 1]);
    expect(await orchestrator.show(before.id)).toEqual(before);
  });

  test.each([
    ["escalates", { tools: { read: { escalate: ({ gives }) => gives !== undefined } } }],
    ["needs approval", { policy: [{ id: "ask", tool: "read", effect: "require_approval" }] }],
  ])("does not make a read that %s", async (_, config) => {
    const { orchestrator, calls } = await bench(config);
    await orchestrator.dryRun((await orchestrator.submit(PLAN)).id);
    expect(calls).toEqual([]);
  });
});
