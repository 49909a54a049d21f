import { settingChange, toolChange } from "../authorizer/definitions.js";
import type { Deps } from "../deps.js";
import type { ScopeState } from "../state/scope-state.js";

/** Why a signed scope does not apply under today's configuration. */
export interface ScopeChange {
  /** Set if only the entries for this tool are affected. */
  tool?: string;
  message: string;
}

/** Empty while the scope applies as it was signed. The tools must be loaded. */
export function scopeChanges(deps: Deps, scope: ScopeState): ScopeChange[] {
  const { agent, tools } = scope.resolved;
  const fault = scope.grants.map((grant) => deps.trust.faultOf(grant, "calls")).find(Boolean);
  if (fault) return [{ message: fault }];
  if (!deps.agents.some(({ name }) => name === agent.name))
    return [{ message: `its agent ${agent.name} is no longer configured` }];
  const moved = settingChange(scope, deps.settingOf(agent.name));
  if (moved) return [{ message: moved.message }];

  const changes = Object.entries(tools).flatMap(([name, pin]) => {
    const tool = deps.tools().get(name);
    const message = tool ? toolChange(pin, tool)?.message : `${name} is no longer configured`;
    return message === undefined ? [] : { tool: name, message };
  });
  const isWhole = scope.terms !== undefined || changes.length === Object.keys(tools).length;
  return isWhole ? changes.map(({ message }) => ({ message })) : changes;
}
