import type { Preview, Review } from "../internal.js";
import { shellWord, type Context, type Reply } from "./context.js";
import { ExitCode } from "./exit-code.js";
import { lines } from "./layout.js";
import { readPlanFile, type PlanFileFlags } from "./plan-file.js";
import { drawReview } from "./review-reply.js";
import { nextLine } from "./status.js";

type DryRunFlags = PlanFileFlags & { all?: true };

/** A plan to dry-run. `data` and `review` each make its reads, so only one of them is called. */
interface Subject {
  data(): Promise<Preview>;
  review(): Promise<Review>;
  next: string;
}

async function storedPlan(context: Context, id: string, { all }: DryRunFlags): Promise<Subject> {
  const orchestrator = await context.open();
  const outcome = await orchestrator.show(id);
  return {
    data: async () => ({ status: outcome.status, ...(await orchestrator.dryRun(id)) }),
    review: () => orchestrator.review(id, { preview: true, allRows: all }),
    next: nextLine(context, outcome),
  };
}

async function planInFile(context: Context, { file, param = [], all }: DryRunFlags): Promise<Subject> {
  const { source, params } = await readPlanFile(file!, param);
  const orchestrator = await context.open();
  const { agent } = context;
  const flags = [...param.flatMap((each) => ["--param", each]), ...(agent ? ["--agent", agent] : [])];
  return {
    data: () => orchestrator.dryRun(source, { params, agent }),
    review: () => orchestrator.reviewDocument(source, { params, agent, preview: true, allRows: all }),
    next: context.next(["run", "--file", file!, ...flags].map(shellWord).join(" ")),
  };
}

function exitCodeOf(failures: readonly string[], isDenied: boolean): ExitCode {
  if (isDenied) return ExitCode.refused;
  return failures.length > 0 ? ExitCode.failed : ExitCode.done;
}

/** Makes the reads of a stored plan, or of the one in `--file`, and shows the writes. */
export async function dryRunReply(
  context: Context,
  id: string | undefined,
  flags: DryRunFlags,
): Promise<Reply> {
  const subject = await (id === undefined ? planInFile(context, flags) : storedPlan(context, id, flags));
  if (context.json) {
    const preview = await subject.data();
    const isDenied = preview.divergences.some(({ denied }) => denied);
    return { json: preview, text: "", exitCode: exitCodeOf(preview.failures, isDenied) };
  }
  const review = await subject.review();
  const drawn = drawReview(review, flags.all);
  const text = lines(drawn, "", "This was a dry run: nothing was changed.", subject.next);
  const { failures, outside } = review.preview!;
  const isDenied = outside.some((call) => call.flags.includes("DENIED"));
  return { json: review, text, exitCode: exitCodeOf(failures, isDenied) };
}
