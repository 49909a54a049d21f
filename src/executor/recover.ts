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
    other !== undefined && other !== holder && transaction.isAlive(other);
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
    other !== undefined && other !== holder && !transaction.isAlive(other);
  for (const call of state.calls.unsettled.values()) {
    if (call.status !== "running" || !isDead(call.holder)) continue;
    const status = call.reversibility === "reversible" ? "not-done" : "unknown";
    transaction.append(state, { type: "outcome", call: call.number, status, error: LOST });
  }
  if (isDead(state.runner)) transaction.append(state, { type: "paused", reason: "its process stopped" });
  return state.seq > seq;
}

/** Asks each tool that can tell what became of its calls in doubt. */
export async function reconcile(session: Session): Promise<void> {
  const { workshop } = session;
  for (const record of session.state.calls.inDoubt(session.state.ending)) {
    const tool = workshop.tools().get(record.tool);
    if (
      !tool ||
      record.undoes !== undefined ||
      tool.fingerprint !== session.state.pinnedFingerprint(tool.name)
    )
      continue;
    const { effect, masked } = workshop
      .policyOf(session.state.sealed.agent.name)
      .decide(tool, record.reversibility, record.args);
    if (effect === "deny") continue;
    const { attempts } = record;
    const call = { tool, args: record.args, reversibility: record.reversibility, later: [] };
    const reply = await workshop.gate.reconcile(passOf(session, { record, allowed: { call, masked } }));
    if (!reply) continue;
    await session.commit((transaction) => {
      const { state } = session;
      // The answer is about the attempts that had been made when the question was put.
      const current = state.calls.inDoubt(state.ending).find(({ number }) => number === record.number);
      if (current?.attempts !== attempts) return;
      transaction.append(state, { ...landingOf(session, current, reply).outcome, reconciled: true });
    });
  }
}

/** Whether a process may have died with the run in its hands. Only a commit can tell. */
export function mayNeedRecovery({ runner, calls }: Session["state"]): boolean {
  return runner !== undefined || [...calls.unsettled.values()].some(({ status }) => status === "running");
}
