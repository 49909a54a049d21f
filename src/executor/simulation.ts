import type { Allowed, Facts } from "../authorizer/decision.js";
import type { Deps } from "../deps.js";
import type { ResolvedPlan } from "../plan/resolved-plan.js";
import { unmetExpectation } from "../state/expectation.js";
import { PlanState, type EarlierRun } from "../state/plan-state.js";
import type { Json } from "../util/json.js";
import { intentOf } from "./intent.js";

// A run that is stored nowhere, for `check` and for a dry run.

/** The facts of a plan as if it were signed and started. They can be decided on, and earn no permit. */
export function simulatedFacts(resolved: ResolvedPlan, deps: Deps, after?: EarlierRun): Facts {
  const common = deps.factsOf(resolved.agent.name);
  const state = PlanState.inMemory(resolved, common.now, "running", { after });
  return {
    kind: "plan",
    ...common,
    state,
    scopes: new Map(),
    effects: { get: () => [] },
    setting: resolved,
    holder: "",
    mode: "executor",
  };
}

/** Folds in an allowed call and its result. Returns why that breaks the `expect`, if it does; such a read uses nothing up. */
export function simulateCall(allowed: Allowed, result: Json, { state, now }: Facts): string | undefined {
  state.simulate(intentOf(allowed, ""), now);
  const record = state.calls.unsettled.get(state.seq)!;
  const unexpected = unmetExpectation(state, record, result);
  const status = unexpected && record.reversibility === "reversible" ? "not-done" : "done";
  state.simulate({ type: "outcome", call: record.number, status, result, unexpected }, now);
  return unexpected;
}
