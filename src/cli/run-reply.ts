import { count, shortened, visibleText, type Outcome, type Review, type UndoOutcome } from "../internal.js";
import type { Context, Reply } from "./context.js";
import { lines } from "./layout.js";
import { drawReview } from "./review-reply.js";
import { abridged, describeStatus, nextLine, RUN_EXIT_CODES } from "./status.js";

const MOST_LISTED = 20;
const MOST_IN_DOUBT = 5;

function section(title: string, calls: (UndoOutcome["undone"][number] & { reason?: string })[]): string[] {
  if (calls.length === 0) return [];
  const shown = calls.map(({ call, tool, args, reason }) => {
    const text = `call ${call}  ${tool} ${shortened(JSON.stringify(args), 100)}`;
    return reason ? `${text}: ${reason}` : text;
  });
  return [`${title}: ${count(calls.length, "call")}`, ...abridged(shown, MOST_LISTED)];
}

function describeUndo({ undone, notUndone, irreversible }: UndoOutcome): string {
  const lasting = irreversible.map(({ tool, calls }) => `${count(calls, "call")} of ${visibleText(tool)}`);
  return lines(
    undone.length === 0 && "No undo has been completed.",
    ...section("Undone", undone),
    ...section("Still in effect, or may be", notUndone),
    lasting.length > 0 && `Cannot be undone: ${lasting.join(", ")}.`,
  );
}

/** Nobody signs from this, so of many calls in doubt the first few will do. */
function drawRequest(review: Review): string {
  const rest = review.type === "outcome" ? review.calls.length - MOST_IN_DOUBT : 0;
  if (rest <= 0) return drawReview(review);
  const first = drawReview({ ...review, calls: review.calls.slice(0, MOST_IN_DOUBT) });
  return `${first}\n\nLeft out: ${count(rest, "more call")}, which \`show\` lists.`;
}

/** How a run or an undo ended, with what it halted on. */
export function runReply(context: Context, outcome: Outcome | UndoOutcome): Reply {
  const { id, request, status } = outcome;
  return {
    json: outcome,
    exitCode: RUN_EXIT_CODES[status],
    text: async () =>
      lines(
        request && `${drawRequest(await (await context.open()).review(id))}\n`,
        "undone" in outcome && request
          ? `The undo of plan ${id} ${status === "halted" ? "waits for a person" : "has failed"}.`
          : describeStatus(outcome),
        "undone" in outcome && describeUndo(outcome),
        nextLine(context, outcome),
      ),
  };
}
