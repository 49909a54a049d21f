import { appendRequest } from "../../approvals/request.js";
import { authorize, decide } from "../../authorizer/authorize.js";
import type { Attempt } from "../../authorizer/decision.js";
import { undoWarning } from "../../authorizer/recorded-call.js";
import { awaitsUndo, type CallRecord } from "../../state/call-record.js";
import type { PlanState } from "../../state/plan-state.js";
import type { FinishedCall } from "../call-outcome.js";
import { denialOf, type Stop } from "../end-run.js";
import type { Source, Turn } from "../run-loop.js";
import type { Session } from "../session.js";

export interface UndoRunOptions {
  /** Only this step's, or this group's, calls. */
  step?: string;
  signal?: AbortSignal;
}

/** The calls that wait for an undo, oldest first. */
export function callsToUndo({ calls }: PlanState, step: string | undefined): CallRecord[] {
  const isChosen = (call: CallRecord): boolean =>
    step === undefined || call.step === step || calls.stepOf(call)?.block.id === step;
  return [...calls.undoable.values()]
    .filter((call) => awaitsUndo(call) && isChosen(call))
    .sort((one, other) => one.number - other.number);
}

/** Proposes the undo of a plan's undoable calls, newest first and one at a time. */
export class UndoCalls implements Source {
  readonly expectsWrite = true;
  readonly stop: Stop = {};
  /** Why it stopped, if a call could not be reversed. */
  failure: { status: "failed" | "denied"; reason: string } | undefined;
  /** The numbers of the calls that are left, oldest first. */
  #left: number[] | undefined;

  constructor(
    private readonly session: Session,
    private readonly options: UndoRunOptions,
  ) {}

  propose(turn: Turn): void {
    const { transaction } = turn;
    const facts = this.session.facts(transaction.now);
    const { state } = facts;
    const { undoable } = state.calls;
    const isFirst = this.#left === undefined;
    const left = (this.#left ??= callsToUndo(state, this.options.step).map(({ number }) => number));
    while (left.length > 0 && !awaitsUndo(undoable.get(left.at(-1)!)!)) left.pop();
    if (left.length === 0 || this.failure || this.options.signal?.aborted) return;

    const attemptAt = (number: number): Attempt => ({ kind: "undo", record: undoable.get(number)! });
    // Half an undo may be worse than none, so whatever would stop it is found before anything is reversed.
    const refusals = isFirst
      ? left.map((number) => decide(attemptAt(number), facts)).filter((each) => each.kind !== "allow")
      : [];
    const decision =
      refusals.find(({ kind }) => kind === "deny") ??
      refusals[0] ??
      authorize(attemptAt(left.at(-1)!), facts);
    if (decision.kind === "permit")
      turn.start(decision, { onOutcome: (finished, isRecorded) => this.#onOutcome(finished, isRecorded) });
    else if (decision.kind === "deny") {
      this.failure = { status: "denied", reason: decision.divergence.message };
      transaction.append(state, denialOf(decision.divergence));
    } else if (decision.kind === "unsigned") {
      const divergences = left
        .toReversed()
        .flatMap((number) => undoWarning(undoable.get(number)!, facts) ?? []);
      appendRequest(transaction, state, { type: "undo", divergences, patch: [] });
    }
  }

  #onOutcome({ record, outcome }: FinishedCall, isRecorded: boolean): void {
    if (isRecorded && outcome.status !== "done")
      this.failure = { status: "failed", reason: `the undo of step ${record.step} failed: ${outcome.error}` };
  }
}
