import { possibleCalls } from "../authorizer/lookahead.js";
import { fitScope, scopeMismatch, scopeName } from "../authorizer/scope-fit.js";
import { Projection } from "../divergence/usage.js";
import type { Contracts } from "../plan/tool-contract.js";
import type { PlanState } from "../state/plan-state.js";
import type { ScopeState } from "../state/scope-state.js";
import { own } from "../util/json.js";

export type Cover =
  /** Step id to scope id, for every write. */
  | { kind: "covered"; scopes: Record<string, string> }
  /** What did not fit. It is empty if no scope has to do with any write that is left uncovered. */
  | { kind: "uncovered"; misfits: string[] };

/** Finds a scope for each write of a plan, going by the values that are known. One with room left is preferred. */
export function coverPlan(
  state: PlanState,
  candidates: readonly ScopeState[],
  tools: Contracts,
  now: number,
): Cover {
  if (candidates.length === 0) return { kind: "uncovered", misfits: [] };
  const scopes: Record<string, string> = {};
  const misfits: string[] = [];
  let isNearMiss = false;
  for (const step of state.plan.steps.values()) {
    if (step.reversibility === "reversible") continue;
    const misfitOf = (scope: ScopeState, needsRoom = false): string | undefined => {
      const mismatch = scopeMismatch(scope, state, step.tool);
      if (mismatch) return `${scopeName(scope)} does not apply: ${mismatch}`;
      for (const call of possibleCalls(state.progress, step, tools)) {
        const fit = fitScope(scope, call, now, needsRoom ? Projection.FROZEN : undefined);
        if (fit.kind === "misfit") return fit.message;
      }
      return undefined;
    };
    const relevant = candidates.filter((scope) => own(scope.resolved.tools, step.tool));
    const reasons = relevant.map((scope) => misfitOf(scope));
    const fitting = relevant.filter((_, index) => reasons[index] === undefined);
    const chosen = (fitting.length > 1 && fitting.find((scope) => !misfitOf(scope, true))) || fitting[0];
    if (chosen) scopes[step.id] = chosen.id;
    else if (relevant.length === 0) misfits.push(`step ${step.id}: no scope allows ${step.tool}`);
    else misfits.push(...reasons.map((reason) => `step ${step.id}: ${reason}`));
    isNearMiss ||= !chosen && relevant.length > 0;
  }
  const isCovered = misfits.length === 0 && Object.keys(scopes).length > 0;
  return isCovered ? { kind: "covered", scopes } : { kind: "uncovered", misfits: isNearMiss ? misfits : [] };
}
