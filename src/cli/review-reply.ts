import type { Review } from "../internal.js";
import type { Context, Reply } from "./context.js";
import { lines } from "./layout.js";
import { colors } from "./output.js";
import { isInteractive } from "./prompts.js";
import { renderReview } from "./review/render-review.js";
import { statusText, type AnyOutcome } from "./status.js";

/** A review, fitted to the terminal. */
export function drawReview(review: Review, allRows?: boolean): string {
  const width = process.stdout.columns || process.stderr.columns || undefined;
  return renderReview(review, { color: colors.isColorSupported, width, allRows });
}

/** A program that reads a review gets a preview only if it asks for one. */
export function defaultPreview({ json }: Context): "auto" | false {
  return isInteractive() && !json && "auto";
}

/** Where a plan or scope stands, under its review for a person. The review is loaded unless it is given. */
export function reviewReply(
  context: Context,
  outcome: AnyOutcome,
  review?: Review,
  allRows?: boolean,
): Reply {
  const text = async (): Promise<string> => {
    const shown =
      review ?? (await (await context.open()).review(outcome.id, { preview: defaultPreview(context) }));
    return lines(drawReview(shown, allRows), "", statusText(context, outcome));
  };
  return { json: { ...outcome, review }, text };
}
