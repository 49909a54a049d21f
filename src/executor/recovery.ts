import { authorize } from "../authorizer/authorize.js";
import type { CallRecord } from "../state/call-record.js";
import type { OutcomeEvent } from "../state/events.js";
import type { PlanState } from "../state/plan-state.js";
import type { Transaction } from "../store/commit.js";
import { RefusedError } from "../util/errors.js";
import { appendOutcome, finishedCall, giveBackScopeUse, interrupted } from "./call-outcome.js";
import { callSiteOf } from "./call-site.js";
import { halt } from "./end-run.js";
import type { Session } from "./session.js";

// What is left of a run when its process has died.

const LOST = "its process stopped before the outcome was stored";

export function busyError({ id }: PlanState): RefusedError {
  return new RefusedError("busy", `Plan ${id} is being run by another process.`);
}

function isOtherAlive(transaction: Transaction, { holder }: Session, other: string | undefined): boolean {
  return other !== undefined && other !== holder && transaction.livenessOf(other) === "alive";
}

/** Whether another living process has the run to itself. */
export function hasOtherRunner(transaction: Transaction, session: Session): boolean {
  return isOtherAlive(transaction, session, session.state.runner);
}

/** Whether another living process has the run to itself, or has a call in flight. */
export function isBusyElsewhere(transaction: Transaction, session: Session): boolean {
  const running = session.state.calls.withStatus("running");
  return (
    hasOtherRunner(transaction, session) ||
    running.some(({ holder }) => isOtherAlive(transaction, session, holder))
  );
}

/** Settles what dead processes left behind. A read is simply made again; a write is in doubt. True if there was any. */
export function recoverOrphanedCalls(transaction: Transaction, session: Session): boolean {
  const { state, holder } = session;
  const { seq } = state;
  const isDead = (other: string | undefined): boolean =>
    other !== undefined && other !== holder && transaction.livenessOf(other) !== "alive";
  for (const call of state.calls.unsettled.values()) {
    if (call.status !== "running" || !isDead(call.holder)) continue;
    if (call.isWaiting) {
      transaction.append(state, interrupted(call, "its process stopped while it waited to be sent").outcome);
      continue;
    }
    const status = call.reversibility === "reversible" ? "not-done" : "unknown";
    const mayStillArrive = transaction.livenessOf(call.holder) === "silent" || undefined;
    transaction.append(state, { type: "outcome", call: call.number, status, error: LOST, mayStillArrive });
  }
  if (isDead(state.runner)) transaction.append(state, { type: "paused", reason: "its process stopped" });
  return state.seq > seq;
}

/** Settles each call in doubt whose tool, or whose process on waking, can tell what became of it. True if there was any. */
export async function reconcile(session: Session, { isRecent = false } = {}): Promise<boolean> {
  const { inDoubt } = session.state;
  for (const record of inDoubt) {
    const { attempts } = record;
    const outcome = record.late ?? (await askTool(session, record));
    // A call that was sent a moment ago may still be on its way, whatever its service knows of it.
    if (!outcome || (isRecent && outcome.status !== "done")) continue;
    await session.commit((transaction) => {
      const { state } = session;
      // The answer is about the attempts that had been made when the question was put.
      const current = state.inDoubt.find(({ number }) => number === record.number);
      if (current?.attempts !== attempts) return;
      const found = { ...outcome, reconciled: true } as const;
      // A result that breaks an `expect` sets off the rollback, however late it comes.
      if (found.status === "done" && found.omitted === undefined && !state.ending)
        return appendOutcome(transaction, session, { record: current, outcome: found });
      transaction.append(state, found);
      giveBackScopeUse(transaction, session, current);
    });
  }
  return session.state.inDoubt.length < inDoubt.length;
}

async function askTool(session: Session, record: CallRecord): Promise<OutcomeEvent | undefined> {
  const { invoker, clock } = session.deps;
  const permit = authorize({ kind: "reconcile", record }, session.facts(clock()));
  if (permit.kind !== "permit") return undefined;
  const found = await invoker.invoke(permit, callSiteOf(session, record, permit));
  // While the first attempt may still be under way, "not done" only means "not yet".
  const isSettled = found.status === "done" || (found.status === "not-done" && !record.mayStillArrive);
  return isSettled ? finishedCall(session, record, found).outcome : undefined;
}

/** Whether a process may have died while it held the run or had a call in flight. Only a commit can tell. */
export function mayNeedRecovery({ runner, calls }: PlanState): boolean {
  return runner !== undefined || calls.withStatus("running").length > 0;
}

/** Settles what dead processes left, asking the tools if they are loaded. False while a living process has the run. */
export async function recover(session: Session, withTools: boolean): Promise<boolean> {
  const settle = (transaction: Transaction): boolean => {
    if (isBusyElsewhere(transaction, session)) return false;
    if (recoverOrphanedCalls(transaction, session) && !withTools) halt(transaction, session);
    return true;
  };
  if (mayNeedRecovery(session.state) && !(await session.commit(settle))) return false;
  if (withTools) await reconcile(session);
  return true;
}
