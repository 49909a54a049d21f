import type { CallStep } from "../divergence/compiled-plan.js";
import { onlyAddsReads } from "../divergence/rounds.js";
import type { CallRecord } from "../state/call-record.js";
import type { OutcomeEvent } from "../state/events.js";
import { unmetExpectation } from "../state/expectation.js";
import type { PlanState } from "../state/plan-state.js";
import type { Transaction } from "../store/commit.js";
import type { JsonObject } from "../util/json.js";
import { isOwn } from "./intent.js";
import type { Session } from "./session.js";
import type { Failure, ToolResult } from "./tool-result.js";

/** A call that has returned, and whose outcome is yet to be stored. */
export interface FinishedCall extends Pick<Failure, "throttle" | "refusal"> {
  record: CallRecord;
  outcome: OutcomeEvent;
  content?: JsonObject[] | undefined;
  /** It was given up while it waited for its first turn. */
  wasQueued?: true;
}

/** For a call that was given up because the run was stopping. It has not failed, and sets off no rollback. */
export function interrupted(record: CallRecord, error: string): FinishedCall {
  return {
    record,
    outcome: { type: "outcome", call: record.number, status: "not-done", error, interrupted: true },
  };
}

export function finishedCall(session: Session, record: CallRecord, returned: ToolResult): FinishedCall {
  const call = record.number;
  if (returned.status !== "done") {
    const { throttle, refusal, ...failure } = returned;
    return { record, outcome: { type: "outcome", call, ...failure }, throttle, refusal };
  }
  const { result, raw, omitted, isVoid, content } = returned;
  const step = session.state.calls.stepOf(record);
  // A read is made for its result, and null would pass for "nothing was found".
  if (omitted !== undefined && record.reversibility === "reversible" && (!step || step.isNamed))
    return finishedCall(session, record, {
      status: "not-done",
      error: `it ran, and its result could not be kept: ${omitted}`,
    });
  const needsRaw = raw !== undefined && record.reversibility === "undoable" && record.undoes === undefined;
  const vaulted = needsRaw ? session.deps.vault.encrypt(raw) : undefined;
  const isUnchecked = omitted !== undefined && step?.expect !== undefined && record.undoes === undefined;
  const unexpected = isUnchecked
    ? `its result could not be kept, so it cannot be checked: ${omitted}`
    : unmetExpectation(session.state, record, result, session.deps.maskOf);
  return {
    record,
    content,
    outcome: { type: "outcome", call, status: "done", result, omitted, isVoid, vaulted, unexpected },
  };
}

/** A call that changed nothing fails the plan only if the plan needs it. */
export function isDefiniteFailure({ outcome, record }: FinishedCall, step: CallStep | undefined): boolean {
  const isNeeded = step?.isRequired === true && record.element !== undefined;
  const hadNoEffect = outcome.status === "not-done" && !record.doubt;
  return !outcome.interrupted && (outcome.status === "failed" || (hadNoEffect && isNeeded));
}

/** Whether the failure needs no person: a batch goes on without a row that was refused, or the plan has its own rollback or clean-up. */
function isHandled(step: CallStep, finished: FinishedCall, state: PlanState, isContained: boolean): boolean {
  const isDefinite = isDefiniteFailure(finished, step);
  if (finished.outcome.unexpected === undefined && !isDefinite) return false;
  // The other rows would be throttled too, so the batch stops, and the next run goes on with this one.
  if (isContained && finished.throttle && !step.isCompensation && !state.ending) return false;
  const { onFailure, finally: cleanUp } = state.resolved.document;
  const whole = onlyAddsReads(state.plan, state.calls.stepStates)
    ? { finally: cleanUp, onFailure: [] }
    : { finally: cleanUp, onFailure };
  const owners = isContained ? [step.block.source] : [step.block.source, whole];
  return (
    (isContained && finished.refusal !== undefined && finished.outcome.status === "not-done") ||
    step.isCompensation ||
    state.ending ||
    owners.some((owner) => owner.onFailure?.length || (isDefinite && owner.finally?.length))
  );
}

/** A call in which nothing happened uses up no scope. One that may still be sent again keeps its share. */
export function giveBackScopeUse(
  transaction: Transaction,
  { state, scopes }: Session,
  record: CallRecord,
): void {
  const { authority, number, status } = record;
  if (authority.by !== "scope" || record.isMade || record.doubt || state.calls.unsettled.has(number)) return;
  if (status === "failedFinal" && state.calls.stepOf(record)?.isCleanUp) return;
  transaction.append(scopes.get(authority.scope)!, { type: "released", plan: state.id, call: number });
}

/** Appends a call's outcome. False if another process has taken the call over, in which case a success is only noted. */
export function recordOutcome(transaction: Transaction, session: Session, finished: FinishedCall): boolean {
  const { state } = session;
  const { record, outcome } = finished;
  const current = state.calls.unsettled.get(record.number);
  if (!current || !isOwn(session, record)) {
    if (current?.holder === session.holder && current.doubt && outcome.status === "done")
      transaction.append(state, { type: "late", outcome });
    return false;
  }
  appendOutcome(transaction, session, { ...finished, record: current });
  return true;
}

/** Appends the outcome of an unsettled call, and stops the run if the plan's own rollback or clean-up answers it. */
export function appendOutcome(transaction: Transaction, session: Session, finished: FinishedCall): void {
  const { state } = session;
  const { record, outcome } = finished;
  const step = record.undoes === undefined ? state.calls.stepOf(record) : undefined;
  // With continueOnError, the failure of one element concerns that element alone.
  const isContained = session.continuesOnError && step?.block.forEach !== undefined;
  const isFinal = step !== undefined && isHandled(step, finished, state, isContained);
  const spendsRetry =
    outcome.status === "not-done" && record.doubt && record.isSigned && !outcome.interrupted;
  transaction.append(
    state,
    isFinal ? { ...outcome, final: true } : spendsRetry ? { ...outcome, spendsRetry } : outcome,
  );
  giveBackScopeUse(transaction, session, record);
  if (isFinal && step.block.phase === "steps" && !isContained && !state.ending) {
    const reason = `step ${step.id} failed: ${outcome.unexpected ?? outcome.error}`;
    transaction.append(state, { type: "stopping", status: "failed", reason });
  }
}
