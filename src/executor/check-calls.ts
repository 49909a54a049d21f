import { decide } from "../authorizer/authorize.js";
import type { Facts, Refusal } from "../authorizer/decision.js";
import type { Deps } from "../deps.js";
import type { Slot } from "../divergence/compiled-plan.js";
import type { DivergenceKind, Mismatch } from "../divergence/divergence.js";
import type { Placement } from "../divergence/placement.js";
import type { ResolvedPlan } from "../plan/resolved-plan.js";
import { maskFields } from "../policy/mask.js";
import { invalidMessage } from "./refusal-words.js";
import { simulateCall, simulatedFacts } from "./simulation.js";
import { decidePlanned } from "./sources/planned-attempt.js";
import { decideProposed } from "./sources/proposed-attempt.js";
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

/** The parts of a divergence that a checked call shows. */
const SHOWN = ["step", "path", "approved", "allowed", "proposed", "rule", "message"] as const;

/** Simulates a read that a guard would run for the agent. False if the plan uses its result, which is not at hand. */
function assumeRead(slot: Slot, facts: Facts): boolean {
  const decision = slot.step.isNamed || slot.step.expect ? undefined : decidePlanned(slot, facts, decide);
  if (decision?.kind !== "allow") return false;
  simulateCall(decision, null, facts);
  assumeCleanUp(slot, facts);
  return true;
}

/** Plays the clean-up that a guard would run once an element's calls are made. */
function assumeCleanUp({ step: { block }, element }: Placement, facts: Facts): void {
  for (const step of block.members) {
    if (element === undefined || step.phase === "steps") continue;
    const decision = decidePlanned({ step, element }, facts, decide);
    if (decision.kind === "allow") simulateCall(decision, null, facts);
  }
}

function checkCall(call: RecordedCall, facts: Facts): CheckedCall {
  let decision = decideProposed(call, facts, decide);
  const readsOf = (): Slot[] => ("reads" in decision && decision.reads) || [];
  while (readsOf().length > 0 && readsOf().every((slot) => assumeRead(slot, facts)))
    decision = decideProposed(call, facts, decide);
  if (decision.kind === "allow") {
    const step = decision.placement?.step;
    const seen =
      step && (step.isNamed || step.expect) ? maskFields(asStored(call.result), decision.masked) : null;
    const message = simulateCall(decision, seen, facts);
    if (!step) return { verdict: "allow" };
    assumeCleanUp(decision.placement!, facts);
    return message
      ? { verdict: "diverge", kind: "expectation", step: step.id, message }
      : { verdict: "allow", step: step.id };
  }
  if (decision.kind !== "diverge" && decision.kind !== "deny") {
    const step =
      decision.kind === "early" ? decision.step : decision.kind === "resend" && decision.divergence.step;
    return { verdict: "invalid", ...(step && { step }), message: invalidMessage(decision as Refusal) };
  }
  const { divergence } = decision;
  const shown = SHOWN.filter((key) => divergence[key] !== undefined).map((key) => [key, divergence[key]]);
  const kind = decision.kind === "diverge" && { kind: divergence.kind };
  return { verdict: decision.kind, ...kind, ...Object.fromEntries(shown) };
}

/** Decides on a transcript as a guard would, call by call. Only an allowed call uses anything up. */
export function checkCalls(
  deps: Deps,
  resolved: ResolvedPlan,
  calls: readonly RecordedCall[],
): CheckedCall[] {
  const facts = simulatedFacts(resolved, deps);
  return calls.map((call) =>
    typeof call?.tool === "string"
      ? checkCall(call, facts)
      : { verdict: "invalid", message: "A call needs a tool, as in { tool, args }." },
  );
}
