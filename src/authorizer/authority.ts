import { divergenceOf, type Call, type Divergence } from "../divergence/divergence.js";
import { placeOf, type Placement } from "../divergence/placement.js";
import type { Usage } from "../divergence/usage.js";
import type { PolicyResult } from "../policy/policy.js";
import type { AuthorizedBy } from "../state/events.js";
import type { PlanState } from "../state/plan-state.js";
import { Allowance, type ScopeState } from "../state/scope-state.js";
import { own } from "../util/json.js";
import { entryFor, fitScope, scopeMismatch } from "./scope-fit.js";

export interface Warrant {
  authority: AuthorizedBy;
  /** The scope entry that the call uses up. */
  allowance?: Allowance;
}

/** Finds who has allowed a call that fits the plan: a person, a scope or the policy. */
export class Authorities {
  readonly #state: PlanState;
  readonly #scopes: ReadonlyMap<string, ScopeState>;
  #mismatches = new Map<string, string | undefined>();
  #revision = 0;

  constructor(state: PlanState, scopes: ReadonlyMap<string, ScopeState>) {
    this.#state = state;
    this.#scopes = scopes;
  }

  warrantFor(
    call: Call,
    { step, element, exception }: Placement,
    ruling: PolicyResult,
    now: number,
    usageOf?: (allowance: Allowance) => Usage,
  ): Warrant | Divergence {
    const { approval, signedSteps, exceptionRevisions } = this.#state;
    if (step) {
      const signedAs =
        exception === undefined ? signedSteps.get(step.id) : exceptionRevisions.get(step.id)?.[exception];
      const revision = signedAs ?? (approval?.by === "signature" ? approval.revision : undefined);
      if (revision !== undefined) return { authority: { by: "signature", revision } };
    }
    const place = placeOf({ step, element });
    const scope =
      approval?.by === "scope" && step ? this.#scopes.get(own(approval.scopes, step.id) ?? "") : undefined;
    if (scope) {
      const mismatch = this.#mismatchOf(scope, call.tool.name);
      const fit = mismatch
        ? { message: `scope ${scope.id} does not apply: ${mismatch}` }
        : fitScope(scope, call, now, usageOf ?? ((entry) => entry.usageAt(now)));
      if (fit instanceof Allowance) return { authority: { by: "scope", scope: scope.id }, allowance: fit };
      return divergenceOf("scope", call, fit.message, { ...place, mismatches: fit.mismatches });
    }
    if (call.reversibility === "irreversible")
      return divergenceOf(
        "reversibility",
        call,
        "this call is irreversible, and no person has signed it",
        place,
      );
    if (ruling.effect === "require_approval")
      return divergenceOf("policy", call, ruling.reason!, { ...place, rule: ruling.rule });
    return { authority: { by: "policy", rule: ruling.rule } };
  }

  /** Whether an entry of the scope fits the call, whatever is left of the scope's time and limits. */
  scopeAllows(id: string, call: Call, now: number): boolean {
    const scope = this.#scopes.get(id);
    return scope !== undefined && scope.grants.length > 0 && entryFor(scope, call, now) instanceof Allowance;
  }

  #mismatchOf(scope: ScopeState, tool: string): string | undefined {
    if (this.#revision !== this.#state.revision)
      [this.#revision, this.#mismatches] = [this.#state.revision, new Map()];
    const key = `${scope.id} ${tool}`;
    if (!this.#mismatches.has(key)) this.#mismatches.set(key, scopeMismatch(scope, this.#state, tool));
    return this.#mismatches.get(key);
  }
}
