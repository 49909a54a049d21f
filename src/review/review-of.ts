import { checkAnswer } from "../approvals/decide.js";
import type { AnyState } from "../state/load.js";
import type { Request } from "../state/request.js";
import { digestOfChoice } from "../state/shown.js";
import { BEHIND } from "../store/witness.js";
import { RefusedError } from "../util/errors.js";
import { answersTo } from "./answers.js";
import { earlierAnswerFacts } from "./comments.js";
import type { ReviewContext } from "./context.js";
import { signingFacts } from "./facts.js";
import { planReview } from "./plan-review.js";
import type { Review } from "./review.js";
import { scopeReview } from "./scope-review.js";
import { signingOf } from "./signing.js";
import { budgetWarnings, skipWarnings } from "./warnings.js";

function typeOf(state: AnyState, { now, skip }: ReviewContext): Review["type"] {
  const type = state.requestAt(now)?.type ?? "none";
  if (!skip) return type;
  if (type !== "amendment")
    throw new RefusedError("state", `The ${state.kind} ${state.id} has no diverging calls to skip.`);
  checkAnswer(state, state.request!.digest, { action: "skip" }, now);
  return "skip";
}

function digestsOf(
  request: Request,
  { shown, skip, repeats }: ReviewContext,
): Pick<Review, "digest" | "requestDigest"> {
  const choice = skip ? "skip" : shown?.content.repeats && repeats;
  const plain = shown?.digest ?? request.digest;
  const digest = choice ? digestOfChoice(plain, choice) : plain;
  return digest === request.digest ? { digest } : { digest, requestDigest: request.digest };
}

/** The review of whatever a plan or scope waits on. It needs no tools, no store and no model, and changes nothing. */
export function reviewOf(state: AnyState, context: ReviewContext): Review {
  const { id, kind, revision, request, expiresAt } = state;
  const { now, trust, reader } = context;
  const type = typeOf(state, context);
  const body = state.kind === "plan" ? planReview(state, type, context) : scopeReview(state, now);
  const isAsked = type !== "none";
  const digests = isAsked ? digestsOf(request!, context) : undefined;
  const signing = digests && trust && signingOf(state, digests.digest!, { trust, now, reader });
  // The copy keeps a caller from reaching the state through a value that the review shows.
  return structuredClone({
    id,
    kind,
    type,
    status: state.statusAt(now),
    revision,
    ...digests,
    ...body,
    ...(context.isBehind && { headline: [BEHIND, ...(isAsked ? body.headline : [])] }),
    warnings: [...skipWarnings(type, signing), ...body.warnings, ...(isAsked ? budgetWarnings(context) : [])],
    reasons: (isAsked && request!.reasons) || [],
    facts: [
      ...body.facts,
      ...signingFacts(state, type, context),
      ...earlierAnswerFacts(state, trust),
      ...(signing?.facts ?? []),
    ],
    quorum: signing?.quorum ?? [],
    ...(signing && { signing }),
    ...(expiresAt !== undefined && { expiresAt }),
    answers: answersTo(type, state, now),
  });
}
