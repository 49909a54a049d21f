import type { Call, Mismatch } from "../divergence/divergence.js";
import { mismatchesOf } from "../divergence/envelope.js";
import { possibleCalls } from "../divergence/foreseeable.js";
import type { Usage } from "../divergence/usage.js";
import { parseIntended } from "../operations/resolve-plan.js";
import type { PlanDocument } from "../plan/document.js";
import { NO_BINDINGS } from "../plan/expression.js";
import { isAbove, type Contracts } from "../plan/tool-contract.js";
import type { PlanState } from "../state/plan-state.js";
import type { Allowance, ScopeState } from "../state/scope-state.js";
import { jsonEqual, own, type Json, type JsonObject } from "../util/json.js";

export interface Misfit {
  message: string;
  mismatches?: Mismatch[];
}

const sameData = (one: unknown, other: unknown): boolean => jsonEqual(one as Json, other as Json);

/** `reads` is filled in from the day's tools, so it is no part of what was written. */
export function sameContent(one: PlanDocument, other: PlanDocument): boolean {
  return sameData({ ...one, reads: [] }, { ...other, reads: [] });
}

/** Why a scope is not for this plan's use of a tool at all. These never change during a revision. */
export function scopeMismatch({ resolved }: ScopeState, plan: PlanState, tool: string): string | undefined {
  const { agent, environment, tools } = plan.resolved;
  if (!sameData(resolved.agent, agent))
    return `it is for agent ${resolved.agent.name}, version ${resolved.agent.version}`;
  if (resolved.environment !== environment) return `it is for the environment ${resolved.environment}`;
  if (!own(resolved.tools, tool)) return `it has no entry for ${tool}`;
  if (!sameData(own(resolved.tools, tool), own(tools, tool)))
    return `${tool} has changed since it was signed`;
  if (resolved.runbook && !sameContent(resolved.runbook, plan.submitted)) {
    return `it is only for the runbook ${resolved.document.runbook} as that was when signed`;
  }
  return undefined;
}

type UsageOf = (allowance: Allowance) => Usage;

const nameOf = ({ resolved, id }: ScopeState): string => `scope ${resolved.document.scope} (${id})`;

/** The entry of an active scope that takes a call. */
export function fitScope(scope: ScopeState, call: Call, now: number, usageOf?: UsageOf): Allowance | Misfit {
  const status = scope.statusAt(now);
  return status === "approved"
    ? entryFor(scope, call, now, usageOf)
    : { message: `${nameOf(scope)} is ${status}` };
}

/** Without `usageOf`, limits are not looked at. */
export function entryFor(scope: ScopeState, call: Call, now: number, usageOf?: UsageOf): Allowance | Misfit {
  const name = nameOf(scope);
  let nearest: (Misfit & { distance: number }) | undefined;
  const miss = (distance: number, reason: string, mismatches?: Mismatch[]): void => {
    if (!nearest || distance < nearest.distance)
      nearest = { distance, message: `outside ${name}: ${reason}`, mismatches };
  };
  for (const allowance of scope.allowances) {
    if (allowance.source.tool !== call.tool.name) continue;
    const faults = allowance.envelope.faults(
      call,
      { ...NO_BINDINGS, now: new Date(now) },
      call.later.length > 0,
    );
    if (faults.length > 0)
      miss(faults.length, faults.map(({ message }) => message).join("; "), mismatchesOf(faults));
    else if (isAbove(call.reversibility, allowance.reversibility))
      miss(0, `it allows no ${call.reversibility} call here`);
    else {
      const excess = usageOf?.(allowance).excess(allowance.bounds, call);
      if (!excess) return allowance;
      const { per } = allowance.source.limits ?? {};
      miss(0, `${excess.message}${per ? ` (per ${per})` : ""}`);
    }
  }
  return nearest
    ? { message: nearest.message, mismatches: nearest.mismatches }
    : { message: `${name} has no entry for ${call.tool.name}` };
}

/** The arguments that an entry's limits count. */
export function countedArguments({ bounds }: Allowance, args: JsonObject): JsonObject {
  const names = [...bounds.sums.map(({ path }) => path[0]!), ...bounds.distinct.map(([name]) => name!)];
  return Object.fromEntries(
    names.filter((name) => Object.hasOwn(args, name)).map((name) => [name, args[name]!]),
  );
}

export interface Cover {
  /** Step id to scope id. Undefined unless every write is covered. */
  scopes: Record<string, string> | undefined;
  /** For each write that no scope covers, what did not fit. */
  misfits: string[];
}

/** Finds a scope for each write of a plan, going by the values that are known. One with room left is preferred. */
export function coverPlan(
  state: PlanState,
  candidates: readonly ScopeState[],
  tools: Contracts,
  now: number,
): Cover {
  const scopes: Record<string, string> = {};
  const misfits: string[] = [];
  for (const step of state.plan.steps.values()) {
    if (step.reversibility === "reversible") continue;
    const tool = tools.get(step.tool)!;
    const misfitOf = (scope: ScopeState, usageOf?: UsageOf): string | undefined => {
      const mismatch = scopeMismatch(scope, state, step.tool);
      if (mismatch) return `${nameOf(scope)} does not apply: ${mismatch}`;
      for (const intended of possibleCalls(state.progress, step)) {
        const call = parseIntended(tool, step, intended);
        const fit = "problems" in call ? undefined : fitScope(scope, call, now, usageOf);
        if (fit && "message" in fit) return fit.message;
      }
      return undefined;
    };
    const relevant = candidates.filter((scope) => own(scope.resolved.tools, step.tool));
    const reasons = relevant.map((scope) => misfitOf(scope));
    const fitting = relevant.filter((_, index) => reasons[index] === undefined);
    const roomy =
      fitting.length > 1
        ? fitting.find((scope) => !misfitOf(scope, (allowance) => allowance.usageAt(now)))
        : undefined;
    const chosen = roomy ?? fitting[0];
    if (chosen) scopes[step.id] = chosen.id;
    else
      misfits.push(
        ...(relevant.length > 0 ? reasons : [`no scope allows ${step.tool}`]).map(
          (reason) => `step ${step.id}: ${reason}`,
        ),
      );
  }
  return { scopes: misfits.length === 0 ? scopes : undefined, misfits };
}
