import { decide } from "../authorizer/authorize.js";
import type { Allowed, Decision, Facts } from "../authorizer/decision.js";
import type { Deps } from "../deps.js";
import type { Slot } from "../divergence/compiled-plan.js";
import type { ResolvedPlan } from "../plan/resolved-plan.js";
import { PlanState } from "../state/plan-state.js";
import type { Json } from "../util/json.js";
import { unmetExpectation } from "./call-outcome.js";
import { intentOf } from "./intent.js";
import { plannedAttempt } from "./sources/attempts.js";

// A run that is stored nowhere, for `check` and for a dry run.

/** The facts of a plan as if it were signed and started. They can be decided on, and earn no permit. */
export function simulatedFacts(
  resolved: ResolvedPlan,
  deps: Pick<Deps, "tools" | "policyOf" | "clock">,
): Facts {
  const now = deps.clock();
  return {
    kind: "plan",
    now,
    tools: deps.tools(),
    policy: deps.policyOf(resolved.agent.name),
    state: PlanState.inMemory(resolved, now, "running"),
    scopes: new Map(),
    setting: resolved,
    holder: "",
    mode: "executor",
  };
}

/** What would be decided on the plan's own call for a slot. */
export function decideSlot(slot: Slot, facts: Facts): Decision {
  const attempt = plannedAttempt(slot, facts);
  return attempt.kind === "step" ? decide(attempt, facts) : attempt;
}

/** Plays an allowed call and its result. If that breaks a read's `expect`, nothing is used up. Returns why it does. */
export function simulateCall(allowed: Allowed, result: Json, { state, now }: Facts): string | undefined {
  state.simulate(intentOf(allowed, ""), now);
  const record = state.calls.unsettled.get(state.seq)!;
  const unexpected = unmetExpectation(state, record, result);
  const status = unexpected && record.reversibility === "reversible" ? "not-done" : "done";
  state.simulate({ type: "outcome", call: record.number, status, result, unexpected }, now);
  return unexpected;
}
