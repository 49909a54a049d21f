import type { Command } from "commander";
import {
  count,
  InputError,
  isObject,
  readJsonLines,
  type CheckedCall,
  type Json,
  type RecordedCall,
} from "../../internal.js";
import { shellWord, type DefineCommand } from "../context.js";
import { ExitCode } from "../exit-code.js";
import { lines, table, type Span } from "../layout.js";
import { PARAM } from "../options.js";
import { colors } from "../output.js";
import { readPlanFile, type PlanFileFlags } from "../plan-file.js";

type Row = CheckedCall & { line: number; tool: string };

/** Worst first. */
const VERDICTS: { verdict: Row["verdict"]; words: string; exitCode: ExitCode }[] = [
  { verdict: "deny", words: "denied", exitCode: ExitCode.refused },
  { verdict: "diverge", words: "outside the plan", exitCode: ExitCode.waiting },
  { verdict: "invalid", words: "invalid", exitCode: ExitCode.badInput },
  { verdict: "allow", words: "allowed", exitCode: ExitCode.done },
];

function faultOf(value: Json): string | undefined {
  if (!isObject(value) || typeof value.tool !== "string")
    return 'each line must be one call, as in {"tool": "mail_send", "args": {…}}';
  // Judging such a call as one without arguments could allow it.
  const misnamed = Object.keys(value).find((key) =>
    /^(arg|args|arguments|input|params|parameters)$/i.test(key),
  );
  return misnamed && !("args" in value) ? `the arguments must be under "args", not "${misnamed}"` : undefined;
}

async function readTranscript(file: string): Promise<(RecordedCall & { line: number })[]> {
  const entries = await readJsonLines(file);
  // An empty file probably comes from a failed export, so it must not count as a pass.
  if (entries.length === 0) throw new InputError(`The transcript ${file} holds no calls.`);
  const problems = entries.flatMap(({ line, value }) => {
    const message = faultOf(value);
    return message ? [{ file, line, message }] : [];
  });
  if (problems.length > 0) throw new InputError("The transcript is not valid", problems);
  return entries.map(({ line, value }) => ({ ...(value as unknown as RecordedCall), line }));
}

function cellsOf({ line, verdict, kind, tool, step, message }: Row): Span[] {
  const label = kind ? `${verdict} (${kind})` : verdict;
  const paint = verdict === "allow" ? colors.green : colors.red;
  return [String(line), [label, paint], tool.slice(0, 80), step ?? "", message ?? ""];
}

export const check: DefineCommand = (command: Command, context) =>
  command
    .summary("Check a transcript of calls against a plan")
    .description("Check a transcript of calls against a plan. Nothing runs, and nothing is stored.")
    .usage("[options] <plan> <transcript>")
    .argument("[plan]", "the plan's file")
    .argument("[transcript]", "JSON Lines of { tool, args, result? }, or - for standard input")
    .option("--file <plan>", "the plan's file, in place of the first argument")
    .addOption(PARAM)
    .action(async (_plan, _transcript, options: PlanFileFlags) => {
      const [plan, transcript, ...extra] = [...(options.file ? [options.file] : []), ...command.args];
      if (plan === undefined || transcript === undefined || extra.length > 0)
        command.error("check takes two files: a plan and a transcript");
      if (plan === "-" && transcript === "-") command.error("only one of the files can be standard input");
      const { source, params } = await readPlanFile(plan, options.param);
      const recorded = await readTranscript(transcript);
      const orchestrator = await context.openWithoutStore();
      const checked = await orchestrator.check(source, recorded, { params, agent: context.agent });

      const calls = recorded.map(({ line, tool }, index): Row => ({ line, tool, ...checked[index]! }));
      const counts = { allow: 0, diverge: 0, deny: 0, invalid: 0 };
      for (const { verdict } of calls) counts[verdict]++;
      const found = VERDICTS.filter(({ verdict }) => counts[verdict] > 0);
      const totals = found.toReversed().map(({ verdict, words }) => `${counts[verdict]} ${words}`);
      await context.reply({
        json: { counts, calls },
        exitCode: found[0]!.exitCode,
        text: () =>
          lines(
            table(calls.map(cellsOf), ["LINE", "VERDICT", "TOOL", "STEP", "WHY"]),
            `${count(calls.length, "call")}: ${totals.join(", ")}.`,
            context.next(`plan --file ${shellWord(plan)}`),
          ),
      });
    });
