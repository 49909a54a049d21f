import { z } from "zod/v4";
import { planBudgetSchema } from "../plan/document.js";

export const budgetSchema = planBudgetSchema.extend({ maxSteps: z.int().min(0).optional() });
export type Budget = z.infer<typeof budgetSchema>;
export type BudgetKey = keyof Budget;

/** What bounds the work that no plan spells out, while the matching budget is unset. */
export const DEFAULT_LIMITS = { planningCalls: 50, planningTokens: 1_000_000, freeReads: 2000 } as const;

export interface Spend {
  calls: number;
  tokens: number;
  costUsd: number;
}

/** A run's budget: the agent's, lowered by the plan's, and raised by what a person has signed. */
export function runBudget(agent: Budget, plan: Budget | undefined, raised: Budget): Budget {
  const limits = { ...agent };
  for (const [key, limit] of Object.entries(plan ?? {}) as [BudgetKey, number | undefined][])
    if (limit !== undefined) limits[key] = Math.min(limit, agent[key] ?? Infinity);
  for (const [key, limit] of Object.entries(raised) as [BudgetKey, number][])
    limits[key] = Math.max(limit, limits[key] ?? 0);
  return limits;
}

export function describeShortfall(key: BudgetKey, limit: number, needed: number): string {
  return `the budget's ${key} is ${limit}, and ${needed} may be needed`;
}

export class BudgetError extends Error {
  override readonly name = "BudgetError";
  /** The limit that would let the work go on. */
  readonly needed: number;

  constructor(
    readonly key: BudgetKey,
    readonly limit: number,
    needed: number,
  ) {
    super(describeShortfall(key, limit, needed));
    this.needed = needed;
  }
}
