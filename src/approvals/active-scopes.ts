import type { Deps } from "../deps.js";
import type { Owner } from "../plan/owner.js";
import { sharedScope } from "../state/scope-cache.js";
import type { ScopeState } from "../state/scope-state.js";
import { listStreams } from "../store/listings.js";
import { messageOf } from "../util/errors.js";

/** The scopes that are signed and current, of one plan's tenant or of all. One that does not verify is logged, and grants nothing. */
export async function activeScopes(
  deps: Deps,
  owner: Owner | "all",
  except?: ReadonlyMap<string, unknown>,
): Promise<ScopeState[]> {
  const tenant = owner === "all" ? undefined : (owner.tenant ?? null);
  const listed = await deps.journal.driver.read(
    listStreams(
      { kind: "scope", status: "approved", tenant, limit: 10_000 },
      deps.clock(),
      deps.journal.driver.dialect,
    ),
  );
  const scopes: ScopeState[] = [];
  for (const { id } of listed.toReversed()) {
    if (except?.has(id)) continue;
    try {
      const scope = await sharedScope(deps, id);
      // A plan's commits catch up by themselves. Nothing does for whoever looks at all scopes.
      if (owner === "all" || scope.grants.length === 0) await deps.journal.refresh(scope);
      deps.trust.verify(scope);
      scopes.push(scope);
    } catch (error) {
      deps.logger.warn({}, `A scope is passed over: ${messageOf(error)}`);
    }
  }
  return scopes;
}
