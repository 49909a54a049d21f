import { possibleCalls } from "../authorizer/lookahead.js";
import { fitScope, scopeMismatch, scopeName } from "../authorizer/scope-fit.js";
import { CallStep } from "../divergence/compiled-plan.js";
import { loosenessOfEnvelope } from "../divergence/looseness.js";
import { roundOf } from "../divergence/step-states.js";
import type { Call } from "../plan/call.js";
import type { Contracts } from "../plan/tool-contract.js";
import type { PlanState } from "../state/plan-state.js";
import type { ScopeState } from "../state/scope-state.js";
import { own } from "../util/json.js";

export type Cover =
  /** Step id to scope id, for every write. */
  | { kind: "covered"; scopes: Record<string, string> }
  /** What did not fit. It is empty if no scope has to do with any write that is left uncovered. */
  | { kind: "uncovered"; misfits: string[] };

/** The scopes that have the tool, narrowest first: a wide one should be left for the calls that only it takes. */
function scopesFor(tool: string, scopes: readonly ScopeState[]): ScopeState[] {
  const loosenessOf = ({ resolved }: ScopeState): number =>
    Math.max(...resolved.document.allow.filter((entry) => entry.tool === tool).map(loosenessOfEnvelope));
  return scopes
    .filter((scope) => own(scope.resolved.tools, tool))
    .sort((one, other) => loosenessOf(one) - loosenessOf(other));
}

/** The scope to try first, if each of the step's calls fits one. Otherwise why each scope refuses the first that fits none. */
function coverStep(
  state: PlanState,
  step: CallStep,
  scopes: readonly ScopeState[],
  tools: Contracts,
  now: number,
): ScopeState | string[] {
  const misfitOf = (scope: ScopeState, call?: Call): string => {
    const mismatch = scopeMismatch(scope, state, step.tool, tools);
    if (mismatch) return `${scopeName(scope)} does not apply: ${mismatch}`;
    const fit = call && fitScope(scope, { plan: state, step, call }, now);
    return fit?.kind === "misfit" ? fit.message : "";
  };
  let first = Infinity;
  for (const call of possibleCalls(state.progress, step, tools)) {
    const fitting = scopes.findIndex((scope) => !misfitOf(scope, call));
    if (fitting < 0) return scopes.map((scope) => misfitOf(scope, call));
    first = Math.min(first, fitting);
  }
  return scopes[first] ?? scopes.find((scope) => !misfitOf(scope)) ?? scopes.map((scope) => misfitOf(scope));
}

/** Finds scopes for each write of a plan, going by the values that are known. */
export function coverPlan(
  state: PlanState,
  candidates: readonly ScopeState[],
  tools: Contracts,
  now: number,
): Cover {
  if (candidates.length === 0) return { kind: "uncovered", misfits: [] };
  const { stepStates } = state.calls;
  const scopes: Record<string, string> = {};
  const misfits: string[] = [];
  let isNearMiss = false;
  for (const step of state.plan.steps.values()) {
    if (step.reversibility === "reversible" || roundOf(step.block, stepStates) < stepStates.round) continue;
    const relevant = scopesFor(step.tool, candidates);
    const cover = coverStep(state, step, relevant, tools, now);
    if (!Array.isArray(cover)) scopes[step.id] = cover.id;
    else if (relevant.length === 0) misfits.push(`step ${step.id}: no scope allows ${step.tool}`);
    else misfits.push(...cover.map((reason) => `step ${step.id}: ${reason}`));
    isNearMiss ||= Array.isArray(cover) && relevant.length > 0;
  }
  const isCovered = misfits.length === 0 && Object.keys(scopes).length > 0;
  return isCovered ? { kind: "covered", scopes } : { kind: "uncovered", misfits: isNearMiss ? misfits : [] };
}
