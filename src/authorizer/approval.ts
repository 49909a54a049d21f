import type { CallStep } from "../divergence/compiled-plan.js";
import { diverge, placeOf, type Placement } from "../divergence/placement.js";
import { roundOf } from "../divergence/step-states.js";
import { Projection } from "../divergence/usage.js";
import type { Call } from "../plan/call.js";
import type { PolicyResult } from "../policy/policy.js";
import type { AuthorizedBy } from "../state/events.js";
import type { PlanState } from "../state/plan-state.js";
import type { ScopeState } from "../state/scope-state.js";
import { own } from "../util/json.js";
import type { Decision, Facts } from "./decision.js";
import { fitScope, scopeMismatch, type ScopeFit } from "./scope-fit.js";

/** The revision under which a person signed this step, or this exception. */
export function signedRevision({ step, exception }: Placement, state: PlanState): number | undefined {
  const { approval, signedSteps, exceptionRevisions } = state;
  const revision =
    exception === undefined ? signedSteps.get(step.id) : exceptionRevisions.get(step.id)?.[exception];
  const isCovered =
    approval?.by === "signature" && roundOf(step.block, state.calls.stepStates) <= approval.round;
  return revision ?? (isCovered ? approval.revision : undefined);
}

/** The first scope that takes the call or, if none does, why not. The scope that the plan was approved under goes first. */
function findScope(
  call: Call,
  step: CallStep,
  { state, scopes, tools, now }: Facts,
  projection = Projection.FROZEN,
): (ScopeFit & { scope: ScopeState }) | undefined {
  const { approval } = state;
  const named = approval?.by === "scope" ? scopes.get(own(approval.scopes, step.id) ?? "") : undefined;
  let refusal: (ScopeFit & { scope: ScopeState }) | undefined;
  for (const scope of named ? [named, ...scopes.values()] : scopes.values()) {
    const mismatch = scopeMismatch(scope, state, call.tool.name, tools);
    const fit: ScopeFit = mismatch
      ? { kind: "misfit", message: `scope ${scope.id} does not apply: ${mismatch}` }
      : fitScope(scope, { plan: state, step, call }, now, projection);
    if (fit.kind === "fit") return { ...fit, scope };
    if (scope === named) refusal ??= { ...fit, scope };
  }
  return refusal;
}

/** Finds who has allowed a call that fits the plan: a person, a scope or the policy. */
export function findApproval(
  call: Call,
  placement: Placement | undefined,
  { effect, rule, reason, masked }: PolicyResult,
  facts: Facts,
  projection?: Projection,
): Decision {
  const { state } = facts;
  const revision = placement && signedRevision(placement, state);
  if (revision !== undefined)
    return { kind: "allow", call, placement, authorizedBy: { by: "signature", revision }, masked };

  const { approval } = state;
  const needsScope =
    call.reversibility === "irreversible" ||
    effect === "require_approval" ||
    (approval?.by === "scope" && own(approval.scopes, placement?.step.id ?? "") !== undefined);
  const fit = placement && needsScope ? findScope(call, placement.step, facts, projection) : undefined;
  if (fit?.kind === "misfit")
    return diverge("scope", call, fit.message, { ...placeOf(placement), mismatches: fit.mismatches });
  if (fit) {
    const authorizedBy: AuthorizedBy = { by: "scope", scope: fit.scope.id };
    return { kind: "allow", call, placement, authorizedBy, allowance: fit.allowance, masked };
  }
  const unsigned = "this call is irreversible, and no person has signed it";
  if (call.reversibility === "irreversible")
    return diverge("reversibility", call, unsigned, placeOf(placement));
  if (effect === "require_approval") return diverge("policy", call, reason!, { ...placeOf(placement), rule });
  return { kind: "allow", call, placement, authorizedBy: { by: "policy", rule }, masked };
}
