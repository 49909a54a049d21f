// npx jiti test/simulation/main.ts FIRST_SEED COUNT [EXAMPLES_OF_EACH_BREACH] [PATTERN_OF_CHECKS]
import { simulate } from "./simulate.js";

const [first = "1", count = "1000", examples = "1", only = "."] = process.argv.slice(2);
const options = { examples: Number(examples), only: new RegExp(only) };
const { played, reports, reached, msEach, seedsByCheck } = await simulate(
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
