import { wasCutShort } from "../divergence/unfinished.js";
import { ownerOf, type Owner } from "../plan/owner.js";
import type { ScopeDocument } from "../plan/scope-document.js";
import type { Spend } from "../policy/budget.js";
import { accountOf, mayBeUndone, type CallAccount } from "../state/account.js";
import { awaitsUndo, type CallRecord } from "../state/call-record.js";
import type { CallCounts, CallTable } from "../state/call-table.js";
import type { PlanState } from "../state/plan-state.js";
import { isBlocking, type Request } from "../state/request.js";
import type { ScopeState, ScopeStatus } from "../state/scope-state.js";
import type { Approval, PlanStatus } from "../state/status.js";
import type { JsonObject } from "../util/json.js";
import { answersTo } from "./answers.js";
import {
  compensationOf,
  progressBeforeStop,
  skippedCalls,
  type CompensationStatus,
  type SkippedCall,
} from "./unmade.js";

export interface FailedCall {
  call: number;
  tool: string;
  step?: string | undefined;
  element?: number | undefined;
  /** For a call over a list: its element counted from 1, as every text gives it. */
  row?: number;
  args: JsonObject;
  /** `made` if its `expect` was false. */
  account: CallAccount;
  error: string;
}

/** Where a plan stands. */
export interface Outcome extends Owner {
  id: string;
  kind: "plan";
  status: PlanStatus;
  /** The digest of the current revision. An answer to a halt names `request.digest` instead. */
  digest: string;
  revision: number;
  goal: string;
  agent: string;
  requester: string;
  approvedBy?: Approval["by"];
  request?: Request;
  /** For a request about an outcome, the actions that `resolve` takes now. */
  resolutions?: string[];
  /** Why it failed, was denied, rejected or cancelled, or was interrupted. */
  reason?: string;
  /** The model's closing words to the person, once it has found the goal reached. Nothing checks them. */
  answer?: string;
  /** For a plan by the built-in planner: what its model made of the results. */
  goalCheck?: "met" | "unmet" | "unchecked";
  /** For `failed`: whether it is over, `run` may go on with it, or it waits for a person. */
  standing?: "over" | "resumable" | "waiting";
  failures?: FailedCall[];
  /** Required calls that a person dropped or skipped, or that another plan had sent, and those that were lost with them. */
  skipped?: SkippedCall[];
  /** It has expired, and `renew` can ask for it again. */
  isRenewable?: true;
  /** A person has signed an undo, or its retry, and `undo` has yet to carry it out. */
  hasSignedUndo?: true;
  /** Some of its undoable calls are undone, and others are still in effect. The status is still that of the run. */
  isPartlyUndone?: true;
  /** How many of the calls that count as in effect have had an undo that gave no result. */
  undosInDoubt?: number;
  /** A process is at work on it, which it may be after a cancel too: with a call in flight, the clean-up or an undo. */
  isUnderWay?: true;
  /** How the rollback and the clean-up went, once the run is ending and has any. */
  rollback?: CompensationStatus;
  cleanUp?: CompensationStatus;
  /** Ids of the required steps that have not finished. */
  remaining: string[];
  calls: CallCounts;
  spend: Spend;
  expiresAt?: number;
}

export interface ScopeOutcome extends Owner {
  id: string;
  kind: "scope";
  status: ScopeStatus;
  digest: string;
  agent: string;
  requester: string;
  document: ScopeDocument;
  request?: Request;
  expiresAt?: number;
  /** For each entry, what is used and what is left. Sums are exact decimals. */
  usage: {
    tool: string;
    per?: string;
    calls: { used: number; left: number };
    sums: Record<string, { used: string; left: string }>;
  }[];
}

function failuresOf(calls: CallTable): FailedCall[] {
  const { givenUp, unsettled, refused } = calls;
  const isFailure = ({ status }: CallRecord): boolean =>
    !["running", "abandoned", "unexpected"].includes(status);
  return [...givenUp, ...unsettled.values(), ...refused.values()]
    .filter(isFailure)
    .sort((one, other) => one.number - other.number)
    .map((record) => {
      const { number: call, tool, step, element, args, problem: error = "" } = record;
      const row = element !== undefined && calls.stepOf(record)?.block.forEach && { row: element + 1 };
      return {
        call,
        tool,
        step,
        element,
        ...row,
        args: structuredClone(args),
        account: accountOf(record),
        error,
      };
    });
}

/** Ids of the required main steps with a call still to make. */
export function remainingSteps(state: PlanState): string[] {
  const { plan, progress, stopping } = state;
  const before = stopping && progressBeforeStop(state);
  const isLeft = (block: (typeof plan.blocks)[number]): boolean =>
    progress.statusOf(block) !== "finished" ||
    (before !== undefined &&
      wasCutShort(block, progress) &&
      before.statusOf(block) !== "finished" &&
      !before.willBePassedOver(block));
  return plan.blocks
    .filter((block) => block.required && block.phase === "steps" && isLeft(block))
    .map(({ id }) => id);
}

/** `unchecked` says why the goal was not checked. */
function goalOf({
  goalCheck: check,
  origin,
  ended,
}: PlanState): Pick<Outcome, "answer" | "goalCheck"> & { unchecked?: string } {
  if (check?.kind === "met") return { goalCheck: "met", answer: check.answer };
  if (check?.kind === "unmet") return { goalCheck: "unmet" };
  const reason =
    check?.kind === "unchecked"
      ? check.reason
      : origin.checksGoal && ended?.status === "completed" && "the model did not see the last results";
  return reason ? { goalCheck: "unchecked", unchecked: `the goal was not checked: ${reason}` } : {};
}

function partiesOf({ requester, resolved }: PlanState | ScopeState): Owner & { requester: string } {
  const { tenant, context } = resolved;
  return { requester: requester.name, ...ownerOf({ tenant, context: context && structuredClone(context) }) };
}

export function outcomeOf(state: PlanState, now: number): Outcome {
  const { id, digest, revision, resolved, calls, expiresAt } = state;
  const request = state.requestAt(now);
  const status = state.statusAt(now);
  const [failures, skipped] = [failuresOf(calls), skippedCalls(state)];
  const hasSignedUndo =
    !isBlocking(request) &&
    state.grants.length > 0 &&
    [...calls.undoable.values()].some(
      (call) => awaitsUndo(call) && (call.undoneBy?.isSigned ?? state.signedUndos.has(call.number)),
    );
  const isUnderWay =
    status === "running" || state.runner !== undefined || calls.withStatus("running").length > 0;
  const { length: undosInDoubt } = [...calls.undoable.values()].filter(mayBeUndone);
  const standing = request ? "waiting" : state.ended && !hasSignedUndo ? "over" : "resumable";
  const blocked =
    status === "failed" || status === "denied"
      ? request?.divergences.find((each) => each.denied ?? status === "failed")
      : undefined;
  const { unchecked, ...goal } = goalOf(state);
  const stopped = state.ended?.reason ?? state.stopping?.reason ?? blocked?.message ?? state.pause?.reason;
  const reason = stopped && unchecked ? `${stopped}; ${unchecked}` : (stopped ?? unchecked);
  return {
    id,
    kind: "plan",
    status,
    digest,
    revision,
    goal: resolved.document.goal,
    agent: resolved.agent.name,
    ...partiesOf(state),
    ...(state.approval && state.request?.type !== "plan" && { approvedBy: state.approval.by }),
    ...(request && { request: structuredClone(request) }),
    ...(request?.type === "outcome" && {
      resolutions: answersTo("outcome", state, now).map(({ action }) => action),
    }),
    ...(reason !== undefined && { reason }),
    ...goal,
    ...(status === "failed" && { standing }),
    ...(failures.length > 0 && { failures }),
    ...(skipped.length > 0 && { skipped }),
    ...compensationOf(state),
    ...(hasSignedUndo && { hasSignedUndo }),
    ...(calls.isPartlyUndone && { isPartlyUndone: true }),
    ...(undosInDoubt > 0 && { undosInDoubt }),
    ...(isUnderWay && { isUnderWay }),
    ...(state.isExpired(now) && status === "expired" && !state.whyNotRenewable && { isRenewable: true }),
    remaining: status === "completed" ? [] : remainingSteps(state),
    calls: { ...calls.counts },
    spend: { ...state.spend },
    ...(expiresAt !== undefined && { expiresAt }),
  };
}

export function scopeOutcomeOf(state: ScopeState, now: number): ScopeOutcome {
  const { id, digest, resolved, expiresAt } = state;
  const request = state.requestAt(now);
  const usage = state.allowances.map((allowance) => {
    const usage = allowance.usageAt(now);
    const { bounds, source } = allowance;
    const sums = bounds.sums.map(
      ({ name, most }) =>
        [name, { used: usage.sumOf(name).toFixed(), left: most.minus(usage.sumOf(name)).toFixed() }] as const,
    );
    const calls = { used: usage.calls, left: Math.max(bounds.calls - usage.calls, 0) };
    return { tool: source.tool, per: source.limits?.per, calls, sums: Object.fromEntries(sums) };
  });
  const { agent, document } = resolved;
  const status = state.statusAt(now);
  return {
    id,
    kind: "scope",
    status,
    digest,
    agent: agent.name,
    ...partiesOf(state),
    document,
    request,
    expiresAt,
    usage,
  };
}
