// npm run bench [-- SECTION ...]
import { setMaxListeners } from "node:events";
import { availableParallelism, cpus } from "node:os";

// LangGraph adds a listener for each parallel task, and Node would warn of it.
setMaxListeners(0);

const SECTIONS = [
  "steps",
  "dbos",
  "live-agent",
  "decision",
  "model-calls",
  "start-up",
  "growth",
  "once",
  "batches",
  "lists",
  "commands",
  "adapters",
  "inbox-and-fleet",
];
const wanted = process.argv.length > 2 ? process.argv.slice(2) : SECTIONS;
const unknown = wanted.find((name) => !SECTIONS.includes(name));
if (unknown) throw new Error(`There is no section ${unknown}. There are: ${SECTIONS.join(", ")}.`);

console.log(
  `Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0].model}, ${process.platform}`,
);
for (const name of wanted) await (await import(`./${name}.mjs`)).default();
