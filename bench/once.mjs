import Database from "better-sqlite3";
import { createOrchestrator } from "../dist/index.js";
import {
  batchPlan,
  expectEqual,
  figure,
  freshPath,
  inTurn,
  ms,
  payments,
  payTool,
  table,
  timed,
} from "./support.mjs";

const ROWS = 2000;

/** Writes the index directly, since ten million real calls would take ten minutes. The keys are spread as hashes are. */
function addEarlierCalls(store, count) {
  const database = new Database(store);
  const key = `printf('%08x%056x', n * ${Math.floor(2 ** 32 / (count + 1))}, n)`;
  database.exec(`WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ${count})
    INSERT INTO effects (key, stream, seq, at, standing, identity)
    SELECT ${key}, 1, n, ${Date.now()}, 'made', ${key} FROM numbers`);
  database.close();
}

async function beside(earlier) {
  const store = freshPath();
  const orchestrator = await createOrchestrator({ tools: [{ ...payTool(), once: ["orderId"] }], store });
  addEarlierCalls(store, earlier);
  let [round, plan, digest] = [0];
  async function review(concurrency) {
    round++;
    const rows = payments(ROWS).map((row) => ({ ...row, orderId: `${row.orderId}-${round}` }));
    plan = await orchestrator.submit(batchPlan(ROWS, concurrency), { params: { rows } });
    const elapsed = await timed(async () => ({ digest } = await orchestrator.review(plan.id)));
    await orchestrator.approve(plan.id, { digest });
    return elapsed;
  }
  const run = async () =>
    (await timed(async () =>
      expectEqual((await orchestrator.run(plan.id)).calls.irreversible, ROWS, "calls"),
    )) / ROWS;
  const found = await inTurn({ review: () => review(1), single: run, wide: () => review(64).then(run) }, 3);
  await orchestrator.close();
  return [figure(earlier), ...Object.values(found).map(ms)];
}

export default async function once() {
  table(
    `A tool with \`once\`, in a plan of ${figure(ROWS)} rows`,
    ["Earlier calls", "`review`", "A call", "At `concurrency: 64`"],
    [await beside(1000), await beside(10_000_000)],
  );
}
