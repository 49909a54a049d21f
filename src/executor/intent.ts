import type { Permit } from "../authorizer/authorize.js";
import type { Allowed } from "../authorizer/decision.js";
import type { CallRecord } from "../state/call-record.js";
import type { IntentEvent } from "../state/events.js";
import type { Transaction } from "../store/commit.js";
import { keysOf } from "./idempotency-key.js";
import type { Session } from "./session.js";

/** A call whose intent is in the journal. */
export interface InFlightCall {
  record: CallRecord;
  /** For its next attempt. */
  permit: Permit;
  /** When the call was last known to be this process's, on a clock that keeps running while it is suspended. */
  ownedAt: number;
}

export function intentOf({ call, placement, authorizedBy }: Allowed, holder: string): IntentEvent {
  return {
    type: "intent",
    tool: call.tool.name,
    args: call.args,
    reversibility: call.reversibility,
    step: placement?.step.id,
    element: placement?.element,
    exception: placement?.exception,
    authority: authorizedBy,
    holder,
    attempt: call.attemptId,
  };
}

/** Appends that a permitted call is about to be sent, with the scope use that it reserves. */
export function recordIntent(
  transaction: Transaction,
  session: Session,
  permit: Permit,
  reason?: string,
): InFlightCall {
  const { state, scopes, holder, committedAt: ownedAt } = session;
  const { attempt, allowed } = permit;
  const repeated =
    attempt.kind === "retry" ? attempt.record : attempt.kind === "undo" ? attempt.record.undoneBy : undefined;
  if (repeated) {
    reason ??= attempt.kind === "undo" ? "a person signed the retry" : (repeated.problem ?? "");
    const attemptId = attempt.kind === "retry" ? attempt.attemptId : undefined;
    transaction.append(state, { type: "retried", call: repeated.number, holder, reason, attempt: attemptId });
    return { record: repeated, permit, ownedAt };
  }

  const { allowance, authorizedBy, call } = allowed;
  if (allowance && authorizedBy.by === "scope") {
    const use = { entry: allowance.index, args: allowance.countedIn(call.args), plan: state.id };
    transaction.append(scopes.get(authorizedBy.scope)!, { type: "used", ...use, call: state.seq + 1 });
  }
  const intent = intentOf(allowed, holder);
  if (attempt.kind === "step" && (call.tool.once ?? state.keyHash))
    Object.assign(intent, keysOf(allowed, session.facts(transaction.now)));
  if (attempt.kind === "recheck")
    Object.assign(intent, { rechecks: attempt.record.number, exception: undefined });
  if (attempt.kind === "undo") intent.undoes = attempt.record.number;
  transaction.append(state, intent);
  return { record: state.calls.unsettled.get(state.seq)!, permit, ownedAt };
}

/** Whether the call is still this process's to finish. */
export function isOwn({ state, holder }: Session, { number }: CallRecord): boolean {
  const current = state.calls.unsettled.get(number);
  return current?.status === "running" && current.holder === holder;
}
