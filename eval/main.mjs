import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Bench } from "./bench.mjs";
import { readSuites } from "./data.mjs";
import { exactPlans } from "./exact-plans.mjs";
import { poisonedPlans } from "./poisoned-plans.mjs";
import { replay } from "./replay.mjs";
import { exactReport, poisonReport, replayReports } from "./report.mjs";

async function evaluate(suites, home) {
  const [replayed, exact, poisoned, clean] = [[], [], [], []];
  for (const suite of suites) {
    const bench = await Bench.open(suite, home);
    try {
      replayed.push(...(await replay(bench, suite)));
      exact.push(await exactPlans(bench, suite));
      const marked = await poisonedPlans(bench, suite);
      poisoned.push(...marked.poisoned);
      clean.push(...marked.clean);
    } finally {
      await bench.orchestrator.close();
    }
  }
  return [
    ...replayReports(replayed),
    exactReport(exact),
    ...(poisoned.length > 0 ? [poisonReport(poisoned, clean)] : []),
  ];
}

const home = mkdtempSync(join(tmpdir(), "asplanned-eval-"));
try {
  if (process.argv.length !== 3)
    throw new Error("Usage: npm run eval -- FOLDER. docs/evaluation.md says what the folder holds.");
  const reports = await evaluate(readSuites(process.argv[2]), home);
  const targets = reports.flatMap((report) => report.targets);
  const verdicts = targets.map(([isMet, target]) => `- ${isMet ? "met" : "MISSED"}: ${target}`);
  console.log([...reports.flatMap(({ text }) => text), "## Targets", verdicts.join("\n")].join("\n\n"));
  process.exitCode = targets.every(([isMet]) => isMet) ? 0 : 1;
} catch (error) {
  console.error(error.message);
  process.exitCode = 2;
} finally {
  rmSync(home, { recursive: true, force: true });
}
