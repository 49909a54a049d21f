import { appendRequest, pinsFor, raiseRequest } from "../approvals/request.js";
import type { Divergence } from "../divergence/divergence.js";
import { unmadeCleanUp } from "../review/unmade.js";
import type { CallRecord } from "../state/call-record.js";
import type { EventOf } from "../state/events.js";
import { unmetReason } from "../state/goal-check.js";
import type { PlanState } from "../state/plan-state.js";
import type { Transaction } from "../store/commit.js";
import { figure } from "../util/words.js";
import type { Session } from "./session.js";

// The one way to end a run, or to leave it: with a request, a pause or a final status.

/** Why a source stopped short, if it did. */
export interface Stop {
  divergences?: readonly Divergence[];
  /** A failure that a later run may simply try again. */
  failure?: string | undefined;
  /** The failure is that of a call that changed nothing. */
  isRefusal?: boolean;
  /** Retryable calls that this run could not bring to an end. */
  exhausted?: readonly CallRecord[];
  /** The run was interrupted before its goal was checked, so it must not end yet. */
  isUnchecked?: boolean;
}

const MOST_DENIALS_STORED = 100;

/** Stores a request for these divergences and for every call that needs a person. False if there are none. */
export function halt(
  transaction: Transaction,
  session: Session,
  found: readonly Divergence[] = [],
  exhausted?: readonly CallRecord[],
): boolean {
  const { state, deps } = session;
  // Only the message is masked, since it reaches the agent. The person who decides needs the values.
  const divergences = found.map((divergence) => {
    const mask = deps.maskOf(divergence.tool);
    return mask.isEmpty ? divergence : { ...divergence, message: mask.divergence(divergence).message };
  });
  const pins =
    divergences.length > 0 && pinsFor(divergences, deps.tools(), deps.settingOf(state.resolved.agent.name));
  const expiresAt = transaction.now + deps.requestMs;
  return raiseRequest(transaction, state, { divergences, ...pins, expiresAt }, exhausted);
}

export function denialOf({ tool, args, step, rule, message }: Divergence): EventOf<"denied"> {
  return { type: "denied", tool, args, step, rule: rule!, reason: message };
}

/** The last event of a run that has nothing left to call, or no time left. */
function endOf(state: PlanState): EventOf<"ended"> {
  const { stopping, calls, progress, hasStarted, goalCheck, unansweredStop } = state;
  const failed = calls.givenUp.filter(({ status }) => status === "failedFinal");
  // The rows of a batch are listed as its failures, so one stands for all here.
  const most = stopping?.isContained ? 1 : 3;
  const reasons = failed.slice(0, most).map(({ step, problem }) => `step ${step} failed: ${problem}`);
  if (stopping && !stopping.isContained && !reasons.includes(stopping.reason))
    reasons.unshift(stopping.reason);
  if (failed.length > most) reasons.push(`and ${figure(failed.length - most)} more`);
  const isUnmet = goalCheck?.kind === "unmet";
  if (isUnmet && !reasons.includes(unmetReason(goalCheck.reason)))
    reasons.push(unmetReason(goalCheck.reason));
  if (reasons.length === 0 && unansweredStop) reasons.push(unansweredStop);
  const hasFailed = failed.length > 0 || isUnmet || unansweredStop !== undefined;
  const isUnfinished = !hasStarted || progress.frontier !== undefined;
  const status = stopping?.status ?? (isUnfinished ? "expired" : hasFailed ? "failed" : "completed");
  return { type: "ended", status, reason: reasons.join("; ") || undefined };
}

/** A call of the rollback or clean-up that is to be sent again is owed, though its slot is over. */
function hasCallsLeft({ progress, calls }: PlanState): boolean {
  return (
    progress.frontier !== undefined ||
    calls.retryable.some((call) => call.undoes === undefined && calls.stepOf(call)?.isCompensation)
  );
}

/** Ends a run that nobody can take further. If it still owes its rollback or clean-up, a person is asked for that. */
export function endOrAsk(transaction: Transaction, state: PlanState): void {
  if (state.mayOweCleanUp && !state.stopping && hasCallsLeft(state) && state.isExpired(transaction.now))
    transaction.append(state, {
      type: "stopping",
      status: "expired",
      reason: "its approval or its request ran out",
    });
  if (!(state.stopping ?? state.mayOweCleanUp) || !hasCallsLeft(state)) return finish(transaction, state);
  appendRequest(transaction, state, { type: "cleanup", divergences: [], patch: [] });
}

function finish(transaction: Transaction, state: PlanState): void {
  const { failedCleanUp } = state.calls;
  if (failedCleanUp.length > 0)
    return void raiseRequest(transaction, state, { divergences: [] }, failedCleanUp);
  transaction.append(state, endOf(state));
  askAboutUnmadeCleanUp(transaction, state);
}

/** No run can make these calls, so they hold up neither the end nor an undo. They wait in the inbox for a person. */
export function askAboutUnmadeCleanUp(transaction: Transaction, state: PlanState): void {
  const divergences = state.request || state.isCleanUpWaived ? [] : unmadeCleanUp(state);
  if (divergences.length > 0) appendRequest(transaction, state, { type: "cleanup", divergences, patch: [] });
}

/** With `continueOnError` a group goes on past an element that failed. Nothing that follows the group may start. */
export function stopAfterFailedGroup(transaction: Transaction, state: PlanState): void {
  const failed = state.calls.lastFailed;
  const block = failed && !state.ending && state.calls.stepOf(failed)?.block;
  if (!block || block.phase !== "steps" || state.progress.statusOf(block) !== "finished") return;
  transaction.append(state, {
    type: "stopping",
    status: "failed",
    reason: `step ${failed.step} failed: ${failed.problem}`,
    isContained: true,
  });
}

/** A batch that went on past a call in doubt needs no further run if the answer leaves nothing to call. */
export function endAfterAnswer(transaction: Transaction, state: PlanState): void {
  const { request, ended, runner, calls, origin, plan } = state;
  if (request || ended || runner !== undefined || calls.unsettled.size > 0) return;
  // A model's check of the goal, and a clean-up, need a run.
  if (origin.checksGoal || plan.hasCleanUp) return;
  stopAfterFailedGroup(transaction, state);
  if (!hasCallsLeft(state)) transaction.append(state, { ...endOf(state), afterAnswer: true });
}

/** For a plan that has ended. */
export function endIfUndone(transaction: Transaction, state: PlanState): void {
  const { undoable, counts } = state.calls;
  if (undoable.size > 0 && counts.undoable === 0 && state.ended!.status !== "undone")
    transaction.append(state, { type: "ended", status: "undone", reason: state.stopping?.reason });
}

function endIfOver(transaction: Transaction, { state, mode }: Session): void {
  if (mode === "undo") endIfUndone(transaction, state);
  else if (state.inDoubt.length === 0 && (!hasCallsLeft(state) || state.isExpired(transaction.now)))
    endOrAsk(transaction, state);
}

function isAboutMainStep({ step = "" }: Divergence, { plan }: PlanState): boolean {
  return plan.blockOf.get(step)?.phase === "steps" && !plan.steps.get(step)?.isCompensation;
}

/** Stores the final status, pause or request that follows from a stop. A live agent's run stays open: it ends when the executor runs its clean-up. */
export function endRun(
  transaction: Transaction,
  session: Session,
  { divergences: found = [], failure, exhausted, isUnchecked }: Stop,
): void {
  const { state, holder, mode } = session;
  // A main call that was put off before the run was stopped will never be made.
  const divergences = found.filter((each) => !state.stopping || !isAboutMainStep(each, state));
  const isRunner = state.runner === holder;
  if (!isRunner && mode !== "agent" && !state.ended) return;
  if (isRunner && (!isUnchecked || state.ending)) endIfOver(transaction, session);
  if (state.ended || (isRunner && state.request?.type === "cleanup")) {
    if (state.runner === holder) transaction.append(state, { type: "paused" });
    halt(transaction, session);
    return askAboutUnmadeCleanUp(transaction, state);
  }
  for (const denied of divergences.filter((each) => each.denied).slice(0, MOST_DENIALS_STORED))
    transaction.append(state, denialOf(denied));
  const isAsking = state.request?.type === "plan" || halt(transaction, session, divergences, exhausted);
  if (!isRunner) return;
  const reason = failure ?? (isAsking ? undefined : "it was interrupted");
  transaction.append(state, { type: "paused", reason, ...(failure !== undefined && { failed: true }) });
}
