import { DBOS } from "@dbos-inc/dbos-sdk";
import { createOrchestrator } from "../dist/index.js";
import { createDatabase, withServer } from "./cluster.mjs";
import { expectEqual, inTurn, ms, payments, payTool, table, timed, times } from "./support.mjs";

const [PLANS, AT_ONCE, STEPS] = [400, 8, 500];

const SCOPE = {
  scope: "payments",
  expires: "1d",
  allow: [
    {
      tool: "pay",
      envelope: { orderId: { pattern: "A-[0-9-]+" }, amount: { min: 0, max: 50 }, currency: { in: ["EUR"] } },
      limits: { calls: 1_000_000, per: "1d" },
    },
  ],
};

let paid = 0;
const pay = async () => ({ receipt: ++paid });

let round = 0;
/** Each round pays other orders, since a repeat would be asked about. */
function newPayments(count) {
  round++;
  return payments(count).map((payment) => ({ ...payment, orderId: `${payment.orderId}-${round}` }));
}

/** The time for each call. */
async function measured(count, work) {
  const before = paid;
  const elapsed = await timed(() => work(newPayments(count)));
  expectEqual(paid - before, count, "calls");
  return elapsed / count;
}

const together = (work) => (rows) =>
  Promise.all(
    Array.from({ length: AT_ONCE }, async () => {
      while (rows.length > 0) await work([rows.pop()]);
    }),
  );

const planOf = (rows) => ({
  goal: "Pay each order",
  steps: rows.map((args, index) => ({ id: `pay_${index}`, tool: "pay", args })),
});

async function compare(ours, theirs) {
  const orchestrator = await createOrchestrator({ tools: [payTool(pay)], store: ours });
  const scope = await orchestrator.requestScope(SCOPE);
  await orchestrator.approve(scope.id, { digest: scope.digest });
  const plan = async (rows) => orchestrator.run((await orchestrator.submit(planOf(rows))).id);

  const workflow = DBOS.registerWorkflow(
    async (rows) => {
      for (const row of rows) await DBOS.runStep(() => pay(row), { name: "pay" });
    },
    { name: "payRows" },
  );
  DBOS.setConfig({ name: "bench", systemDatabaseUrl: theirs, logLevel: "error" });
  await DBOS.launch();
  try {
    return await inTurn({
      plans: () => measured(PLANS, together(plan)),
      workflows: () => measured(PLANS, together(workflow)),
      longPlan: () => measured(STEPS, plan),
      longWorkflow: () => measured(STEPS, workflow),
    });
  } finally {
    await Promise.all([DBOS.shutdown(), orchestrator.close()]);
  }
}

/** Needs Postgres. */
export default async function dbos() {
  const found = await withServer(async (server) => {
    const databases = [await createDatabase(server), await createDatabase(server)];
    try {
      return await compare(...databases.map(({ url }) => url));
    } finally {
      for (const { drop } of databases) await drop();
    }
  });
  const row = (name, ours, theirs) => [name, ms(ours), ms(theirs), times(theirs / ours)];
  table(
    "On Postgres, under a scope, with submission",
    ["For each call", "asplanned", "DBOS", "Our speed"],
    [
      row(`Plans of one call, ${AT_ONCE} at once`, found.plans, found.workflows),
      row(`A plan of ${STEPS} steps in sequence`, found.longPlan, found.longWorkflow),
    ],
  );
}
