import type { DivergenceKind, Mismatch } from "../divergence/divergence.js";
import { maskFields } from "../policy/mask.js";
import type { Json } from "../util/json.js";
import type { Rehearsal } from "./rehearsal.js";
import { asStored } from "./tool-result.js";

export interface RecordedCall {
  tool: string;
  args?: unknown;
  result?: unknown;
}

export interface CheckedCall extends Partial<Mismatch> {
  verdict: "allow" | "diverge" | "deny" | "invalid";
  kind?: DivergenceKind;
  step?: string;
  rule?: string;
  message?: string;
}

function checkCall(rehearsal: Rehearsal, { tool, args, result }: RecordedCall): CheckedCall {
  let decision = rehearsal.judge.proposal(tool, args, rehearsal.now);
  // A guard would run these reads for the agent.
  while (
    "reads" in decision &&
    decision.reads?.length &&
    decision.reads.every((slot) => rehearsal.assume(slot))
  ) {
    decision = rehearsal.judge.proposal(tool, args, rehearsal.now);
  }
  if (decision.verdict === "allow") {
    const { step, masked } = decision;
    const seen: Json = step && (step.isNamed || step.expect) ? maskFields(asStored(result), masked) : null;
    const unexpected = rehearsal.play(decision, seen);
    if (!step) return { verdict: "allow" };
    return unexpected
      ? { verdict: "diverge", kind: "expectation", step: step.id, message: unexpected }
      : { verdict: "allow", step: step.id };
  }
  const { kind, step, path, approved, allowed, proposed, rule, message } =
    decision.verdict === "invalid" ? (decision as CheckedCall) : decision.divergence;
  const details = {
    kind: decision.verdict === "deny" ? undefined : kind,
    step,
    path,
    approved,
    allowed,
    proposed,
    rule,
    message,
  };
  return {
    verdict: decision.verdict,
    ...Object.fromEntries(Object.entries(details).filter(([, value]) => value !== undefined)),
  };
}

/** Judges a transcript as a guard would, call by call. Only an allowed call uses anything up. */
export function checkCalls(rehearsal: Rehearsal, calls: readonly RecordedCall[]): CheckedCall[] {
  return calls.map((call) =>
    typeof call?.tool === "string"
      ? checkCall(rehearsal, call)
      : { verdict: "invalid", message: "A call needs a tool, as in { tool, args }." },
  );
}
