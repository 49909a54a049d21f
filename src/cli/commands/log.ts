import { count, describeLogEntry, visibleText, type Log, type LogEntry } from "../../internal.js";
import type { DefineCommand } from "../context.js";
import { wholeNumber } from "../options.js";
import { colors } from "../output.js";

const INDENT = " ".repeat(14);

function markOf(entry: LogEntry): string {
  if (entry.type !== "call" || entry.reversibility === "reversible") return " ";
  return entry.reversibility === "irreversible" ? colors.red("!") : colors.yellow("~");
}

function* linesOf({ kind, id, title, status, agent, entries, omitted }: Log): Generator<string> {
  yield colors.bold(visibleText(`${kind === "plan" ? "Plan" : "Scope"} ${id}: ${title}`));
  yield visibleText(`It is ${status}. Agent ${agent}. Times are UTC.`);
  if (omitted > 0) yield colors.dim(`Left out: ${count(omitted, "earlier line")}.`);
  let day: string | undefined;
  for (const entry of entries) {
    const [date, time] = new Date(entry.at).toISOString().split("T") as [string, string];
    if (date !== day) yield `\n${(day = date)}`;
    const { text, details } = describeLogEntry(entry);
    yield `${colors.dim(time.slice(0, 8))}  ${markOf(entry)} ${visibleText(text)}`;
    for (const detail of details) yield INDENT + visibleText(detail);
  }
}

export const log: DefineCommand = (command, context) =>
  command
    .argument("<id>")
    .description("Tell what happened: each call, its outcome, and what allowed it")
    .option("--last <n>", "only the last entries", wholeNumber(1))
    .action(async (id: string, { last }: { last?: number }) => {
      const found = await (await context.open()).log(id, { last });
      await context.reply({ json: found, text: () => [...linesOf(found)].join("\n") });
    });
