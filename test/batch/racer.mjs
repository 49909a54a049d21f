// One of the processes that race. It brings the plan for its file to an end, wherever a killed process has left it.
import { once } from "node:events";
import { createOrchestrator } from "asplanned";

process.on("disconnect", () => process.exit());
process.send("ready");
const [{ store, url, document, rows, key, reconciles }] = await once(process, "message");

const ask = async (request) => (await fetch(url, { method: "POST", body: JSON.stringify(request) })).json();
const wasPaid = async ({ ref }) => (await ask({ lookUp: ref, key })).isPaid;
const reconcile = async ({ args }) => ({ outcome: (await wasPaid(args)) ? "done" : "not-done" });
const pay = {
  name: "bank_pay",
  description: "Pays",
  reversibility: "irreversible",
  input: document.params.rows.items,
  once: ["ref"],
  execute: (args) => ask({ ...args, key, pid: process.pid }),
  ...(reconciles && { reconcile }),
};
const orchestrator = await createOrchestrator({ store, tools: [pay] });

async function advance({ id, request }) {
  if (!request) return orchestrator.run(id);
  const { digest, type, divergences } = request;
  if (type === "plan") return orchestrator.approve(id, { digest });
  if (type !== "outcome") throw new Error(`A needless halt: ${divergences[0].message}`);
  if (reconciles) return orchestrator.run(id);
  const [{ args, call }] = divergences;
  return orchestrator.resolve(id, { action: (await wasPaid(args)) ? "done" : "retry", call, digest });
}

let outcome = await orchestrator.submit(document, { params: { rows }, key });
for (let turn = 0; turn < 50 && outcome.status !== "completed"; turn++) outcome = await advance(outcome);
await orchestrator.close();
process.send(outcome, () => process.exit());
