import { activeScopes } from "../approvals/active-scopes.js";
import { planMismatch } from "../authorizer/scope-fit.js";
import type { Deps } from "../deps.js";
import { PlanState } from "../state/plan-state.js";
import { sharedScope } from "../state/scope-cache.js";
import { ScopeState } from "../state/scope-state.js";
import { InputError } from "../util/errors.js";

/** The scopes that a run rests on, and every other active one that could cover one of its calls. */
export async function scopesOf(deps: Deps, state: PlanState): Promise<Map<string, ScopeState>> {
  const { approval, calls, plan, resolved } = state;
  const scopes = new Map<string, ScopeState>();
  for (const id of [...(approval?.by === "scope" ? Object.values(approval.scopes) : []), ...calls.scopes]) {
    if (scopes.has(id)) continue;
    const scope = await sharedScope(deps, id).catch((error: unknown) => {
      throw error instanceof InputError ? state.tampered(`its scope ${id} does not exist`) : error;
    });
    scopes.set(id, scope);
  }
  // A plan that needed nobody may come to need somebody, by a value that was not known.
  const mayAsk = (): boolean =>
    Object.values(resolved.tools).some(({ escalates }) => escalates) ||
    (deps.config.policy ?? []).some(({ effect }) => effect === "require_approval");
  if (state.ended || (approval?.by !== "scope" && !(approval?.by === "policy" && mayAsk()))) return scopes;
  for (const scope of await activeScopes(deps, resolved, scopes))
    if ([...plan.byTool.keys()].some((tool) => !planMismatch(scope, state, tool)))
      scopes.set(scope.id, scope);
  return scopes;
}
