import { effectKeyIn } from "../state/effects.js";
import { needsChoice } from "../state/shown.js";
import { count } from "../util/words.js";
import { describeCall } from "./calls.js";
import type { PlanContext } from "./context.js";
import { approvalEffect } from "./effects.js";
import { previewInForce } from "./remaining-work.js";
import { repeatSentences } from "./repeat-words.js";
import type { Review } from "./review.js";
import { caution } from "./warnings.js";

/** What the review of a waiting plan says beyond its document: repeats, calls that are out of bounds, and renewal. */
export function besidePlan(
  context: PlanContext,
): Pick<Review, "headline" | "warnings" | "calls" | "repeats" | "outside"> {
  const { state, shown, repeats: choice } = context;
  const { repeats = [], outside } = shown?.content ?? {};
  const admits = outside?.action === "admit";
  const them = outside?.calls.length === 1 ? "it" : "them";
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
            `${count(outside.calls.length, "call is", "calls are")} OUT OF BOUNDS. Approving ${admits ? `ADMITS ${them}` : `drops ${them}, and whatever needs ${them}`}.`,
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
