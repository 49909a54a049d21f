import { Driver } from "./driver.js";
import { generate } from "./generate.js";
import { Host } from "./host.js";
import { shrink } from "./shrink.js";
import { toolsFor } from "./world.js";

interface Played {
  breaches: Map<string, string>;
  trace: string[];
  reached: Set<string>;
}

/** What makes a history, what plays it, and the tools of its world. */
export interface Simulation {
  generate: (seed: number) => object;
  Driver: new (host: Host, history) => { play(): Promise<Played> };
  toolsFor: (world) => object[];
}

export const ONE_PLAN: Simulation = { generate, Driver, toolsFor };

/**
 * Plays the histories of `count` seeds. For each check that fails, it shrinks and describes the first `examples`.
 * With no examples, it stops at the first breach.
 */
export async function simulate(
  simulation: Simulation,
  first: number,
  count: number,
  { examples = 1, only = /./ } = {},
) {
  const host = new Host(simulation.toolsFor);
  const play = (history: object) => new simulation.Driver(host, history).play();
  const reached: Record<string, number> = {};
  const seedsByCheck = new Map<string, number[]>();
  const started = performance.now();
  const isDone = () => examples === 0 && [...seedsByCheck.keys()].some((check) => only.test(check));
  let seed = first;
  for (; seed < first + count && !isDone(); seed++) {
    const played = await play(simulation.generate(seed));
    for (const kind of played.reached) reached[kind] = (reached[kind] ?? 0) + 1;
    for (const check of played.breaches.keys())
      seedsByCheck.set(check, [...(seedsByCheck.get(check) ?? []), seed]);
  }
  const msEach = (performance.now() - started) / (seed - first);
  const reports: string[] = [];
  for (const [check, seeds] of seedsByCheck) {
    for (const seed of only.test(check) ? seeds.slice(0, examples) : []) {
      const history = await shrink(simulation.generate(seed), async (each) =>
        (await play(each)).breaches.has(check),
      );
      const { trace } = await play(history);
      reports.push(
        [`${check}, seed ${seed} (${seeds.length} in all)`, JSON.stringify(history), ...trace].join("\n"),
      );
    }
  }
  await host.close();
  return { played: seed - first, reports, reached, msEach, seedsByCheck };
}
