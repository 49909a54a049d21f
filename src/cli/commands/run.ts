import { Option } from "commander";
import type { Outcome } from "../../internal.js";
import type { Context, DefineCommand, Reply } from "../context.js";
import { dryRunFile, dryRunStored } from "../dry-run.js";
import { ExitCode } from "../exit-code.js";
import { examples } from "../help.js";
import { lines } from "../layout.js";
import { ALL, KEY, PARAM } from "../options.js";
import { readPlanFile, refuseFileName, type PlanFileFlags } from "../plan-file.js";
import { questionsInPlace, withActivity, withProgress } from "../progress.js";
import { isInteractive } from "../prompts.js";
import { runReply } from "../run-reply.js";
import { consent, signedReply, unsignedReply } from "../signing.js";

interface RunFlags extends PlanFileFlags {
  goal?: string;
  dryRun?: true;
  all?: true;
  queue?: true;
  continueOnError?: boolean;
  undoOnFailure?: true;
}

async function runHere(
  context: Context,
  id: string,
  { continueOnError, undoOnFailure }: RunFlags,
): Promise<Outcome> {
  const orchestrator = await context.open();
  const options = { continueOnError, undoOnFailure, ...questionsInPlace() };
  return withProgress(context, (signal) => orchestrator.run(id, { ...options, signal }));
}

async function start(context: Context, id: string, flags: RunFlags): Promise<Reply> {
  if (!flags.queue) return runReply(context, await runHere(context, id, flags));
  const orchestrator = await context.open();
  const outcome = await orchestrator.enqueue(id);
  if (outcome.status !== "approved" && outcome.status !== "running") return runReply(context, outcome);
  return { json: outcome, text: lines(`Plan ${id} is queued for the workers.`, context.next(`show ${id}`)) };
}

/** A job that is started again with its key finds the plan that has run, and reports how that ended. */
function isOver({ status, standing, calls }: Outcome): boolean {
  // With changes still in effect, `undoOnFailure` may have an undo to finish.
  return status === "completed" || (standing === "over" && calls.undoable === 0);
}

async function runFile(context: Context, flags: RunFlags): Promise<Reply> {
  const { source, params } = await readPlanFile(flags.file!, flags.param);
  const orchestrator = await context.open();
  const submitted = await orchestrator.submit(source, { params, key: flags.key, agent: context.agent });
  const { id, status } = submitted;
  context.subject = id;
  if (isOver(submitted)) return runReply(context, submitted);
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

const asksForApproval = ({ status, request }: Outcome): boolean =>
  status !== "denied" && (request?.type === "plan" || request?.type === "amendment");

/** Plans, and then asks and runs in turn until the plan ends or needs another kind of answer. */
async function runGoal(context: Context, goal: string, flags: RunFlags): Promise<Reply> {
  const orchestrator = await context.open();
  const options = { key: flags.key, agent: context.agent, ...questionsInPlace() };
  let outcome = await withActivity(
    () => "planning",
    () => orchestrator.plan(goal, options),
  );
  const { id } = outcome;
  context.subject = id;
  if (isOver(outcome)) return runReply(context, outcome);
  for (let isFirst = true; isFirst || (asksForApproval(outcome) && isInteractive()); isFirst = false) {
    if (asksForApproval(outcome) && isInteractive()) {
      const signing = await consent(context, id, {
        action: "approve",
        question: "Approve and run?",
        all: flags.all,
      });
      if (!signing) return unsignedReply(context, id);
      const signed = await orchestrator.approve(id, signing);
      if (signed.request)
        return { ...(await signedReply(context, signed, signing.digest)), exitCode: ExitCode.waiting };
    }
    outcome = await runHere(context, id, flags);
  }
  return runReply(context, outcome);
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
    .addOption(
      new Option(
        "--goal <text>",
        "have the model plan this, ask for approval, run it and give the answer",
      ).conflicts(["file", "param", "dryRun", "queue"]),
    )
    .option("--file <file>", "store this plan, ask for approval if it needs one, and run it")
    .addOption(PARAM)
    .addOption(KEY)
    .addOption(dryRun.conflicts(["queue", ...ownRun]))
    .addOption(new Option("--queue", "hand it to the workers instead").conflicts(ownRun))
    .option("--continue-on-error", "carry on past a failed row, now and when the run is resumed")
    .option("--no-continue-on-error", "stop at a failed row again")
    .option("--undo-on-failure", "undo the run if it fails")
    .addOption(ALL)
    .addHelpText(
      "after",
      examples(
        "run 7f3ak2",
        'run --goal "Refund the late orders, and tell me the total"',
        "run --file restart.yaml --param service=web-1",
        "run --file refunds.yaml --param rows=@orders.csv --dry-run",
      ),
    )
    .action(async (id: string | undefined, flags: RunFlags) => {
      if ((id === undefined) === ((flags.file ?? flags.goal) === undefined))
        command.error("Give either a plan's id, --file or --goal.");
      if (flags.goal !== undefined) return context.reply(await runGoal(context, flags.goal, flags));
      if (id !== undefined && (flags.param || flags.key !== undefined))
        command.error("--param and --key go with --file.");
      if (id === undefined) return context.reply(await (flags.dryRun ? dryRunFile : runFile)(context, flags));
      refuseFileName(id, "run");
      await context.reply(await (flags.dryRun ? dryRunStored : start)(context, id, flags));
    });
};
