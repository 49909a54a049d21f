import { statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { InfrastructureError } from "asplanned";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { binaries, sql, startCluster } from "../support/postgres.js";
import { approve } from "../support/shop.js";
import { available } from "../support/stores.js";
import { calls, team } from "./team.js";

const isFull = process.env.TEST_SOAK === "1";
const { runs, workers, kills, restarts } = isFull
  ? { runs: 10_000, workers: 4, kills: 60, restarts: 15 }
  : { runs: 120, workers: 2, kills: 2, restarts: 1 };
const STALLED_MS = 90_000;
/** No line of the ledger is shorter. */
const LINE_BYTES = 55;

/** Does again what an outage cut short, as a person would. */
async function persistently(work) {
  for (const deadline = Date.now() + STALLED_MS; ; await sleep(200)) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof InfrastructureError) || Date.now() > deadline) throw error;
    }
  }
}

/** Each fault comes after so many effects, so that all of them strike while there is work. */
function schedule() {
  const count = kills + restarts;
  const numbers = fc.sample(fc.noBias(fc.integer({ min: 0, max: 999_999 })), 2 * count);
  return Array.from({ length: count }, (_, index) => ({
    isRestart: index < restarts,
    after: 1 + Math.floor((numbers[index] / 1e6) * 2 * runs),
    choice: numbers[count + index],
  })).sort((one, other) => one.after - other.after);
}

test.runIf(available(Boolean(binaries), "the soak needs Postgres installed."))(
  `${runs} runs over ${workers} workers, with ${kills} kills and ${restarts} restarts of Postgres, repeat no effect and lose no run`,
  { timeout: isFull ? 3_600_000 : 240_000 },
  async () => {
    const cluster = await startCluster(isFull ? [] : ["fsync=off"]);
    onTestFinished(() => cluster.remove());
    const { desk, project, made, startProcess, isIdle } = await team(cluster.url);
    const fleet = await Promise.all(Array.from({ length: workers }, () => startProcess(4)));
    const resolved = { done: 0, retry: 0 };
    let struck = 0;
    let isOver = false;

    let next = 0;
    async function submitAll() {
      for (let run = next++; run < runs && !isOver; run = next++) {
        await persistently(async () => {
          const plan = calls(`pay ${run}-a`, `pay ${run}-b`);
          const { id, status } = await desk.submit(plan, { key: String(run) });
          if (status !== "pending") return;
          await desk.enqueue(id);
          await approve(desk, id);
        });
      }
    }

    async function strike() {
      for (const { isRestart, after, choice } of schedule()) {
        while (statSync(project.path("ledger")).size < after * LINE_BYTES && !isOver) await sleep(10);
        if (isOver) return;
        if (made().length < 2 * runs) struck++;
        if (isRestart) {
          await cluster.stop(choice % 3 ? "immediate" : "fast");
          await sleep(choice % 1000);
          await cluster.start();
          continue;
        }
        const { child, finished } = fleet[choice % workers];
        child.kill("SIGKILL");
        expect((await finished).signal, (await finished).stderr).toBe("SIGKILL");
        fleet[choice % workers] = await startProcess(4);
      }
    }

    /** Looks in the ledger for each call in doubt. Nothing else is answered, and nothing is queued by hand. */
    async function answerDoubts() {
      for (const { id } of await desk.list({ waiting: true, status: "halted", kind: "plan" })) {
        const { digest, divergences } = (await desk.show(id)).request;
        expect(divergences.map(({ kind }) => kind)).toEqual(["unknown"]);
        const action = made().includes(`pay ${divergences[0].args.ref}`) ? "done" : "retry";
        await desk.resolve(id, { digest, action });
        resolved[action]++;
      }
    }

    async function oversee() {
      const count = "SELECT status, COUNT(*)::int AS plans FROM streams GROUP BY status ORDER BY status";
      for (let completed = 0, movedAt = Date.now(); completed < runs && !isOver; await sleep(300)) {
        await persistently(answerDoubts);
        const statuses = await sql(cluster.url, count).catch(() => []);
        const now = statuses.find(({ status }) => status === "completed")?.plans ?? 0;
        if (now > completed) [completed, movedAt] = [now, Date.now()];
        if (Date.now() - movedAt > STALLED_MS) throw new Error(`Runs are lost: ${JSON.stringify(statuses)}`);
      }
    }

    const chores = [submitAll(), submitAll(), submitAll(), strike(), oversee()];
    await Promise.all(chores).finally(() => (isOver = true));
    await isIdle();
    expect(struck).toBeGreaterThan(0);

    const expected = Array.from({ length: runs }, (_, run) => [`pay ${run}-a`, `pay ${run}-b`]).flat();
    expect(made().sort()).toEqual(expected.sort());
    expect(await desk.verifyAudit()).toMatchObject({ ok: true, faults: [] });
    expect(fleet.map(({ child }) => child.exitCode)).toEqual(Array(workers).fill(null));
    if (isFull)
      console.log(
        `${struck} faults struck while work was left. Outcomes in doubt: ${resolved.done} had happened, and ${resolved.retry} had not.`,
      );
  },
);
