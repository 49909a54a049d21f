import type { CallStep } from "../divergence/compiled-plan.js";
import type { Transaction } from "../store/journal.js";
import { isOwn, type Flight, type Landing } from "./flight.js";
import type { Session } from "./session.js";

export interface LandingOptions {
  /** A failed element does not stop the others. */
  carriesOn?: boolean;
  /** A live agent sees the failure, and may try again itself if nothing happened. */
  isLive?: boolean;
}

/** Whether a plan answers this failure with its own rollback or clean-up, and so needs no person. */
function isHandled(
  step: CallStep,
  { outcome, record }: Landing,
  { carriesOn, isLive }: LandingOptions,
  session: Session,
): boolean {
  const isUnexpected = outcome.unexpected !== undefined;
  const isDefinite =
    outcome.status === "failed" ||
    (outcome.status === "not-done" && !outcome.interrupted && !isLive && !record.doubt);
  if (!isUnexpected && !isDefinite) return false;
  const { block } = step;
  const owners =
    carriesOn && block.forEach ? [block.source] : [block.source, session.state.resolved.document];
  return (
    step.isCompensation ||
    session.state.ending ||
    owners.some((owner) => owner.onFailure?.length || (isDefinite && owner.finally?.length))
  );
}

/** Appends a call's outcome. False if another process has taken the call over, in which case a success is only noted. */
export function land(
  transaction: Transaction,
  session: Session,
  landing: Landing,
  options: LandingOptions = {},
): boolean {
  const { state } = session;
  const { record, outcome } = landing;
  if (!isOwn(session, record)) {
    const current = state.calls.unsettled.get(record.number);
    if (current?.holder === session.holder && current.doubt && outcome.status === "done")
      transaction.append(state, { type: "late", outcome });
    return false;
  }
  const step = record.undoes === undefined ? state.calls.stepOf(record) : undefined;
  const isFinal = step !== undefined && isHandled(step, landing, options, session);
  transaction.append(state, isFinal ? { ...outcome, final: true } : outcome);

  const stopsRun = isFinal && step.block.phase === "steps" && !(options.carriesOn && step.block.forEach);
  if (stopsRun && !state.ending) {
    transaction.append(state, {
      type: "stopping",
      status: "failed",
      reason: `step ${step.id} failed: ${outcome.unexpected ?? outcome.error}`,
    });
  }
  return true;
}

/** A commit that fails may have been stored all the same. This stores what has run, and frees what was never sent. */
export async function salvage(
  session: Session,
  landings: readonly Landing[],
  unsent: readonly Flight[],
  options: LandingOptions,
): Promise<void> {
  const error = "the store failed before the call was sent";
  const freed = unsent.map(({ record }): Landing => ({
    record,
    outcome: { type: "outcome", call: record.number, status: "not-done", error, interrupted: true },
  }));
  const all = [...landings, ...freed];
  if (all.length === 0) return;
  // The first fault is the one to report. What cannot be stored is found in doubt by the next run.
  await session
    .commitWithRetry((transaction) => all.forEach((landing) => land(transaction, session, landing, options)))
    .catch(() => {});
}
