// node job.mjs rows.csv. Start it again at any time: the key finds the same plan, and nothing is sent twice.
import { createOrchestrator, loadConfig, readDataFile, readSource } from "asplanned";

const [file] = process.argv.slice(2);
const orchestrator = await createOrchestrator(await loadConfig());
const interrupted = new AbortController();
process.once("SIGINT", () => interrupted.abort()).once("SIGTERM", () => interrupted.abort());
const { signal } = interrupted;

async function submit() {
  const runbook = await readSource("payout.yaml");
  const rows = await readDataFile(file, runbook.value.params.rows);
  return orchestrator.submit(runbook, { params: { rows }, key: `cashback ${file}` });
}

let outcome = await submit();
while (!signal.aborted && ["pending", "approved", "running", "halted"].includes(outcome.status)) {
  if (outcome.status === "pending" || outcome.request?.type === "amendment") {
    console.log(`Plan ${outcome.id} waits for a person, with ${outcome.calls.irreversible} rows sent.`);
    outcome = await orchestrator.waitForDecision(outcome.id, { timeoutMs: 3_600_000, signal });
    if (outcome.request || outcome.status !== "approved") break;
  }
  outcome = await orchestrator.run(outcome.id, { continueOnError: true, signal });
  if (outcome.request?.type === "outcome") break;
}

const megabytes = Math.round(process.resourceUsage().maxRSS / 1024);
console.log(
  `Plan ${outcome.id} is ${outcome.status}, with ${outcome.calls.irreversible} rows sent. Peak memory: ${megabytes} MB.`,
);
await orchestrator.close();
process.exitCode = outcome.status === "completed" ? 0 : 1;
