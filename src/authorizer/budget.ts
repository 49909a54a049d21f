import { CallStep } from "../divergence/compiled-plan.js";
import type { Divergence } from "../divergence/divergence.js";
import type { ResolvedPlan } from "../plan/resolved-plan.js";
import {
  DEFAULT_LIMITS,
  describeShortfall,
  runBudget,
  type Budget,
  type BudgetKey,
} from "../policy/budget.js";
import { memoFor } from "../util/maps.js";
import type { Decision, Facts } from "./decision.js";

const budgetOfRevision = memoFor(({ document }: ResolvedPlan, { state, policy }: Facts) =>
  runBudget(policy.agent.budget, document.budget, state.raised),
);

export const budgetOf = (facts: Facts): Budget => budgetOfRevision(facts.state.resolved, facts);

export function budgetDivergence(key: BudgetKey, limit: number, needed: number, tool: string): Divergence {
  const message = describeShortfall(key, limit, needed);
  return { kind: "budget", tool, message, path: `/${key}`, approved: limit, proposed: needed };
}

/** Turns an allowed call into a divergence if the run has used up its calls. */
export function withinBudget(decision: Decision, facts: Facts): Decision {
  if (decision.kind !== "allow") return decision;
  const { spend, calls, plan, progress } = facts.state;
  const { maxCalls } = budgetOf(facts);
  const isFreeRead = decision.placement === undefined;
  const isUsedUp =
    maxCalls === undefined
      ? isFreeRead && calls.freeReadsTried >= DEFAULT_LIMITS.freeReads
      : spend.calls >= maxCalls;
  if (!isUsedUp) return decision;
  // Asking for one call at a time would ask again at the next, so the request covers what the plan has left.
  let left = !isFreeRead ? 0 : maxCalls === undefined ? DEFAULT_LIMITS.freeReads : 10;
  const mostOf = ({ bounds, block }: CallStep): number =>
    Math.min(bounds.calls, (block.forEach && progress.knownSizeOf(block)) || Infinity);
  for (const step of plan.steps.values())
    left += Math.max(mostOf(step) - calls.stepStates.of(step.id).usage.calls, 0);
  const needed = spend.calls + Math.max(left, 1);
  return {
    kind: "diverge",
    divergence: budgetDivergence("maxCalls", maxCalls ?? spend.calls, needed, decision.call.tool.name),
  };
}
