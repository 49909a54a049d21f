import type { Refusal } from "../authorizer/decision.js";
import type { Miss } from "../divergence/match/match.js";
import { NO_ARGS, parseCall, type Call } from "../plan/call.js";
import { describeProblems } from "../plan/schema-problems.js";
import type { ToolContract } from "../plan/tool-contract.js";
import type { CallRecord } from "../state/call-record.js";

const ALREADY_MADE = "This exact call was already made, and was not sent again.";

/** Why a call was refused, as a clause. */
export function reasonOf(refusal: Refusal): string {
  if ("divergence" in refusal) return refusal.divergence.message;
  if ("reason" in refusal) return refusal.reason;
  return refusal.kind === "closed" ? "the run takes no calls now" : "its step is not ready for it";
}

/** What a live agent is told about a call that was not made, and that needs no person. */
export function invalidMessage(refusal: Refusal | Miss | Malformed): string {
  if ("message" in refusal) return refusal.message;
  return refusal.kind === "resend" ? ALREADY_MADE : `The call was not made: ${reasonOf(refusal)}.`;
}

/** A retryable call as its request shows it, when only a person may have it sent again. */
export function needingSignature(record: CallRecord, refusal: Refusal): CallRecord {
  return { ...record, problem: `${record.problem}; it cannot be sent again unasked: ${reasonOf(refusal)}` };
}

/** The agent can put this right by itself, so no person is asked. */
export interface Malformed {
  kind: "malformed";
  message: string;
}

export function parseProposed(tool: ToolContract, given: unknown, secretArgs = NO_ARGS): Call | Malformed {
  const call = parseCall(tool, given, NO_ARGS, secretArgs);
  if (!("problems" in call)) return call;
  return {
    kind: "malformed",
    message: `The arguments do not fit ${tool.name}: ${describeProblems(call.problems)}.`,
  };
}
