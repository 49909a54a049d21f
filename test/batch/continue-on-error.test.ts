import { setImmediate as tick } from "node:timers/promises";
import { NothingHappenedError, OutcomeUnknownError } from "asplanned";
import { expect, test } from "vitest";
import { Desk } from "../cli/desk.js";
import { failing, perItem, planOf, ready, step } from "../support/toolkit.js";

const PAST = { continueOnError: true };
const rows = (count, rest = {}) =>
  perItem("a", "pay", {
    forEach: JSON.stringify(Array.from({ length: count }, (_, index) => index + 1)),
    limits: { calls: count },
    ...rest,
  });
const refusal = () => new NothingHappenedError("the account is closed", { retry: false });
const refusing = (when, then = (_args): unknown => undefined) => ({
  pay: {
    async execute(args) {
      if (when(args.id)) throw refusal();
      await then(args);
    },
  },
});
const losing = (...ids) => failing(({ id }) => ids.includes(id), OutcomeUnknownError);

test("a refused row is sent once, and a resume without the option goes on past the next", async () => {
  const stopping = new AbortController();
  const tools = refusing(
    (id) => id === 1 || id === 3,
    () => stopping.abort(),
  );
  const { run, trace } = await ready(planOf([rows(4), step("after")]), { tools });
  expect((await run({ ...PAST, signal: stopping.signal })).status).toBe("approved");
  const outcome = await run();
  expect(trace()).toBe("a:1 a:2 a:3 a:4");
  expect(outcome).toMatchObject({
    status: "failed",
    standing: "over",
    reason: "step a failed: the account is closed; and 1 more",
    failures: [1, 3].map((row) => ({ row, account: "refused" })),
    remaining: ["a", "after"],
  });
});

test("false turns it off again, and without it a refused row is left for the next run", async () => {
  const { run, trace } = await ready(planOf(rows(3)), {
    tools: refusing((id) => id < 3),
    maxFailuresInARow: 1,
  });
  await run(PAST);
  await run({ continueOnError: false });
  await run();
  expect(trace()).toBe("a:1 a:2 a:2");
});

test("ten failures in a row stop the batch, and the next run goes on behind them", async () => {
  const { run, calls } = await ready(planOf(rows(30)), { tools: refusing((id) => id > 2 && id < 16) });
  expect(await run(PAST)).toMatchObject({
    standing: "resumable",
    reason: "step a failed 10 times in a row, so the batch was stopped: the account is closed",
  });
  expect(calls).toHaveLength(12);
  expect([(await run()).calls.irreversible, calls.length]).toEqual([17, 30]);
});

test("scattered refusals that come back first are no run of failures", async () => {
  const tools = refusing(
    (id) => id % 2 === 0,
    () => tick(),
  );
  const { run } = await ready(planOf(rows(80, { concurrency: 40 })), { tools });
  expect(await run(PAST)).toMatchObject({ standing: "over", calls: { irreversible: 40 } });
});

test("a row whose service could not be reached is tried again by the next run", async () => {
  let isDown = true;
  const execute = ({ id }) => {
    const cause = Object.assign(new Error("ECONNREFUSED"), { syscall: "connect" });
    if (id === 1 && isDown) throw new NothingHappenedError("not sent", { cause });
  };
  const { run } = await ready(planOf(rows(2)), { tools: { pay: { execute } } });
  expect(await run(PAST)).toMatchObject({ standing: "resumable", calls: { irreversible: 1 } });
  isDown = false;
  expect((await run()).status).toBe("completed");
});

test("lost replies hold up no other row, and the last answer ends the plan", async () => {
  const { run, trace, orchestrator, id } = await ready(planOf(rows(5)), { tools: { pay: losing(1, 2, 4) } });
  const { status, request } = await run(PAST);
  expect([status, trace()]).toEqual(["halted", "a:1 a:2 a:3 a:4 a:5"]);
  const resolve = (digest, row) => orchestrator.resolve(id, { digest, action: "done", row });
  await expect(resolve(request.digest, [1, 3])).rejects.toThrow(
    "Row 3 is not in the request, which holds row 1, 2 and 4",
  );
  await expect(resolve(request.digest, [])).rejects.toThrow("is empty");
  const left = (await resolve(request.digest, [1, 4])).request;
  expect(left.divergences.map(({ element }) => element)).toEqual([1]);
  expect((await resolve(left.digest, 2)).status).toBe("completed");
  expect([(await run()).status, trace()]).toEqual(["completed", "a:1 a:2 a:3 a:4 a:5"]);
});

test("no later step runs while a row is in doubt", async () => {
  const { run, trace, orchestrator, id } = await ready(planOf([rows(2), step("after")]), {
    tools: { pay: losing(1) },
  });
  const { digest } = (await run(PAST)).request;
  expect([(await orchestrator.resolve(id, { digest, action: "done" })).status, trace()]).toEqual([
    "approved",
    "a:1 a:2",
  ]);
  expect([(await run()).status, trace()]).toEqual(["completed", "a:1 a:2 after"]);
});

test("a tool that can look a call up settles a lost reply within the run", async () => {
  const pay = { ...losing(1), reconcile: () => ({ outcome: "done" }) };
  const { run, trace } = await ready(planOf([rows(2), step("after")]), { tools: { pay } });
  expect([(await run(PAST)).status, trace()]).toEqual(["completed", "a:1 a:2 after"]);
});

test("but its word that a call is not there yet sends nothing again in that run", async () => {
  const pay = { ...losing(1), reconcile: () => ({ outcome: "not-done" }) };
  const { run, trace } = await ready(planOf(rows(2)), { tools: { pay } });
  expect([(await run(PAST)).status, trace()]).toEqual(["halted", "a:1 a:2"]);
});

test("a lost reply still stops a group whose clean-up waits for it", async () => {
  const group = { id: "g", forEach: "[1, 2]", steps: [perItem("a")], finally: [perItem("z", "send")] };
  const { run, trace } = await ready(planOf(group), { tools: { pay: losing(1) } });
  expect([(await run(PAST)).status, trace()]).toEqual(["halted", "a:1"]);
});

test("the command advises on one row of many, and stays short", async () => {
  const desk = new Desk(
    {},
    "tools[1].execute = () => { throw Object.assign(new Error('gone'), { status: 502 }); };",
  );
  const people = Array.from({ length: 10 }, (_, index) => ({ name: `p${index}`, owed: 1 }));
  const id = await desk.approved();
  const { stdout } = await desk.run(["run", id, "--continue-on-error"], {
    env: { PEOPLE: JSON.stringify(people) },
  });
  expect(stdout).toContain("Left out: 5 more calls");
  expect(stdout).toContain("row 10, step payout, pay: gone");
  expect(stdout.match(/--done.{0,8}/g)).toEqual(["--done --row 1"]);
  const { digest } = (await desk.json(["show", id])).json.request;
  const unclear = await desk.run(["resolve", id, "--skip", "--row", "2,500", "--digest", digest]);
  expect([unclear.code, unclear.stderr]).toEqual([2, expect.stringContaining("one number or several")]);
  const { json } = await desk.json([
    "resolve",
    id,
    "--skip",
    "--row",
    "1,2",
    "--row",
    "9",
    "--digest",
    digest,
  ]);
  expect(json.request.divergences.map(({ element }) => element + 1)).toEqual([3, 4, 5, 6, 7, 8, 10]);
});

test("a finished job that is started again with its key exits 0, and sends nothing", async () => {
  const desk = new Desk();
  const job = ["run", "--file", "plan.yaml", "--key", "march"];
  const { id, digest } = (await desk.json(job)).json;
  await desk.run(["approve", id, "--digest", digest]);
  await desk.run(job);
  expect(await desk.json(job)).toMatchObject({ code: 0, json: { id, status: "completed" } });
  expect(desk.effects).toEqual(["pay a", "pay b"]);
});
