import { tool as langChainTool } from "@langchain/core/tools";
import { fromLangChain, NothingHappenedError } from "asplanned";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { throttleOf } from "../../dist/tools/http/statuses.js";
import { approved, open, scratch } from "../support/shop.js";
import { HOUR, perItem, planOf, ready, step } from "../support/toolkit.js";
import { serve, strings } from "../tools/support.js";

const sdkError = (fields) => Object.assign(new Error("slow down"), fields);
const throttle = (retryAfterMs) => new NothingHappenedError("slow down", { retryAfterMs });
/** A handler that throws for its first calls. */
const after = (times, error) => () => {
  if (times-- > 0) throw error;
  return { ok: true };
};
const waiting = (orchestrator) =>
  new Promise((resolve) => orchestrator.on((event) => event.type === "waiting" && resolve(event)));

const NOW = "Wed, 01 Jan 2031 00:00:00 GMT";
test.each([
  [429, { "Retry-After": "7" }, { afterMs: 7000 }],
  [429, new Headers({ "retry-after": "Wed, 01 Jan 2031 00:01:00 GMT", date: NOW }), { afterMs: 60_000 }],
  [429, { "retry-after": "soon" }, { afterMs: undefined }],
  [429, undefined, { afterMs: undefined }],
  [
    403,
    { "x-ratelimit-remaining": "0", "x-ratelimit-reset": String(Date.parse(NOW) / 1000 + 90), date: NOW },
    { afterMs: 90_000 },
  ],
  [403, { "retry-after": "60" }, { afterMs: 60_000 }],
  [503, { "retry-after": "2" }, { afterMs: 2000 }],
  [403, { "x-ratelimit-remaining": "41", "x-ratelimit-reset": "9" }, undefined],
  [422, { "x-ratelimit-remaining": "0", "retry-after": "9" }, undefined],
])("%s with %o asks for %o", (status, headers, expected) => {
  expect(throttleOf(status, headers)).toEqual(expected);
});

test.each([
  ["retryAfterMs", throttle(1)],
  ["status", sdkError({ status: 429, headers: new Headers({ "retry-after": "0.001" }) })],
  ["statusCode", sdkError({ statusCode: 429, headers: { "retry-after": "0.001" } })],
  ["a response", sdkError({ response: { status: 429, headers: { "retry-after": "0.001" } } })],
])("a write that is throttled by %s outlasts its retries and its budget, under one key", async (_, error) => {
  const plan = planOf(step("a"), { budget: { maxCalls: 1 } });
  const { run, calls } = await ready(plan, { tools: { pay: { execute: after(5, error), statuses: {} } } });
  expect(await run()).toMatchObject({ status: "completed", spend: { calls: 1 }, calls: { irreversible: 1 } });
  expect([calls.length, new Set(calls.map(({ key }) => key)).size]).toEqual([6, 1]);
});

test.each([429, 422])(
  "a handler's %i may follow a write, so it is not sent again unasked",
  async (status) => {
    const { run, calls } = await ready(planOf(step("a")), {
      tools: { pay: { execute: after(1, sdkError({ status })) } },
    });
    const { request, failures } = await run();
    expect([request.type, failures[0].account, calls.length]).toEqual(["outcome", "failed", 1]);
  },
);

test("a LangChain tool that names no time is backed off from", async () => {
  const execute = vi.fn(after(1, sdkError({ status: 429 })));
  const tools = [
    fromLangChain(langChainTool(execute, { name: "pay", schema: z.object({}) }), { statuses: {} }),
  ];
  const orchestrator = await open({ tools });
  const outcome = await orchestrator.run(await approved(orchestrator, planOf({ id: "a", tool: "pay" })));
  expect([outcome.status, execute.mock.calls.length]).toEqual(["completed", 2]);
});

test("a live agent's call, a read before the plan and an undo wait too", async () => {
  const undo = vi.fn(after(3, throttle(1)));
  const tools = { read: { execute: after(3, throttle(1)) }, edit: { execute: after(3, throttle(1)), undo } };
  const { orchestrator, id, attach } = await ready(planOf(step("a", "edit")), { tools });
  const investigation = await orchestrator.investigate();
  expect([(await investigation.call("read")).status, investigation.spend.calls]).toEqual(["ok", 1]);
  const guard = await attach();
  expect((await guard.call("edit", { name: "a" })).status).toBe("ok");
  await guard.close();
  expect([(await orchestrator.undo(id)).status, undo.mock.calls.length]).toEqual(["undone", 4]);
});

describe("while one call is throttled", () => {
  const plan = planOf(perItem("a", "pay", { forEach: "[1, 2, 3, 4]", concurrency: 2 }));
  /** Row 1 is told to wait ten minutes, and row 2 goes through. */
  async function paused(config = {}) {
    let isThrottled = true;
    const execute = ({ id }) => {
      if (id === 1 && isThrottled) throw throttle(600_000);
    };
    const set = await ready(plan, { tools: { pay: { execute } }, ...config });
    const stopping = new AbortController();
    let waiters = 0;
    set.orchestrator.on(({ type }) => type === "waiting" && waiters++);
    const running = set.run({ signal: stopping.signal });
    await vi.waitUntil(() => waiters === 2, 30_000);
    return { ...set, running, stopping, relent: () => (isThrottled = false) };
  }

  test("no other is sent, and an abort leaves no failure", async () => {
    const { running, stopping, trace, orchestrator, id } = await paused();
    stopping.abort();
    const outcome = await running;
    expect([outcome.status, outcome.failures, trace()]).toEqual(["approved", undefined, "a:1 a:2"]);
    const statuses = (await orchestrator.results(id)).map(({ status }) => status);
    expect(statuses).toEqual(["not-sent", "made", "not-sent", "not-sent"]);
  });

  test("a cancel ends the wait", async () => {
    const { running, orchestrator, id, trace } = await paused();
    await orchestrator.cancel(id);
    expect([(await running).status, trace()]).toEqual(["cancelled", "a:1 a:2"]);
  });

  test("so does the end of the approval", async () => {
    const { running, time, trace } = await paused();
    time.now += 25 * HOUR;
    expect([(await running).status, trace()]).toEqual(["expired", "a:1 a:2"]);
  });
});

test("a call that waits for its rate is not sent once the plan is cancelled", async () => {
  const plan = planOf(perItem("a", "pay", { forEach: "[1, 2, 3]", concurrency: 3 }));
  const { run, orchestrator, id, trace } = await ready(plan, { tools: { pay: { rate: "1/h" } } });
  const [isWaiting, running] = [waiting(orchestrator), run()];
  await isWaiting;
  await orchestrator.cancel(id);
  expect([(await running).spend.calls, trace()]).toEqual([1, "a:1"]);
});

test("a rate spaces the calls in their order, and is not pinned", async () => {
  const store = `${scratch()}/store.db`;
  const plan = planOf(perItem("a", "pay", { forEach: "[1, 2, 3, 4, 5]", concurrency: 5 }));
  const { id, tools, trace } = await ready(plan, { store, clock: undefined });
  const times = [];
  const paced = tools.map((tool) => ({
    ...tool,
    rate: "50/s",
    execute: (...given) => times.push(performance.now()) && tool.execute(...given),
  }));
  const orchestrator = await open({ store, tools: paced });
  expect([(await orchestrator.run(id)).status, trace()]).toEqual(["completed", "a:1 a:2 a:3 a:4 a:5"]);
  // A lower bound, which a slow machine cannot break.
  expect(times[4] - times[1]).toBeGreaterThanOrEqual(40);
  const calls = (await orchestrator.log(id)).entries.filter(({ type }) => type === "call");
  expect(calls.map(({ attempts }) => attempts)).toEqual([1, 1, 1, 1, 1]);
});

test("a wait beyond the limit stops the batch at once, and loses no row", async () => {
  const plan = planOf(perItem("a", "pay", { forEach: "[1, 2]" }));
  const { run, trace } = await ready(plan, { tools: { pay: { execute: after(1, throttle(HOUR)) } } });
  expect(await run({ continueOnError: true })).toMatchObject({
    standing: "resumable",
    reason: expect.stringContaining("asks for a wait of 60 min; the call may wait 15 min"),
  });
  expect([(await run()).status, trace()]).toEqual(["completed", "a:1 a:1 a:2"]);
});

test("a faulty rate or status is named", async () => {
  const tool = { name: "pay", input: {}, execute() {} };
  await expect(open({ tools: [{ ...tool, rate: "fast" }] })).rejects.toThrow(/rate: .*such as 10\/s/);
  await expect(open({ tools: [{ ...tool, statuses: { refused: [200] } }] })).rejects.toThrow(
    /statuses.refused/,
  );
});

describe.each(["an HTTP tool", "an SDK's error"])("a write's status, from %s", (source) => {
  async function meets(status, facts = {}, headers = {}) {
    const { url, requests } = await serve((_, response) => void response.writeHead(status, headers).end());
    const execute = async () => {
      const reply = await fetch(url, { method: "POST" });
      throw sdkError({ statusCode: reply.status, headers: reply.headers });
    };
    const handler = source === "an HTTP tool" ? { http: { method: "POST", url } } : { execute, statuses: {} };
    const orchestrator = await open({ tools: [{ name: "pay", input: strings(), ...handler, ...facts }] });
    const { failures } = await orchestrator.run(
      await approved(orchestrator, planOf({ id: "a", tool: "pay" })),
    );
    return [failures[0].account, requests.length];
  }

  test.each([
    [[400, 401, 403, 404, 422], "refused"],
    [[402, 409], "failed"],
    [[302, 500, 502, 503, 504], "in-doubt"],
  ])("%j is %s, and is sent once", async (statuses, account) => {
    for (const status of statuses) expect(await meets(status)).toEqual([account, 1]);
  });

  test("an operator changes either list", async () => {
    expect(await meets(409, { statuses: { refused: [409] } })).toEqual(["refused", 1]);
    expect(await meets(503, { statuses: { refused: [503] } })).toEqual(["refused", 3]);
    expect(await meets(500, { statuses: { unknown: [502] } })).toEqual(["failed", 1]);
    expect(await meets(429, { statuses: { unknown: [429] } })).toEqual(["in-doubt", 1]);
    expect(await meets(429, { statuses: { refused: [] } })).toEqual(["failed", 1]);
  });

  test("Retry-After does not make a 503 safe to send again", async () => {
    expect(await meets(503, {}, { "retry-after": "0.001" })).toEqual(["in-doubt", 1]);
  });
});

test("a status inside a wrapped error says nothing about the tool's earlier work", async () => {
  const error = new Error("the receipt was not sent", { cause: sdkError({ status: 429 }) });
  const { run, calls } = await ready(planOf(step("a")), { tools: { pay: { execute: after(1, error) } } });
  expect([(await run()).failures[0].account, calls.length]).toEqual(["failed", 1]);
});
