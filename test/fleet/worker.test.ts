import { InputError } from "asplanned";
import { describe, expect, test } from "vitest";
import { sql } from "../support/postgres.js";
import { approve, open } from "../support/shop.js";
import { hasPostgres, postgres } from "../support/stores.js";
import { calls, eventually, team } from "./team.js";

/** Pays what the quote says, which is more than the plan allows. */
const overpaying = {
  goal: "Pay the quote",
  steps: [
    { id: "quote", tool: "quote", args: { ref: "q", amount: 90 } },
    {
      id: "pay",
      tool: "pay",
      args: { ref: "big" },
      envelope: { amount: { from: "steps.quote.amount", min: 0, max: 50 } },
    },
  ],
};

test("a worker needs Postgres", async () => {
  await expect((await open({})).work()).rejects.toThrow(/postgres:\/\//);
});

describe.runIf(hasPostgres)("a worker", () => {
  const start = async (settings?) => team(await postgres.fresh(), settings);

  test("runs a queued plan once it is approved, and no other", async () => {
    const { desk, startWorker, reaches, made, jobs, isIdle } = await start();
    const outcomes = [];
    await startWorker({}, { onOutcome: ({ id, status }) => outcomes.push([id, status]) });
    const [queued, other] = [await desk.submit(calls("pay a")), await desk.submit(calls("pay b"))];
    expect((await desk.enqueue(queued.id)).status).toBe("pending");
    await approve(desk, other.id);
    expect(await jobs()).toEqual([]);

    await approve(desk, queued.id);
    await reaches(queued.id, "completed");
    await isIdle();
    expect(made()).toEqual(["pay a"]);
    expect(outcomes).toEqual([[queued.id, "completed"]]);
  });

  test("an approval and its job are stored together or not at all", async () => {
    const store = await postgres.fresh();
    const { desk, jobs } = await team(store);
    const { id } = await desk.submit(calls("pay a"));
    await desk.enqueue(id);
    await sql(store, "ALTER TABLE graphile_worker._private_jobs ADD CONSTRAINT broken CHECK (false)");
    await expect(approve(desk, id)).rejects.toThrow(/broken/);
    expect((await desk.show(id)).status).toBe("pending");

    await sql(store, "ALTER TABLE graphile_worker._private_jobs DROP CONSTRAINT broken");
    await approve(desk, id);
    expect(await jobs()).toHaveLength(1);
  });

  test("runs no more plans at once than its concurrency", async () => {
    const { queue, startWorker, hold, made, jobs, isIdle } = await start();
    const release = hold("a");
    for (let plan = 0; plan < 5; plan++) await queue(calls("pay a"));
    const { orchestrator } = await startWorker({}, { concurrency: 2 });
    await eventually(() => expect(made()).toHaveLength(2));
    expect((await jobs()).filter((job) => job.locked_by)).toHaveLength(2);
    release();
    await isIdle();
    expect(made()).toHaveLength(5);
    for (const concurrency of [0, 1.5, 1001])
      await expect(orchestrator.work({ concurrency })).rejects.toThrow(InputError);
  });

  test("a plan that is queued many times, for several workers, runs once", async () => {
    const { desk, queue, startWorker, made, isIdle } = await start();
    const id = await queue(calls("pay a", "pay b"));
    for (let again = 0; again < 5; again++) await desk.enqueue(id);
    await Promise.all([startWorker(), startWorker()]);
    await isIdle();
    expect(made()).toEqual(["pay a", "pay b"]);
  });

  test("is not held by a halted run, which goes on when it is approved", async () => {
    const { desk, queue, startWorker, reaches, made, isIdle } = await start();
    await startWorker({}, { concurrency: 1 });
    const id = await queue(overpaying);
    await reaches(id, "halted");
    await isIdle();
    await reaches(await queue(calls("pay next")), "completed");

    await approve(desk, id);
    await reaches(id, "completed");
    expect(made()).toEqual(["quote q", "pay next", "pay big"]);
  });

  test("does not lose an approval that arrives while the halted run's job is still held", async () => {
    const store = await postgres.fresh();
    const { desk, queue, startWorker, reaches, jobs, made, isIdle } = await team(store);
    await sql(
      store,
      `CREATE TABLE gate AS SELECT 1 AS shut;
       CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql AS $$
         BEGIN WHILE EXISTS (SELECT FROM gate) LOOP PERFORM pg_sleep(0.01); END LOOP; RETURN NULL; END $$;
       CREATE TRIGGER linger BEFORE DELETE ON graphile_worker._private_jobs EXECUTE FUNCTION linger()`,
    );
    await startWorker();
    const id = await queue(overpaying);
    await reaches(id, "halted");
    expect(await jobs()).toEqual([expect.objectContaining({ locked_by: expect.any(String) })]);
    await approve(desk, id);
    await sql(store, "DELETE FROM gate");
    await reaches(id, "completed");
    await isIdle();
    expect(made()).toEqual(["quote q", "pay big"]);
  });

  test.each([
    ["a tool's definition", { overrides: { pay: { description: "Pays twice" } } }, /pay has changed/],
    ["a missing tool", { tools: [] }, /pay is no longer configured/],
    ["the environment", { environment: "staging" }, /staging/],
    ["the agent", { agents: { other: {} } }, /no agent default/],
    ["whose keys it trusts", { approvers: [] }, /not trusted/],
  ])("that differs in %s leaves the plan for another, and says so", async (_name, config, reason) => {
    const { desk, queue, startWorker, reaches, made, jobs } = await start();
    const { warnings } = await startWorker(config);
    const id = await queue(calls("pay a"));
    await eventually(async () => expect((await jobs()).map(({ flags }) => flags !== null)).toEqual([true]));
    expect(warnings).toEqual([expect.stringMatching(reason)]);
    expect(warnings[0]).toContain(`Plan ${id} is left for another worker`);
    expect((await desk.show(id)).status).toBe("approved");
    expect(made()).toEqual([]);

    await startWorker();
    await reaches(id, "completed");
    expect((await desk.report()).totals.requests).toBe(1);
  });

  test("drops the job of a plan that expired before any worker fitted", async () => {
    const { queue, startWorker, isIdle, made } = await start();
    await queue(calls("pay a"));
    await startWorker({ environment: "staging", clock: () => Date.now() + 2 * 86_400_000 });
    await isIdle();
    expect(made()).toEqual([]);
  });

  test("runs the clean-up of a queued plan that is cancelled while it waits", async () => {
    const { desk, queue, startWorker, reaches, made, isIdle } = await start();
    const { orchestrator } = await startWorker();
    const id = await queue({ ...overpaying, finally: calls("tag unlock").steps });
    await reaches(id, "halted");
    await orchestrator.close();
    await desk.cancel(id);
    expect(made()).toEqual(["quote q"]);

    await startWorker();
    await isIdle();
    expect(made()).toEqual(["quote q", "tag unlock"]);
    expect((await desk.show(id)).status).toBe("cancelled");
  });

  test("stops a run that is cancelled from elsewhere, and cleans up once", async () => {
    const { desk, queue, startWorker, hold, hasMade, made, isIdle } = await start();
    await startWorker();
    const release = hold("a");
    const id = await queue({ ...calls("pay a", "pay b"), finally: calls("tag unlock").steps });
    await hasMade("pay a");
    await desk.cancel(id);
    release();
    await isIdle();
    expect(made()).toEqual(["pay a", "tag unlock"]);
  });

  test("leaves a failed run alone until it is queued again", async () => {
    const { desk, queue, startWorker, takeDown, reaches, made, isIdle } = await start();
    await startWorker();
    const restore = takeDown("b");
    const id = await queue(calls("pay a", "pay b"));
    await reaches(id, "failed");
    await isIdle();
    restore();
    await desk.enqueue(id);
    await reaches(id, "completed");
    expect(made()).toEqual(["pay a", "pay b"]);
  });

  test("undoes a failed run where the configuration asks for that", async () => {
    const { queue, startWorker, takeDown, made, isIdle } = await start({ undoOnFailure: true });
    takeDown("b");
    await queue(calls("tag a", "pay b"));
    await startWorker();
    await isIdle();
    expect(made()).toEqual(["tag a", "undo a"]);
  });

  test("takes back a job that it was given and never heard of", async () => {
    const store = await postgres.fresh();
    const { desk, queue, startWorker, reaches } = await team(store);
    const id = await queue(calls("pay a"));
    await sql(store, "UPDATE graphile_worker._private_jobs SET locked_at = now() + interval '1 hour'");
    await startWorker();
    await sql(
      store,
      "UPDATE graphile_worker._private_jobs SET locked_at = now(), locked_by = (SELECT holder FROM leases)",
    );
    expect((await desk.show(id)).status).toBe("approved");
    await reaches(id, "completed");
  });

  test("takes only the jobs of its own store", async () => {
    const store = await postgres.fresh();
    await sql(store, "CREATE SCHEMA second");
    const [first, second] = [await team(store), await team(`${store}?options=-csearch_path%3Dsecond`)];
    await second.queue(calls("pay theirs"));
    const { warnings } = await first.startWorker();
    await first.reaches(await first.queue(calls("pay ours")), "completed");
    await eventually(async () => expect((await first.jobs()).map(({ attempts }) => attempts)).toEqual([0]));
    expect(warnings).toEqual([]);
  });
});
