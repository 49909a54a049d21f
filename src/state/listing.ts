import type { ResolvedPlan } from "../plan/resolved-plan.js";
import type { Spend } from "../policy/budget.js";
import type { Details, Listing } from "../store/stream.js";
import { askedAmounts } from "./asked-amounts.js";
import type { CallCounts } from "./call-table.js";
import { detailsOf, shortParams, type Detailed } from "./details.js";
import type { EventOf } from "./events.js";
import { outlastsApproval, type Request } from "./request.js";
import type { Approval, PlanStatus } from "./status.js";

// A plan's row in a list, and when that row must be looked at again.

export interface PlanSummary {
  goal: string;
  agent: string;
  revision: number;
  approvedBy: Approval["by"] | undefined;
  request: Request["type"] | undefined;
  calls: CallCounts;
  isPartlyUndone?: true;
  spend: Spend;
}

/** What a row is drawn from. */
interface ListedPlan extends Detailed {
  readonly resolved: ResolvedPlan;
  readonly ended: EventOf<"ended"> | undefined;
  readonly pause: EventOf<"paused"> | undefined;
  readonly revision: number;
  readonly approval: Approval | undefined;
  readonly calls: { readonly counts: CallCounts; readonly isPartlyUndone: boolean };
  readonly spend: Spend;
  readonly stopping: EventOf<"stopping"> | undefined;
  readonly hasBegunCleanUp: boolean;
  readonly expiresAt: number | undefined;
  readonly mayOweCleanUp: boolean;
  readonly isQueued: boolean;
  statusAt(now: number): PlanStatus;
  isExpired(now: number): boolean;
}

/** When a person must be told that the clean-up has not run, unless a process has run it by then. */
export function cleanUpDueAt(plan: ListedPlan): number | undefined {
  const { mayOweCleanUp, request, stopping, pause, isQueued, expiresAt } = plan;
  if (!mayOweCleanUp || outlastsApproval(request)) return undefined;
  if (request || isQueued) return expiresAt;
  const wasCutOff = pause?.reason !== undefined && (stopping !== undefined || plan.hasBegunCleanUp);
  return wasCutOff || (stopping && stopping.status !== "failed") ? 0 : expiresAt;
}

/** A person who refuses a failed plan's undo or clean-up ends it again, which is no new failure. */
function failureOf({ ended, pause, request, spend }: ListedPlan): Listing["failure"] {
  const hasFailed = ended ? ended.status === "failed" && ended.by === undefined : pause?.failed && !request;
  return hasFailed ? { event: ended ?? pause!, calls: spend.calls } : undefined;
}

export function listingOf(plan: ListedPlan, now: number): Listing & { summary: PlanSummary } {
  const { resolved, revision, approval, request, calls, spend } = plan;
  const goal = resolved.document.goal.slice(0, 500).toWellFormed();
  // A row that expires stops waiting. One whose request outlasts the approval is written again instead.
  const outlasts = outlastsApproval(request);
  const status = plan.statusAt(outlasts ? now : 0);
  const dueAt = outlasts && !plan.isExpired(now) ? plan.expiresAt : cleanUpDueAt(plan);
  const expires = !outlasts && status !== "cancelled" && status !== "rejected";
  const expiresAt = expires ? plan.expiresAt : undefined;
  const standing = { approvedBy: approval?.by, request: request?.type, calls: calls.counts, spend };
  const summary = {
    goal,
    agent: resolved.agent.name,
    revision,
    ...standing,
    ...(calls.isPartlyUndone && { isPartlyUndone: true as const }),
  };
  const details = (): Details =>
    detailsOf(plan, [goal], { params: shortParams(resolved), amounts: askedAmounts(resolved) });
  return { status, waiting: request?.digest, expiresAt, dueAt, summary, details, failure: failureOf(plan) };
}
