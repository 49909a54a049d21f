import type { Refusal } from "../authorizer/decision.js";
import type { Miss } from "../divergence/match/match.js";
import type { Malformed } from "../plan/call.js";
import type { CallRecord } from "../state/call-record.js";
import { earlierWords } from "../state/effects.js";

export const ALREADY_MADE = "This exact call was already made, and was not sent again.";
export const HOW_TO_REPEAT =
  'So it has NOT run now. To make it again, request an amendment with your reason. In a plan, a call that is meant to come twice needs "limits": {"calls": N, "repeat": true}.';

/** Why a call was refused, as a clause. */
export function reasonOf(refusal: Refusal): string {
  if ("divergence" in refusal) return refusal.divergence.message;
  if ("reason" in refusal) return refusal.reason;
  if (refusal.kind === "repeat") return `it was ${earlierWords(refusal.earlier)}. Go on without it`;
  if (refusal.kind === "contended") return "another plan is making it now. Try again in a moment";
  return refusal.kind === "closed" ? "the run takes no calls now" : "its step is not ready for it";
}

/** What a live agent is told about a call that was not made, and that needs no person. */
export function invalidMessage(refusal: Refusal | Miss | Malformed): string {
  if ("message" in refusal) return refusal.message;
  // The agent must repeat that call itself. If it were sent unannounced, the agent's repeat could pass for a second call.
  if (refusal.kind === "in-doubt")
    return `Too early: the last call of step ${refusal.record.step} may or may not have happened. Repeat it first, which is safe.`;
  return refusal.kind === "resend" ? ALREADY_MADE : `The call was not made: ${reasonOf(refusal)}.`;
}

/** A retryable call as its request shows it, when only a person may have it sent again. */
export function needingSignature(record: CallRecord, refusal: Refusal): CallRecord {
  const held = { seen: refusal.kind === "unsigned" ? refusal.seen : undefined };
  return {
    ...record,
    held,
    problem: `${record.problem}; it cannot be sent again unasked: ${reasonOf(refusal)}`,
  };
}
