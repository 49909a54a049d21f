import { describe, expect, onTestFinished, test } from "vitest";
import { binaries, startCluster } from "../support/postgres.js";
import { available, hasPostgres, postgres } from "../support/stores.js";
import { calls, team } from "./team.js";

const start = async () => team(await postgres.fresh(), { lease: "2s" });

describe.runIf(hasPostgres)("a worker process", () => {
  test("that is killed during a write leaves its outcome to a person, and the rest to another worker", async () => {
    const { desk, queue, startProcess, startWorker, hold, hasMade, reaches, made, isIdle } = await start();
    const { child } = await startProcess();
    hold("b");
    const id = await queue(calls("pay a", "pay b", "pay c"));
    await hasMade("pay b");
    await startWorker();
    child.kill("SIGKILL");

    await reaches(id, "halted");
    await isIdle();
    const { request } = await desk.show(id);
    expect(request.divergences).toEqual([expect.objectContaining({ kind: "unknown", args: { ref: "b" } })]);
    await desk.resolve(id, { action: "done", digest: request.digest });
    await reaches(id, "completed");
    expect(made()).toEqual(["pay a", "pay b", "pay c"]);
  });

  test("that goes silent loses its run, and makes no more calls when it wakes", async () => {
    const { queue, startProcess, startWorker, hold, hasMade, reaches, effects, isIdle } = await start();
    const { child } = await startProcess();
    const release = hold("a");
    const id = await queue(calls("sync a", "pay b"));
    await hasMade("sync a");
    await startWorker();
    child.kill("SIGSTOP");
    release();

    await reaches(id, "completed");
    child.kill("SIGCONT");
    await reaches(await queue(calls("pay later")), "completed");
    await isIdle();
    const [first, again, next, ...rest] = effects();
    expect([first.pid, again.pid, next.pid]).toEqual([child.pid, process.pid, process.pid]);
    expect(again.key).toBe(first.key);
    expect(rest.map(({ ref }) => ref)).toEqual(["later"]);
  });

  test("drains on SIGTERM: the call in flight finishes, and the run stays queued", async () => {
    const { desk, queue, startProcess, startWorker, hold, hasMade, reaches, made, jobs } = await start();
    const worker = await startProcess(1);
    const { child, finished } = worker;
    const release = hold("a");
    const id = await queue(calls("pay a", "pay b"));
    await hasMade("pay a");
    const waiting = await queue(calls("pay c"));
    child.kill("SIGTERM");
    await worker.waitFor("Stopping");
    release();

    expect((await finished).code).toBe(0);
    expect(made()).toEqual(["pay a"]);
    expect((await jobs()).map((job) => job.locked_by)).toEqual([null, null]);
    expect((await desk.show(id)).status).toBe("approved");
    await startWorker({}, { concurrency: 1 });
    await reaches(waiting, "completed");
    expect(made()).toEqual(["pay a", "pay b", "pay c"]);
  });

  test("answers --json with one object, and refuses a bad concurrency", async () => {
    const { project } = await start();
    const worker = project.start(["worker", "--json"]);
    const { child, finished } = worker;
    await worker.waitFor("ready");
    child.kill("SIGTERM");
    expect((await finished).json).toEqual({ status: "ready", concurrency: 4 });
    expect((await project.run(["worker", "--concurrency", "0"])).code).toBe(2);
  });
});

describe.runIf(available(Boolean(binaries), "restarting Postgres needs it installed."))("an outage", () => {
  async function withCluster() {
    const cluster = await startCluster(["fsync=off"]);
    onTestFinished(() => cluster.remove());
    return { cluster, ...(await team(cluster.url, { lease: "2s" })) };
  }

  test("costs workers neither their lives nor the outcome of a call that ended meanwhile", async () => {
    const { cluster, queue, startProcess, hold, hasMade, reaches, made, isIdle } = await withCluster();
    const workers = [await startProcess(), await startProcess()];
    const release = hold("a");
    const id = await queue(calls("pay a", "pay b"));
    await hasMade("pay a");
    await cluster.stop("immediate");
    release();
    for (const worker of workers) await worker.waitFor("keeps trying");
    await cluster.start();

    await reaches(id, "completed");
    await reaches(await queue(calls("pay c")), "completed");
    await isIdle();
    expect(made()).toEqual(["pay a", "pay b", "pay c"]);
    expect(workers.map(({ child }) => child.exitCode)).toEqual([null, null]);
  });

  test("does not keep a worker from stopping", async () => {
    const { cluster, startProcess } = await withCluster();
    const worker = await startProcess();
    const { child, finished } = worker;
    await cluster.stop();
    await worker.waitFor("keeps trying");
    child.kill("SIGTERM");
    expect((await finished).code).toBe(0);
  });
});
