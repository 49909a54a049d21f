import type { CallRecord } from "../state/call-table.js";
import type { OutcomeEvent } from "../state/events.js";
import type { Transaction } from "../store/journal.js";
import { landingOf, passOf } from "./flight.js";
import type { Session } from "./session.js";

const LOST = "its process stopped before the outcome was stored";

/** Whether another living process has the run to itself or, with `orCalls`, has a call in flight. */
export function isBusyElsewhere(
  transaction: Transaction,
  { state, holder }: Session,
  orCalls = true,
): boolean {
  const isOther = (other: string | undefined): boolean =>
    other !== undefined && other !== holder && transaction.livenessOf(other) === "alive";
  if (isOther(state.runner)) return true;
  return (
    orCalls &&
    [...state.calls.unsettled.values()].some((call) => call.status === "running" && isOther(call.holder))
  );
}

/** Settles what dead processes left behind. A read is simply due again; a write is in doubt. True if there was any. */
export function buryTheDead(transaction: Transaction, session: Session): boolean {
  const { state, holder } = session;
  const { seq } = state;
  const isDead = (other: string | undefined): boolean =>
    other !== undefined && other !== holder && transaction.livenessOf(other) !== "alive";
  for (const call of state.calls.unsettled.values()) {
    if (call.status !== "running" || !isDead(call.holder)) continue;
    const status = call.reversibility === "reversible" ? "not-done" : "unknown";
    const isSilent = transaction.livenessOf(call.holder) === "silent";
    transaction.append(state, {
      type: "outcome",
      call: call.number,
      status,
      error: LOST,
      ...(isSilent && { mayStillArrive: true }),
    });
  }
  if (isDead(state.runner)) transaction.append(state, { type: "paused", reason: "its process stopped" });
  return state.seq > seq;
}

/** Settles each call in doubt whose tool, or whose process on waking, can tell what became of it. */
export async function reconcile(session: Session): Promise<void> {
  for (const record of session.state.calls.inDoubt(session.state.ending)) {
    const { attempts } = record;
    const outcome = record.late ?? (await askTool(session, record));
    if (!outcome) continue;
    await session.commit((transaction) => {
      const { state } = session;
      // The answer is about the attempts that had been made when the question was put.
      const current = state.calls.inDoubt(state.ending).find(({ number }) => number === record.number);
      if (current?.attempts === attempts) transaction.append(state, { ...outcome, reconciled: true });
    });
  }
}

async function askTool(session: Session, record: CallRecord): Promise<OutcomeEvent | undefined> {
  const { deps } = session;
  const tool = deps.tools().get(record.tool);
  if (!tool || record.undoes !== undefined || tool.fingerprint !== session.state.pinnedFingerprint(tool.name))
    return undefined;
  const { effect, masked } = deps
    .policyOf(session.state.resolved.agent.name)
    .decide(tool, record.reversibility, record.args);
  if (effect === "deny") return undefined;
  const call = { tool, args: record.args, reversibility: record.reversibility, later: [] };
  const reply = await deps.gate.reconcile(passOf(session, { record, allowed: { call, masked } }));
  // "Not yet" is all that a tool can say while the first attempt may be under way.
  return reply?.status === "done" || (reply && !record.mayStillArrive)
    ? landingOf(session, record, reply).outcome
    : undefined;
}

/** Whether a process may have died with the run in its hands. Only a commit can tell. */
export function mayNeedRecovery({ runner, calls }: Session["state"]): boolean {
  return runner !== undefined || [...calls.unsettled.values()].some(({ status }) => status === "running");
}
