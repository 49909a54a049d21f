// Times lists on a large store: node bench/lists.mjs [PLANS] [STORE]. The store must be empty.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createDeps } from "../dist/deps.js";
import { generateSigner } from "../dist/index.js";
import { Orchestrator } from "../dist/orchestrator.js";
import { query } from "../dist/store/driver.js";

const home = mkdtempSync(join(tmpdir(), "asplanned-lists-"));
const [plans = 20_000, store = join(home, "store.db")] = process.argv.slice(2);
const signers = { usual: generateSigner(), rare: generateSigner() };
const deps = await createDeps({
  store,
  home,
  approvers: Object.entries(signers).map(([name, { publicKey }]) => ({ name, publicKey })),
  tools: Object.keys(signers).map((name) => ({ name, input: { type: "object" }, execute: () => null })),
});
const orchestrator = new Orchestrator(deps, async () => {});

// Only the oldest plan is rare, so that finding it reads every row.
for (let number = 0; number < Number(plans); number++) {
  const kind = number === 0 ? "rare" : "usual";
  const steps = [{ id: "pay", tool: kind, envelope: { invoice: "params.invoice" } }];
  const document = { goal: `Pay a ${kind} invoice`, params: { invoice: { type: "string" } }, steps };
  const { id, digest } = await orchestrator.submit(document, {
    params: { invoice: `INV-${number}` },
    key: `job-${number}`,
  });
  await orchestrator.approve(id, { digest, signer: signers[kind] });
}

async function time(filter) {
  const start = performance.now();
  const { length } = await orchestrator.list(filter);
  return { rows: length, ms: Number((performance.now() - start).toFixed(1)) };
}

const [{ createdAt }] = await orchestrator.list({ key: "job-0" });
const table = {};
for (const filter of [
  {},
  { key: "job-0" },
  { until: createdAt },
  { text: "invoice" },
  { text: "rare" },
  { tool: "rare" },
  { signer: "rare" },
]) {
  const times = [];
  for (let round = 0; round < 5; round++) times.push(await time(filter));
  table[JSON.stringify(filter)] = times.sort((one, other) => one.ms - other.ms)[2];
}
await deps.journal.driver.write(query("UPDATE streams SET details = NULL, search_text = NULL, tags = NULL"));
table["the first search after an upgrade"] = await time({ text: "rare" });
console.table(table);
await orchestrator.close();
rmSync(home, { recursive: true });
