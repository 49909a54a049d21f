import type { Preview, Review } from "../internal.js";
import { shellWord, type Context, type Reply } from "./context.js";
import { ExitCode } from "./exit-code.js";
import { lines } from "./layout.js";
import { readPlanFile, type PlanFileFlags } from "./plan-file.js";
import { drawReview } from "./review-reply.js";
import { nextLine } from "./status.js";

type DryRunFlags = PlanFileFlags & { all?: true };

function exitCodeOf(failures: readonly string[], isDenied: boolean): ExitCode {
  if (isDenied) return ExitCode.refused;
  return failures.length > 0 ? ExitCode.failed : ExitCode.done;
}

function previewReply(preview: Preview & { status?: string }): Reply {
  const isDenied = preview.divergences.some(({ denied }) => denied);
  return { json: preview, text: "", exitCode: exitCodeOf(preview.failures, isDenied) };
}

function drawnReply(review: Review, allRows: boolean | undefined, next: string): Reply {
  const text = lines(drawReview(review, allRows), "", "This was a dry run: nothing was changed.", next);
  const { failures, outside } = review.preview!;
  const isDenied = outside.some((call) => call.flags.includes("DENIED"));
  return { json: review, text, exitCode: exitCodeOf(failures, isDenied) };
}

/** Makes the reads of a stored plan, once, and shows the writes. */
export async function dryRunStored(
  context: Context,
  id: string,
  { all: allRows }: DryRunFlags,
): Promise<Reply> {
  const orchestrator = await context.open();
  const outcome = await orchestrator.show(id);
  if (context.json) return previewReply({ status: outcome.status, ...(await orchestrator.dryRun(id)) });
  const review = await orchestrator.review(id, { dryRun: true, allRows });
  return drawnReply(review, allRows, nextLine(context, outcome));
}

/** The same for the plan in `--file`, which is not stored. */
export async function dryRunFile(context: Context, flags: DryRunFlags): Promise<Reply> {
  const { file, param = [], all: allRows } = flags;
  const { source, params } = await readPlanFile(file!, param);
  const orchestrator = await context.open();
  const { agent } = context;
  if (context.json) return previewReply(await orchestrator.dryRun(source, { params, agent }));
  const review = await orchestrator.reviewDocument(source, { params, agent, preview: true, allRows });
  const given = [...param.flatMap((each) => ["--param", each]), ...(agent ? ["--agent", agent] : [])];
  const next = context.next(["run", "--file", file!, ...given].map(shellWord).join(" "));
  return drawnReply(review, allRows, next);
}
