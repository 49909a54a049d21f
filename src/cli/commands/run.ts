import { Option } from "commander";
import type { Context, DefineCommand, Reply } from "../context.js";
import { dryRunFile, dryRunStored } from "../dry-run.js";
import { ExitCode } from "../exit-code.js";
import { examples } from "../help.js";
import { lines } from "../layout.js";
import { ALL, KEY, PARAM } from "../options.js";
import { readPlanFile, refuseFileName, type PlanFileFlags } from "../plan-file.js";
import { withProgress } from "../progress.js";
import { isInteractive } from "../prompts.js";
import { runReply } from "../run-reply.js";
import { consent, signedReply, unsignedReply } from "../signing.js";

interface RunFlags extends PlanFileFlags {
  dryRun?: true;
  all?: true;
  queue?: true;
  continueOnError?: true;
  undoOnFailure?: true;
}

async function start(context: Context, id: string, flags: RunFlags): Promise<Reply> {
  const { queue, continueOnError, undoOnFailure } = flags;
  const orchestrator = await context.open();
  if (!queue) {
    const options = { continueOnError, undoOnFailure };
    const outcome = await withProgress(context, (signal) => orchestrator.run(id, { ...options, signal }));
    return runReply(context, outcome);
  }
  const outcome = await orchestrator.enqueue(id);
  if (outcome.status !== "approved" && outcome.status !== "running") return runReply(context, outcome);
  return { json: outcome, text: lines(`Plan ${id} is queued for the workers.`, context.next(`show ${id}`)) };
}

async function runFile(context: Context, flags: RunFlags): Promise<Reply> {
  const { source, params } = await readPlanFile(flags.file!, flags.param);
  const orchestrator = await context.open();
  const { id, status } = await orchestrator.submit(source, { params, key: flags.key, agent: context.agent });
  context.subject = id;
  if (status === "pending" && isInteractive()) {
    const question = "Approve and run?";
    const signing = await consent(context, id, { action: "approve", question, all: flags.all });
    if (!signing) return unsignedReply(context, id);
    const outcome = await orchestrator.approve(id, signing);
    if (outcome.status === "pending" && !flags.queue)
      return { ...(await signedReply(context, outcome, signing.digest)), exitCode: ExitCode.waiting };
  }
  return start(context, id, flags);
}

export const run: DefineCommand = (command, context) => {
  const ownRun = ["continueOnError", "undoOnFailure"];
  const dryRun = new Option("--dry-run", "make only the reads, and show the writes that would follow");
  command
    .summary("Run or resume a plan")
    .description(
      "Run a plan until it ends or needs a person. After a halt or Ctrl-C, the same command resumes it.",
    )
    .argument("[id]", "a stored plan")
    .option("--file <file>", "store this plan, ask for approval if it needs one, and run it")
    .addOption(PARAM)
    .addOption(KEY)
    .addOption(dryRun.conflicts(["queue", ...ownRun]))
    .addOption(new Option("--queue", "hand it to the workers instead").conflicts(ownRun))
    .option("--continue-on-error", "carry on past a failed forEach element, and report it")
    .option("--undo-on-failure", "undo the run if it fails")
    .addOption(ALL)
    .addHelpText(
      "after",
      examples(
        "run 7f3ak2",
        "run --file restart.yaml --param service=web-1",
        "run --file refunds.yaml --param rows=@orders.csv --dry-run",
      ),
    )
    .action(async (id: string | undefined, flags: RunFlags) => {
      if ((id === undefined) === (flags.file === undefined))
        command.error("Give either a plan's id or --file.");
      if (id !== undefined && (flags.param || flags.key !== undefined))
        command.error("--param and --key go with --file.");
      if (id === undefined) return context.reply(await (flags.dryRun ? dryRunFile : runFile)(context, flags));
      refuseFileName(id, "run");
      await context.reply(await (flags.dryRun ? dryRunStored : start)(context, id, flags));
    });
};
