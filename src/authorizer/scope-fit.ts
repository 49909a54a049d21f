import type { CallStep } from "../divergence/compiled-plan.js";
import type { Mismatch } from "../divergence/divergence.js";
import { mismatchesOf } from "../divergence/envelope.js";
import type { Projection } from "../divergence/usage.js";
import type { Call } from "../plan/call.js";
import { NO_BINDINGS } from "../plan/expression.js";
import { sameContent, type ResolvedPlan } from "../plan/resolved-plan.js";
import { isAbove, type Contracts } from "../plan/tool-contract.js";
import type { PlanState } from "../state/plan-state.js";
import type { Allowance, ScopeState } from "../state/scope-state.js";
import { digestOf } from "../util/digest.js";
import { jsonEqual, own, type Json } from "../util/json.js";
import { getOrCreate, memoFor } from "../util/maps.js";

export type ScopeFit =
  | { kind: "fit"; allowance: Allowance }
  | { kind: "misfit"; message: string; mismatches?: Mismatch[] | undefined };

export type PlannedCall = { plan: PlanState; step: CallStep; call: Call };

const sameData = (one: unknown, other: unknown): boolean => jsonEqual(one as Json, other as Json);

export const scopeName = ({ resolved, id }: ScopeState): string => `scope ${resolved.document.scope} (${id})`;

/** As `scopeMismatch`, but for the tools' definitions, which may not be loaded yet. */
export function planMismatch({ resolved, terms }: ScopeState, plan: PlanState, tool: string): string {
  const { agent, environment, params, tenant, context } = plan.resolved;
  if (resolved.tenant !== tenant) return "it is another tenant's";
  const other = Object.entries(resolved.context ?? {}).find(
    ([key, value]) => !sameData(value, own(context, key)),
  );
  if (other) return `it is for a context with another ${other[0]}`;
  if (!sameData(resolved.agent, agent))
    return `it is for agent ${resolved.agent.name}, version ${resolved.agent.version}`;
  if (resolved.environment !== environment) return `it is for the environment ${resolved.environment}`;
  if (!own(resolved.tools, tool)) return `it has no entry for ${tool}`;
  if (own(plan.resolved.tools, tool)?.pinContent) return `a person must read the files that ${tool} is given`;
  if (resolved.runbook && !sameContent(resolved.runbook, plan.submitted))
    return `it is only for the runbook ${resolved.document.runbook} as that was when signed`;
  return terms?.paramsFault(params) ?? "";
}

function pinMismatch(
  { resolved, terms }: ScopeState,
  plan: PlanState,
  tool: string,
  tools: Contracts,
): string {
  // A whole runbook's writes rest on what its reads give, so each of its tools counts.
  const changed = (terms ? Object.keys(resolved.tools) : [tool]).find((name) => {
    const pins = [digestOf(own(resolved.tools, name)!), plan.pinnedFingerprint(name)];
    // Two pins that differ may be the two forms of one tool's.
    return pins[0] !== pins[1] && !pins.every((pin) => tools.get(name)?.hasFingerprint(pin));
  });
  return changed ? `${changed} has changed since it was signed` : "";
}

const knownMismatches = memoFor((_tools: Contracts) =>
  memoFor((_revision: ResolvedPlan) => new Map<string, string>()),
);

/** Why a scope is not for this plan's use of a tool at all, or "" if it is. */
export function scopeMismatch(scope: ScopeState, plan: PlanState, tool: string, tools: Contracts): string {
  return getOrCreate(
    knownMismatches(tools)(plan.resolved),
    `${scope.id} ${tool}`,
    () => planMismatch(scope, plan, tool) || pinMismatch(scope, plan, tool, tools),
  );
}

/** The entry of an active scope that takes a call. */
export function fitScope(scope: ScopeState, call: PlannedCall, now: number, counting?: Projection): ScopeFit {
  const status = scope.statusAt(now);
  if (status === "approved") return entryFor(scope, call, now, counting);
  return { kind: "misfit", message: `${scopeName(scope)} is ${status}` };
}

/** Limits are checked against the usage so far and the calls in `counting`. Without it, they are not checked. */
export function entryFor(
  scope: ScopeState,
  planned: PlannedCall,
  now: number,
  counting?: Projection,
): ScopeFit {
  const { plan, step, call } = planned;
  const usedUp = counting && scope.terms?.runsFault(plan.id, now);
  if (usedUp) return { kind: "misfit", message: `outside ${scopeName(scope)}: ${usedUp}` };
  const misses: { distance: number; reason: string; mismatches?: Mismatch[] }[] = [];
  // An entry that was made from a step passes over the bounds that need the run. The step itself checks those.
  const bindings = {
    ...NO_BINDINGS,
    ...(scope.terms ? { params: plan.resolved.params } : { now: new Date(now) }),
  };
  for (const allowance of scope.byTightness) {
    if (allowance.source.tool !== call.tool.name || (allowance.step ?? step.id) !== step.id) continue;
    const faults = allowance.envelope.faults(call, bindings, !!scope.terms || call.unknownArgs.length > 0);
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
