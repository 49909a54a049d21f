// Workers on one Postgres: runs a second, the time from approval to first call, and takeover.
//   npm run build && node bench/fleet.mjs
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { createOrchestrator } from "../dist/index.js";
import * as postgres from "./cluster.mjs";

const SELF = fileURLToPath(import.meta.url);
const WARM_UP = 200;

/** Comparable between the processes of one machine. */
const now = () => Number(process.hrtime.bigint()) / 1e6;
const quantile = (values, share) =>
  values.toSorted((one, other) => one - other)[Math.floor(share * values.length)];
const round = (value) => Math.round(value * 10) / 10;

/** Processor time in milliseconds by process id, where Linux tells it. */
function cpuOf(pids) {
  const read = (pid) => {
    try {
      const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ");
      return [[pid, (Number(fields[11]) + Number(fields[12])) * 10]];
    } catch {
      return [];
    }
  };
  return new Map(pids.flatMap(read));
}

function cpuPerRun(before, after, runs) {
  const total = [...after].reduce((sum, [pid, ms]) => sum + ms - (before.get(pid) ?? 0), 0);
  return after.size > 0 ? round(total / runs) : undefined;
}

function configOf(store, home, execute) {
  const input = { type: "object", properties: { purpose: { type: "string" } } };
  const tool = (name, extra) => ({
    name,
    description: name,
    reversibility: "irreversible",
    input,
    execute,
    ...extra,
  });
  return { store, home, tools: [tool("pay"), tool("sync", { idempotent: true })] };
}

async function serve(store, home, concurrency) {
  const execute = async ({ purpose }) => {
    if (purpose !== "throughput") process.send({ calledAt: now() });
    if (purpose === "takeover") await sleep(500);
    return {};
  };
  const orchestrator = await createOrchestrator({
    ...configOf(store, home, execute),
    logger: { debug() {}, warn() {} },
  });
  process.on("disconnect", () => process.exit());
  await orchestrator.work({ concurrency: Number(concurrency), onReady: () => process.send("ready") });
}

/** Runs `measure` on an empty database with so many worker processes. */
async function withFleet(server, count, concurrency, measure) {
  const { url, drop } = await postgres.createDatabase(server);
  const home = mkdtempSync(join(tmpdir(), "asplanned-bench-"));
  const desk = await createOrchestrator(configOf(url, home, () => ({})));
  const workers = Array.from({ length: count }, () => fork(SELF, ["serve", url, home, String(concurrency)]));
  const submit = async (purpose, tool = "pay") => {
    const plan = await desk.submit({ goal: purpose, steps: [{ id: "only", tool, args: { purpose } }] });
    await desk.enqueue(plan.id);
    return () => desk.approve(plan.id, { digest: plan.digest });
  };
  try {
    await Promise.all(workers.map((worker) => once(worker, "message")));
    return await measure({ desk, workers, submit, sql: (text) => postgres.sql(url, text) });
  } finally {
    for (const worker of workers) worker.kill("SIGKILL");
    await desk.close();
    await drop();
    rmSync(home, { recursive: true });
  }
}

/** Plans of one irreversible call that returns at once, all approved and queued before the clock starts. */
async function throughput({ desk, workers, submit, sql }, runs) {
  const usage = async () => {
    const backends = process.env.TEST_POSTGRES_URL ? [] : await sql("SELECT pid FROM pg_stat_activity");
    return { worker: cpuOf(workers.map(({ pid }) => pid)), server: cpuOf(backends.map(({ pid }) => pid)) };
  };
  const drain = async (count) => {
    // A trigger dates each job far ahead, and one statement then makes them all due.
    for (let run = 0; run < count; run++) await (await submit("throughput"))();
    const before = await usage();
    await sql(
      `UPDATE graphile_worker._private_jobs SET run_at = now(); NOTIFY "jobs:insert", '{"count":${count}}'`,
    );
    const start = now();
    const isOpen = async (status) => (await desk.list({ kind: "plan", status, limit: 1 })).length > 0;
    while ((await isOpen("approved")) || (await isOpen("running"))) await sleep(20);
    const runsPerSecond = round((count / (now() - start)) * 1000);
    const after = await usage();
    return {
      runsPerSecond,
      workerCpuMsPerRun: cpuPerRun(before.worker, after.worker, count),
      serverCpuMsPerRun: cpuPerRun(before.server, after.server, count),
    };
  };
  await sql(
    `CREATE FUNCTION later() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.run_at = 'infinity'; RETURN NEW; END $$;
     CREATE TRIGGER later BEFORE INSERT ON graphile_worker._private_jobs FOR EACH ROW WHEN (NEW.priority = 0) EXECUTE FUNCTION later()`,
  );
  await drain(WARM_UP * workers.length);
  const measured = await drain(runs);
  const [{ total, completed, bytes }] = await sql(
    `SELECT COUNT(*)::int AS total, COUNT(*) FILTER (WHERE status = 'completed')::int AS completed,
     pg_total_relation_size('events') + pg_total_relation_size('streams') AS bytes FROM streams`,
  );
  if (completed !== total) throw new Error(`Only ${completed} of ${total} runs completed.`);
  return { ...measured, bytesPerRun: Math.round(bytes / total) };
}

/** From just before `approve` is called, so with its signature and commit, until the handler starts in an idle worker. */
async function latency({ workers: [worker], submit }, approvals) {
  const times = [];
  for (let run = 0; run < approvals + 20; run++) {
    const approve = await submit("latency");
    await sleep(20);
    const start = now();
    const [[{ calledAt }]] = await Promise.all([once(worker, "message"), approve()]);
    if (run >= 20) times.push(calledAt - start);
  }
  return { medianMs: round(quantile(times, 0.5)), p95Ms: round(quantile(times, 0.95)) };
}

/** A frozen process looks as a vanished machine does: only its lease can tell. */
async function takeover({ workers, submit }) {
  const approve = await submit("takeover", "sync");
  const first = Promise.race(workers.map((worker) => once(worker, "message").then(() => worker)));
  await approve();
  const frozen = await first;
  frozen.kill("SIGSTOP");
  const start = now();
  const [{ calledAt }] = await once(
    workers.find((worker) => worker !== frozen),
    "message",
  );
  return Math.round(calledAt - start);
}

export const benchFleet = ({ runs = 2000, approvals = 200, concurrency = 8 } = {}) =>
  postgres.withServer(async (server) => {
    const measure = (count, how) => withFleet(server, count, concurrency, how);
    const fleets = [];
    for (const workers of [1, 2, 4])
      fleets.push({ workers, ...(await measure(workers, (fleet) => throughput(fleet, runs))) });
    return {
      runs,
      concurrency,
      fleets,
      approvalToFirstCall: await measure(1, (fleet) => latency(fleet, approvals)),
      takeoverMs: await measure(2, takeover),
    };
  });

if (process.argv[1] === SELF) {
  if (process.argv[2] === "serve") await serve(...process.argv.slice(3));
  else console.log(JSON.stringify(await benchFleet(), null, 2));
}
