import { budgetOf } from "../authorizer/budget.js";
import { definitionChange, definitionChanges } from "../authorizer/definitions.js";
import { divergencesAhead } from "../authorizer/lookahead.js";
import type { Divergence } from "../divergence/divergence.js";
import type { BudgetKey } from "../policy/budget.js";
import { isReadAgain } from "../review/effects.js";
import type { RunMode } from "../state/events.js";
import { isDenied, type Request } from "../state/request.js";
import type { Transaction } from "../store/commit.js";
import { endOrAsk, halt } from "./end-run.js";
import { inexactRunDivergences } from "./inexact-runs.js";
import { hasOtherRunner, isBusyElsewhere, recoverOrphanedCalls } from "./recovery.js";
import type { Session } from "./session.js";

// The one way to take a run, for the executor, a live agent and an undo.

/** Whether the cause of a halt has gone, so that the run can go on with no answer. */
function hasCleared(transaction: Transaction, session: Session, request: Request): boolean {
  const facts = session.facts(transaction.now);
  const { state, tools, mode } = facts;
  const { divergences, type } = request;
  if (type === "outcome")
    return divergences.every(({ call }) => state.calls.unsettled.get(call ?? 0)?.status === "retryable");
  if (type !== "amendment") return type === "cleanup";
  if (divergences.every(({ call }) => state.calls.unsettled.get(call ?? 0)?.isOutdated)) return true;
  const isRaised = ({ kind, path, proposed }: Divergence): boolean =>
    kind === "budget" && (budgetOf(facts)[path!.slice(1) as BudgetKey] ?? Infinity) >= (proposed as number);
  // An agent's every call comes this way, so it only notices a changed configuration. It does not try a call anew.
  if (mode === "agent") {
    const isRestored = ({ kind, tool }: Divergence): boolean =>
      kind === "definition" && !definitionChange(state, tool, tools.get(tool));
    return (
      divergences.every((each) => isRaised(each) || isRestored(each)) && definitionChanges(facts).length === 0
    );
  }

  if (divergences.every(({ isTransient }) => isTransient)) return true;
  // A read whose `expect` was false is made again. A write is not, nor a read that only an agent makes.
  const results = divergences.filter(({ call }) => call !== undefined);
  if (results.length > 0) return results.every((each) => isReadAgain(each, state.plan));
  if (
    !divergences.every(
      (each) => isRaised(each) || ["definition", "scope", "policy", "content"].includes(each.kind),
    )
  )
    return false;
  const changes = definitionChanges(facts);
  const current = changes.length > 0 ? changes : divergencesAhead(facts);
  // No approval could answer the old request, or it would pin a definition that has changed again.
  if (
    current.length > 0 &&
    (isDenied(request) || divergences.some(({ kind }) => kind === "definition" || kind === "content"))
  )
    halt(transaction, session, current);
  return current.length === 0;
}

function mayStart(transaction: Transaction, session: Session): boolean {
  const { state, mode } = session;
  // A renewal is answered before any call in doubt, since it decides whether one may be sent again.
  if (state.isRenewed && state.request?.type === "plan" && !state.isExpired(transaction.now)) return false;
  if (state.inDoubt.length > 0) return !halt(transaction, session);
  if (mode === "undo") return state.ended !== undefined;
  if (state.ended || (mode === "agent" && state.stopping)) return false;
  if (state.isExpired(transaction.now)) {
    if (mode === "executor") endOrAsk(transaction, state);
    // If only a request had run out, the clean-up is still approved.
    if (state.isExpired(transaction.now) || !state.stopping || state.ended) return false;
  }
  if (state.request ? !hasCleared(transaction, session, state.request) : !state.approval) return false;
  const divergences = state.calls.isInexact ? inexactRunDivergences(session.facts(transaction.now)) : [];
  return divergences.length === 0 || !halt(transaction, session, divergences);
}

export function lockedMessage({ state, lockHolder }: Session): string {
  const { plan, isActive } = lockHolder!;
  const advice = isActive
    ? ""
    : ` It has stopped with its work half done; \`asplanned show ${plan}\` says what it waits for.`;
  return `Plan ${plan} holds the lock ${JSON.stringify(state.plan.lock)}.${advice}`;
}

/** Live agents share a run with each other. The executor and an undo have it to themselves. */
export function takeRun(
  transaction: Transaction,
  session: Session,
  mode: RunMode,
  continueOnError?: boolean,
): "taken" | "busy" | "closed" | "locked" | "behind" {
  if (session.isBehind) return "behind";
  const { state, holder, lease } = session;
  if (mode === "agent" ? hasOtherRunner(transaction, session) : isBusyElsewhere(transaction, session))
    return "busy";
  session.mode = mode;
  recoverOrphanedCalls(transaction, session);
  if (!mayStart(transaction, session)) return "closed";
  if (session.lockHolder) return "locked";
  if (mode !== "agent" || !lease.isHeld) transaction.also(lease.take());
  if (mode !== "agent" || state.statusAt(transaction.now) !== "running" || state.calls.isInexact)
    transaction.append(state, { type: "started", holder, mode, arithmetic: "exact", continueOnError });
  return "taken";
}
