import { effectKeyIn } from "../state/effects.js";
import { needsChoice, unbuildableIn, type Shown } from "../state/shown.js";
import { count, figure } from "../util/words.js";
import { describeCall } from "./calls.js";
import type { PlanContext } from "./context.js";
import { approvalEffect } from "./effects.js";
import { previewInForce } from "./remaining-work.js";
import { repeatSentences } from "./repeat-words.js";
import type { Review } from "./review.js";
import { caution } from "./warnings.js";

function answerWords(outside: NonNullable<Shown["outside"]>): string {
  const [{ length }, unbuildable] = [outside.calls, unbuildableIn(outside)];
  const them = length === 1 ? "it" : "them";
  if (outside.action === "drop" || unbuildable === length) return `drops ${them}, and whatever needs ${them}`;
  return unbuildable === 0
    ? `ADMITS ${them}`
    : `ADMITS ${figure(length - unbuildable)}, and drops ${figure(unbuildable)} that cannot be made`;
}

/** What the review of a waiting plan says beyond its document: repeats, calls that are out of bounds, and renewal. */
export function besidePlan(
  context: PlanContext,
): Pick<Review, "headline" | "warnings" | "calls" | "repeats" | "outside"> {
  const { state, shown, repeats: choice } = context;
  const { repeats = [], outside } = shown?.content ?? {};
  const admits = outside?.action === "admit";
  const isSignedOtherwise = state.signatures.some(
    ({ statement: { answer } }) =>
      answer.preview !== shown?.digest || answer.repeats !== (choice ?? answer.repeats),
  );
  const isChoiceOpen = choice === undefined && needsChoice(repeats);
  // What is dropped is not sent again, whatever the choice.
  const dropped = new Set(
    admits ? [] : outside?.calls.map(({ divergence }) => effectKeyIn(divergence, state.resolved)?.key),
  );
  const decided = [...(previewInForce(state, context)?.repeats ?? [])].filter(
    ([key, { copies }]) => isChoiceOpen || copies !== undefined || !dropped.has(key),
  );
  return {
    headline: [
      ...repeatSentences(new Map(decided), isChoiceOpen),
      ...(outside
        ? [
            `${count(outside.calls.length, "call is", "calls are")} OUT OF BOUNDS. Approving ${answerWords(outside)}.`,
          ]
        : []),
      ...(state.isRenewed ? ["The plan had expired. Approving lets it go on from where it stands."] : []),
    ],
    warnings: isSignedOtherwise
      ? [
          caution(
            "Somebody has signed this plan with other values or choices than these. Only equal signatures add up.",
          ),
        ]
      : [],
    calls: (admits ? outside.calls : []).map(({ divergence }) =>
      describeCall(context, divergence, approvalEffect(divergence, state.request!, state.plan)),
    ),
    ...(repeats.length > 0 && {
      repeats: {
        calls: repeats.length,
        plans: [...new Set(repeats.map(({ plan }) => plan))],
        choice,
        needsChoice: isChoiceOpen,
      },
    }),
    ...(outside && { outside: { calls: outside.calls.length, action: outside.action } }),
  };
}
