import type { CallStep } from "../divergence/compiled-plan.js";
import { diverge, placeOf, type Placement } from "../divergence/placement.js";
import { Projection } from "../divergence/usage.js";
import type { Call } from "../plan/call.js";
import type { PolicyResult } from "../policy/policy.js";
import type { AuthorizedBy } from "../state/events.js";
import type { PlanState } from "../state/plan-state.js";
import type { ScopeState } from "../state/scope-state.js";
import { own } from "../util/json.js";
import type { Decision, Facts } from "./decision.js";
import { fitScope, scopeMismatch } from "./scope-fit.js";

/** The revision under which a person signed this step, or this exception. */
export function signedRevision({ step, exception }: Placement, state: PlanState): number | undefined {
  const { approval, signedSteps, exceptionRevisions } = state;
  const revision =
    exception === undefined ? signedSteps.get(step.id) : exceptionRevisions.get(step.id)?.[exception];
  return revision ?? (approval?.by === "signature" ? approval.revision : undefined);
}

/** The scope that the plan's approval names for this step. */
export function scopeFor({ id }: CallStep, { state: { approval }, scopes }: Facts): ScopeState | undefined {
  return approval?.by === "scope" ? scopes.get(own(approval.scopes, id) ?? "") : undefined;
}

/** Finds who has allowed a call that fits the plan: a person, a scope or the policy. */
export function findApproval(
  call: Call,
  placement: Placement | undefined,
  { effect, rule, reason, masked }: PolicyResult,
  facts: Facts,
  projection?: Projection,
): Decision {
  const { state, now } = facts;
  const revision = placement && signedRevision(placement, state);
  if (revision !== undefined)
    return { kind: "allow", call, placement, authorizedBy: { by: "signature", revision }, masked };

  const scope = placement && scopeFor(placement.step, facts);
  if (scope) {
    const mismatch = scopeMismatch(scope, state, call.tool.name);
    if (mismatch)
      return diverge("scope", call, `scope ${scope.id} does not apply: ${mismatch}`, placeOf(placement));
    const fit = fitScope(scope, call, now, projection ?? Projection.FROZEN);
    if (fit.kind === "misfit")
      return diverge("scope", call, fit.message, { ...placeOf(placement), mismatches: fit.mismatches });
    const authorizedBy: AuthorizedBy = { by: "scope", scope: scope.id };
    return { kind: "allow", call, placement, authorizedBy, allowance: fit.allowance, masked };
  }
  const unsigned = "this call is irreversible, and no person has signed it";
  if (call.reversibility === "irreversible")
    return diverge("reversibility", call, unsigned, placeOf(placement));
  if (effect === "require_approval") return diverge("policy", call, reason!, { ...placeOf(placement), rule });
  return { kind: "allow", call, placement, authorizedBy: { by: "policy", rule }, masked };
}
