// The package under test: this one, or the `dist` folder that SIMULATION_DIST names.
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";

const dist = process.env.SIMULATION_DIST;
const load = (name: string, file: string) => import(dist ? pathToFileURL(resolve(dist, file)).href : name);

export const product = await load("asplanned", "index.js");
export const { guardedFunctions } = await load("asplanned/agent", "adapters/agent.js");

const tools = [
  {
    name: "read",
    description: "Read",
    reversibility: "reversible",
    input: { type: "object" },
    execute: () => 1,
  },
];
const open = (more = {}) => product.createOrchestrator({ tools, store: ":memory:", ...more });

async function probe() {
  const withDelays = await open({ retryDelays: [] }).catch(() => undefined);
  const orchestrator = withDelays ?? (await open());
  const { id } = await orchestrator.submit({ goal: "Probe", steps: [{ id: "read", tool: "read" }] });
  await orchestrator.run(id);
  const { entries } = await orchestrator.log(id);
  await orchestrator.close();
  return { retryDelays: !!withDelays, accounts: entries.some((entry) => entry.account) };
}

/** What an older version lacks is neither used nor checked there. */
export const supports = await probe();
