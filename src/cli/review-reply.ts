import { Option } from "commander";
import type { Review } from "../internal.js";
import type { Context, Reply } from "./context.js";
import { lines } from "./layout.js";
import { colors } from "./output.js";
import { renderReview } from "./review/render-review.js";
import { describeStatus, nextLine, type AnyOutcome } from "./status.js";

export function allRowsOption(): Option {
  return new Option("--all", "show every row of a batch, and every read");
}

/** A review, fitted to the terminal. */
export function drawReview(review: Review, allRows?: boolean): string {
  const width = process.stdout.columns || process.stderr.columns || undefined;
  return renderReview(review, { color: colors.isColorSupported, width, allRows });
}

export function reviewText(context: Context, outcome: AnyOutcome, review: Review, allRows?: boolean): string {
  return lines(drawReview(review, allRows), "", describeStatus(outcome), nextLine(context, outcome));
}

/** Where a plan or scope stands, under its review for a person. */
export function reviewReply(context: Context, outcome: AnyOutcome): Reply {
  return {
    json: outcome,
    text: async () => reviewText(context, outcome, await (await context.open()).review(outcome.id)),
  };
}
