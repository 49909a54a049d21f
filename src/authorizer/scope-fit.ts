import type { Mismatch } from "../divergence/divergence.js";
import { mismatchesOf } from "../divergence/envelope.js";
import type { Projection } from "../divergence/usage.js";
import type { Call } from "../plan/call.js";
import { NO_BINDINGS } from "../plan/expression.js";
import { sameContent, type ResolvedPlan } from "../plan/resolved-plan.js";
import { isAbove } from "../plan/tool-contract.js";
import type { PlanState } from "../state/plan-state.js";
import type { Allowance, ScopeState } from "../state/scope-state.js";
import { jsonEqual, own, type Json } from "../util/json.js";
import { getOrCreate, memoFor } from "../util/maps.js";

export type ScopeFit =
  | { kind: "fit"; allowance: Allowance }
  | { kind: "misfit"; message: string; mismatches?: Mismatch[] | undefined };

const sameData = (one: unknown, other: unknown): boolean => jsonEqual(one as Json, other as Json);

export const scopeName = ({ resolved, id }: ScopeState): string => `scope ${resolved.document.scope} (${id})`;

function findMismatch({ resolved }: ScopeState, plan: PlanState, tool: string): string {
  const { agent, environment, tools } = plan.resolved;
  if (!sameData(resolved.agent, agent))
    return `it is for agent ${resolved.agent.name}, version ${resolved.agent.version}`;
  if (resolved.environment !== environment) return `it is for the environment ${resolved.environment}`;
  if (!own(resolved.tools, tool)) return `it has no entry for ${tool}`;
  if (!sameData(own(resolved.tools, tool), own(tools, tool)))
    return `${tool} has changed since it was signed`;
  if (own(tools, tool)!.pinContent) return `a person must read the files that ${tool} is given`;
  if (resolved.runbook && !sameContent(resolved.runbook, plan.submitted))
    return `it is only for the runbook ${resolved.document.runbook} as that was when signed`;
  return "";
}

const mismatchesOfRevision = memoFor((_revision: ResolvedPlan) => new Map<string, string>());

/** Why a scope is not for this plan's use of a tool at all, or "" if it is. */
export function scopeMismatch(scope: ScopeState, plan: PlanState, tool: string): string {
  return getOrCreate(mismatchesOfRevision(plan.resolved), `${scope.id} ${tool}`, () =>
    findMismatch(scope, plan, tool),
  );
}

/** The entry of an active scope that takes a call. */
export function fitScope(scope: ScopeState, call: Call, now: number, counting?: Projection): ScopeFit {
  const status = scope.statusAt(now);
  if (status === "approved") return entryFor(scope, call, now, counting);
  return { kind: "misfit", message: `${scopeName(scope)} is ${status}` };
}

/** Limits are checked against the usage so far and the calls in `counting`. Without it, they are not checked. */
export function entryFor(scope: ScopeState, call: Call, now: number, counting?: Projection): ScopeFit {
  const misses: { distance: number; reason: string; mismatches?: Mismatch[] }[] = [];
  const bindings = { ...NO_BINDINGS, now: new Date(now) };
  for (const allowance of scope.byTightness) {
    if (allowance.source.tool !== call.tool.name) continue;
    const faults = allowance.envelope.faults(call, bindings, call.unknownArgs.length > 0);
    if (faults.length > 0) {
      const reason = faults.map(({ message }) => message).join("; ");
      misses.push({ distance: faults.length, reason, mismatches: mismatchesOf(faults) });
    } else if (isAbove(call.reversibility, allowance.reversibility))
      misses.push({ distance: 0, reason: `it allows no ${call.reversibility} call here` });
    else {
      const excess = counting?.of(allowance.usageAt(now)).excess(allowance.bounds, call);
      if (!excess) return { kind: "fit", allowance };
      const by = allowance.usageAt(now).excess(allowance.bounds, call)
        ? ""
        : ", once the plan's earlier calls are counted";
      const { per } = allowance.source.limits ?? {};
      misses.push({ distance: 0, reason: `${excess.message}${per ? ` (per ${per})` : ""}${by}` });
    }
  }
  const [nearest] = misses.sort((one, other) => one.distance - other.distance);
  if (!nearest) return { kind: "misfit", message: `${scopeName(scope)} has no entry for ${call.tool.name}` };
  return {
    kind: "misfit",
    message: `outside ${scopeName(scope)}: ${nearest.reason}`,
    mismatches: nearest.mismatches,
  };
}
