import { authorize, type Permit } from "../authorizer/authorize.js";
import type { Attempt } from "../authorizer/decision.js";
import type { Transaction } from "../store/commit.js";
import { durationMs } from "../util/duration.js";
import { finishedCall, interrupted, type FinishedCall } from "./call-outcome.js";
import { callSiteOf } from "./call-site.js";
import { isOwn, recordIntent, type InFlightCall } from "./intent.js";
import type { Caller } from "./invoker.js";
import { pacerOf, waitOut } from "./pacer.js";
import type { Session } from "./session.js";
import { Throttling } from "./throttling.js";
import type { ToolResult } from "./tool-result.js";

export interface RetryOptions {
  /** Stops retrying and waiting. It never cuts a call short. */
  signal?: AbortSignal | undefined;
  caller?: Caller | undefined;
}

/**
 * Sends the call unless another process has taken it over. A process that was suspended or blocked after
 * its commit asks the store again, and nothing is awaited between looking at the clock and sending.
 */
async function invokeIfOwn(
  session: Session,
  call: InFlightCall,
  { caller }: RetryOptions,
): Promise<ToolResult> {
  while (Date.now() - call.ownedAt > session.lease.durationMs / 4) {
    const confirm = (): boolean => {
      call.ownedAt = session.committedAt;
      return isOwn(session, call.record);
    };
    if (!(await session.commit(confirm, false).catch(() => false)))
      return { status: "not-done", error: "the run was interrupted before the call was sent" };
  }
  return session.deps.invoker.invoke(call.permit, callSiteOf(session, call.record, call.permit, caller));
}

/** Why a call is not at its tool. `reason` is what went wrong with its last attempt, and absent before the first. */
interface Pause {
  reason?: string;
  hadNoEffect: boolean;
  /** The wait before an ordinary retry. A call that waits only for its tool's pacer has none. */
  delayMs?: number;
}

/** Makes a call, again where that is safe, and gives its outcome for the caller to store. */
export async function invokeWithRetry(
  session: Session,
  first: InFlightCall,
  options: RetryOptions,
): Promise<FinishedCall> {
  const { record, permit } = first;
  const { retryDelaysMs, maxThrottleWaitMs } = session.deps;
  const { tool } = permit.allowed.call;
  const isUndo = permit.attempt.kind === "undo";
  const idempotent = tool.idempotent && !isUndo;
  const wait = record.reversibility === "reversible" ? permit.allowed.placement?.step.source.wait : undefined;
  const deadline = wait ? performance.now() + durationMs(wait.timeout) : 0;
  const pacer = pacerOf(tool);
  const throttling = new Throttling(
    pacer,
    Math.min(maxThrottleWaitMs, wait ? durationMs(wait.timeout) : Infinity),
  );
  const after = (pause: Pause): Promise<InFlightCall | "interrupted" | undefined> =>
    prepareAttempt(session, first, pause, options.signal).catch(() => "interrupted" as const);
  let doubt = idempotent ? record.doubt : undefined;

  let call = pacer.takeTurn() ? first : await after({ hadNoEffect: true });
  if (typeof call !== "object")
    return { ...interrupted(record, "the run stopped while the call waited to be sent"), wasQueued: true };
  for (let retries = 0; ;) {
    let result = await invokeIfOwn(session, call, options);
    // A failed retry does not prove that an earlier attempt had no effect.
    if (doubt && result.status !== "done" && result.status !== "unknown")
      result = { ...result, status: doubt };
    if (result.status === "failed" || result.status === "unknown") doubt = result.status;
    if (result.status === "done" && !isUndo) session.fetches.addResult(permit.allowed.call, result.result);
    const finished = finishedCall(session, record, result);
    const reason = finished.outcome.unexpected ?? finished.outcome.error;
    const isPaused = throttling.pausesFor(result);
    if (reason === undefined) return finished;

    const hadNoEffect = result.status === "not-done";
    const isRepeatable = hadNoEffect || (result.status !== "done" && idempotent);
    const timeLeft = deadline - performance.now();
    let delayMs: number | undefined;
    if (finished.throttle) {
      if (!isRepeatable) return finished;
      if (!isPaused) return finishedCall(session, record, throttling.explained(result));
    } else if (wait) {
      if (timeLeft <= 0) return finished;
      delayMs = Math.min(durationMs(wait.every), timeLeft);
    } else {
      delayMs = retryDelaysMs[retries++];
      if (isUndo || !isRepeatable || finished.refusal === "definite" || delayMs === undefined)
        return finished;
    }
    call = await after({ reason, hadNoEffect, delayMs });
    if (typeof call === "object") continue;
    if (wait) return interrupted(record, reason);
    // With attempts left, it has not failed for good, and must not set off a rollback.
    const isInterrupted = call === "interrupted" || isPaused;
    return isInterrupted ? { ...finished, outcome: { ...finished.outcome, interrupted: true } } : finished;
  }
}

/** Waits until the call may be sent, and has it authorized again, since much may have changed meanwhile. */
async function prepareAttempt(
  session: Session,
  { record: { number, reversibility, undoes }, permit: { allowed } }: InFlightCall,
  { reason, hadNoEffect, delayMs }: Pause,
  signal: AbortSignal | undefined,
): Promise<InFlightCall | undefined> {
  const pacer = pacerOf(allowed.call.tool);
  const permitFor = ({ now }: Transaction): Permit | undefined => {
    const { unsettled, undoable } = session.state.calls;
    const record = unsettled.get(number);
    if (!record || !isOwn(session, record)) return undefined;
    const attempt: Attempt =
      undoes === undefined
        ? { kind: "retry", record, hadNoEffect }
        : { kind: "undo", record: undoable.get(undoes)!, hadNoEffect };
    const decision = authorize(attempt, session.facts(now));
    return decision.kind === "permit" ? decision : undefined;
  };
  const noteWaiting = (transaction: Transaction): void => {
    const record = session.state.calls.unsettled.get(number);
    const pauseMs = Math.round(pacer.pauseMs) || undefined;
    if (record && isOwn(session, record))
      transaction.append(session.state, { type: "waiting", call: number, pauseMs });
  };
  const noteAttempt = (transaction: Transaction): InFlightCall | undefined => {
    const { state, committedAt: ownedAt } = session;
    const permit = permitFor(transaction);
    if (!permit || reason !== undefined) return permit && recordIntent(transaction, session, permit, reason);
    transaction.append(state, { type: "sending", call: number });
    return { record: state.calls.unsettled.get(number)!, permit, ownedAt };
  };

  const waiting = { signal, isWanted: async () => (await session.commit(permitFor, false)) !== undefined };
  if (delayMs === undefined && hadNoEffect) await session.commit(noteWaiting, false);
  const until = performance.now() + (delayMs ?? 0);
  if (!(await waitOut(() => until - performance.now(), waiting))) return undefined;
  return pacer.inTurn(() => session.commit(noteAttempt, reversibility !== "reversible"), waiting);
}
