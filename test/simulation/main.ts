// npx jiti test/simulation/main.ts [plans] FIRST_SEED COUNT [EXAMPLES_OF_EACH_BREACH] [PATTERN_OF_CHECKS]
import { SEVERAL_PLANS } from "./plans/simulation.js";
import { ONE_PLAN, simulate } from "./simulate.js";

const isSeveral = process.argv[2] === "plans";
const [first = "1", count = "1000", examples = "1", only = "."] = process.argv.slice(isSeveral ? 3 : 2);
const options = { examples: Number(examples), only: new RegExp(only) };
const { played, reports, reached, msEach, seedsByCheck } = await simulate(
  isSeveral ? SEVERAL_PLANS : ONE_PLAN,
  Number(first),
  Number(count),
  options,
);
for (const report of reports) console.log(`${report}\n`);
console.log("Reached:", JSON.stringify(reached));
for (const [check, seeds] of seedsByCheck)
  console.log(`Breach: ${check} in ${seeds.length}, first at seed ${seeds[0]}`);
console.log(`${played} histories, ${msEach.toFixed(1)} ms each`);
process.exitCode = seedsByCheck.size > 0 ? 1 : 0;
