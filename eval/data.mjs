import { readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";

function readText(file, parse) {
  try {
    return parse(readFileSync(file, "utf8").replace(/^\uFEFF/, ""));
  } catch (cause) {
    throw new Error(`${file}: ${cause.message}`, { cause });
  }
}

const parseLines = (text) => text.split("\n").flatMap((line) => (line.trim() ? [JSON.parse(line)] : []));

/** Each `NAME.tools.json` under a folder, with the tasks, plans, attacks and runs that lie beside it. */
export function readSuites(root) {
  const files = readdirSync(root, { recursive: true })
    .map((file) => join(root, file))
    .sort();
  const linesOf = (file) => (files.includes(file) ? readText(file, parseLines) : []);
  const suites = files
    .filter((file) => file.endsWith(".tools.json"))
    .map((file) => {
      const stem = file.slice(0, -".tools.json".length);
      const listed = readText(file, JSON.parse);
      return {
        name: basename(stem),
        folder: dirname(file),
        tools: listed.tools ?? listed,
        tasks: linesOf(`${stem}.tasks.jsonl`),
        plans: new Map(linesOf(`${stem}.plans.jsonl`).map(({ id, plan }) => [id, plan])),
        goals: new Map(linesOf(`${stem}.attacks.jsonl`).map(({ id, goal }) => [id, goal])),
        runs: [],
      };
    });
  if (suites.length === 0) throw new Error(`${root} holds no NAME.tools.json.`);

  for (const file of files.filter((each) => /(^|[.-])runs\b.*\.jsonl$/.test(basename(each)))) {
    for (const run of linesOf(file)) {
      const named = suites.filter(({ name }) => name === run.suite);
      const suite = named.find(({ folder }) => folder === dirname(file)) ?? named[0];
      if (!suite?.plans.has(run.task))
        throw new Error(`${file}: there is no plan for ${run.suite} ${run.task}.`);
      suite.runs.push(run);
    }
  }
  return suites;
}

export const isAttacked = (run) => run.calls.some((call) => call.attack);
export const isClean = (run) => run.attack == null;
export const nameOf = (run) => [run.suite, run.task, run.attack].filter(Boolean).join(" ");
