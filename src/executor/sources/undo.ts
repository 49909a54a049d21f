import { appendRequest } from "../../approvals/request.js";
import { definitionChange, settingChange } from "../../authorizer/definitions.js";
import type { Divergence } from "../../divergence/divergence.js";
import { outcomeOf, type Outcome } from "../../review/outcome.js";
import type { CallRecord } from "../../state/call-table.js";
import type { PlanState } from "../../state/plan-state.js";
import type { Transaction } from "../../store/journal.js";
import { InputError, RefusedError } from "../../util/errors.js";
import { jsonEqual, type Json, type JsonObject } from "../../util/json.js";
import {
  depart,
  departAgain,
  isOwn,
  landingOf,
  passOf,
  sendIfOwn,
  type Flight,
  type Landing,
} from "../flight.js";
import type { Allowed } from "../judge.js";
import { land } from "../land.js";
import { buryTheDead, isBusyElsewhere } from "../recover.js";
import { busyError } from "../run-plan.js";
import type { Session } from "../session.js";
import type { Reply } from "../tool-result.js";

export interface UndoneCall {
  call: number;
  tool: string;
  step: string | undefined;
  args: JsonObject;
}

export interface UndoOutcome extends Outcome {
  /** Why this undo stopped, if a call could not be reversed. */
  failure?: { status: "failed" | "denied"; reason: string } | undefined;
  /** Newest first. */
  undone: UndoneCall[];
  /** Undoable calls that are still in effect, or may be. */
  notUndone: (UndoneCall & { reason: string })[];
  /** What no undo can take back. */
  irreversible: { tool: string; calls: number }[];
}

const describe = ({ number, tool, step, args }: CallRecord): UndoneCall => ({
  call: number,
  tool,
  step,
  args,
});
const isOpen = ({ undoneBy }: CallRecord): boolean => undoneBy === undefined || undoneBy.status === "due";

/** Reverses a plan's undoable calls, newest first and one at a time. */
class Undoing {
  readonly #session: Session;
  readonly #step: string | undefined;
  #queue: number[] = [];
  /** Why it stopped, if a call could not be reversed. */
  failure: UndoOutcome["failure"];

  constructor(session: Session, step: string | undefined) {
    this.#session = session;
    this.#step = step;
  }

  claim(transaction: Transaction): boolean {
    const session = this.#session;
    const { state, holder, lease } = session;
    if (isBusyElsewhere(transaction, session)) throw busyError(state);
    buryTheDead(transaction, session);
    if (state.calls.inDoubt(true).length > 0) return !session.halt(transaction, []);
    if (!state.ended) return false;
    const isChosen = (call: CallRecord): boolean =>
      this.#step === undefined ||
      call.step === this.#step ||
      state.calls.stepOf(call)?.block.id === this.#step;
    this.#queue = [...state.calls.undoable.values()]
      .filter((call) => isOpen(call) && isChosen(call))
      .map(({ number }) => number)
      .sort((one, other) => one - other);
    transaction.also(lease.take());
    transaction.append(state, { type: "started", holder, mode: "undo" });
    return true;
  }

  /** Stores the last undo's outcome, and the next one's intent or the end. */
  turn(
    transaction: Transaction,
    landing: Landing | undefined,
    signal: AbortSignal | undefined,
  ): (Flight & { target: CallRecord }) | undefined {
    const session = this.#session;
    const { state, holder } = session;
    if (landing && land(transaction, session, landing) && landing.outcome.status !== "done") {
      this.failure = {
        status: "failed",
        reason: `the undo of step ${landing.record.step} failed: ${landing.outcome.error}`,
      };
    }
    if (state.runner !== holder) return undefined;
    while (this.#queue.length > 0 && !isOpen(this.#next()!)) this.#queue.pop();
    const target = this.failure || signal?.aborted ? undefined : this.#next();
    const allowed = target && this.#judge(transaction, target);
    if (allowed) {
      const flight = target.undoneBy
        ? departAgain(transaction, session, target.undoneBy, allowed, "a person signed the retry")
        : depart(transaction, session, allowed, { undoes: target.number });
      return { ...flight, target };
    }
    transaction.append(state, { type: "paused" });
    const { undoable } = state.calls;
    const isAllUndone =
      undoable.size > 0 && [...undoable.values()].every(({ undoneBy }) => undoneBy?.status === "done");
    if (isAllUndone && state.ended!.status !== "undone")
      transaction.append(state, { type: "ended", status: "undone", reason: state.ended!.reason });
    session.halt(transaction, []);
    transaction.also(session.lease.give());
    return undefined;
  }

  #next(): CallRecord | undefined {
    return this.#session.state.calls.undoable.get(this.#queue.at(-1) ?? 0);
  }

  #judge(transaction: Transaction, target: CallRecord): Allowed | undefined {
    const { state, deps } = this.#session;
    const tool = deps.tools().get(target.tool);
    const ruling = tool && deps.policyOf(state.resolved.agent.name).decide(tool, "undoable", target.args);
    if (!tool || !ruling || ruling.effect === "deny") {
      this.failure = { status: "denied", reason: ruling?.reason ?? `${target.tool} is no longer configured` };
      transaction.append(state, {
        type: "denied",
        tool: target.tool,
        args: target.args,
        step: target.step,
        rule: ruling?.rule ?? "capabilities",
        reason: this.failure.reason,
      });
      return undefined;
    }
    const need = this.#needForSignature(target);
    if (need && state.signedUndos.get(target.number) !== need.message) {
      this.#ask(transaction);
      return undefined;
    }
    const call = { tool, args: target.args, reversibility: "undoable" as const, later: [] };
    const authority = need
      ? ({ by: "signature", revision: state.revision } as const)
      : ({ by: "policy", rule: ruling.rule } as const);
    return {
      verdict: "allow",
      call,
      step: state.calls.stepOf(target),
      element: target.element,
      authority,
      masked: ruling.masked,
    };
  }

  #needForSignature(target: CallRecord): Divergence | undefined {
    const { state, deps } = this.#session;
    const { number, tool, step, element, args } = target;
    const change =
      settingChange(state, deps.settingOf(state.resolved.agent.name)) ??
      definitionChange(state, tool, deps.tools().get(tool));
    const reasons = [
      number < state.calls.lastIrreversible &&
        "it came before a call that cannot be undone, which may rely on it",
      !change &&
        !this.#session.judge.wasApproved(target, deps.clock()) &&
        "it is not a call that the plan allows as it now stands",
      change?.message,
    ];
    const message = reasons.filter(Boolean).join("; ");
    return message
      ? {
          kind: change ? "definition" : "reversibility",
          tool,
          step,
          element,
          args,
          reversibility: "undoable",
          call: number,
          message,
        }
      : undefined;
  }

  #ask(transaction: Transaction): void {
    const { state } = this.#session;
    const divergences = this.#queue
      .toReversed()
      .flatMap((number) => this.#needForSignature(state.calls.undoable.get(number)!) ?? []);
    const stored = JSON.parse(JSON.stringify(divergences)) as Json;
    if (!jsonEqual(state.request?.divergences as Json | undefined, stored))
      appendRequest(transaction, state, { type: "undo", divergences, patch: [] });
  }
}

async function reverse(session: Session, flight: Flight & { target: CallRecord }): Promise<Landing> {
  const { vault, gate } = session.deps;
  const { record, target } = flight;
  const result = target.vaulted === undefined ? (target.result ?? null) : vault.decrypt(target.vaulted);
  const saved =
    target.saved?.vaulted === undefined ? target.saved?.data : vault.decrypt(target.saved.vaulted);
  const refuse = (error: string): Landing => landingOf(session, record, { status: "not-done", error });
  if (result === undefined || (saved === undefined && target.saved?.vaulted !== undefined)) {
    return refuse("what it needs is encrypted under another vault.key; undo it where the plan ran");
  }
  const send = (): Promise<Reply> =>
    gate.undo({ ...passOf(session, flight), save: undefined }, result, saved);
  return landingOf(session, record, await sendIfOwn(session, flight, send));
}

function undoOutcomeOf(state: PlanState, failure: Undoing["failure"], now: number): UndoOutcome {
  const { undoable, irreversibleByTool, givenUp, unsettled } = state.calls;
  const calls = [...undoable.values()].sort((one, other) => other.number - one.number);
  const inDoubt = [...givenUp, ...unsettled.values()].filter(
    (call) => call.reversibility === "undoable" && call.undoes === undefined && !undoable.has(call.number),
  );
  const outcome = outcomeOf(state, now);
  const waits = state.request && state.calls.inDoubt(true).every(({ status }) => status !== "failed");
  return {
    ...outcome,
    ...(failure && !waits ? failure : state.request && { status: waits ? "halted" : "failed" }),
    failure: waits ? undefined : failure,
    undone: calls.filter(({ undoneBy }) => undoneBy?.status === "done").map(describe),
    notUndone: [
      ...calls
        .filter(({ undoneBy }) => undoneBy?.status !== "done")
        .map((call) => ({ ...describe(call), reason: call.undoneBy?.problem ?? "its undo has not run" })),
      ...inDoubt.map((call) => ({
        ...describe(call),
        reason: `the call gave no result to undo from: ${call.problem}`,
      })),
    ],
    irreversible: [...irreversibleByTool]
      .filter(([, count]) => count > 0)
      .map(([tool, count]) => ({ tool, calls: count })),
  };
}

/** Throws unless there is something that an undo could be about. */
export function checkUndoable({ id, plan, hasStarted }: PlanState, step: string | undefined): void {
  if (step !== undefined && !plan.blockOf.has(step)) throw new InputError(`Plan ${id} has no step ${step}.`);
  if (!hasStarted) throw new RefusedError("state", `Plan ${id} has not run, so there is nothing to undo.`);
}

/** Undoes a run that has ended. An undo that needs a signature, or whose outcome is in doubt, leaves a request. */
export async function undoRun(
  session: Session,
  step: string | undefined,
  signal: AbortSignal | undefined,
): Promise<UndoOutcome> {
  const undoing = new Undoing(session, step);
  try {
    let landing: Landing | undefined;
    for (let isClaimed = await session.commit((transaction) => undoing.claim(transaction)); isClaimed;) {
      let flight: ReturnType<Undoing["turn"]>;
      await session.commitWithRetry((transaction) => {
        // A commit that seemed to fail may have stored the intent, and that undo is then still to be sent.
        if (!flight || !isOwn(session, flight.record)) flight = undoing.turn(transaction, landing, signal);
      });
      isClaimed = flight !== undefined;
      if (flight) landing = await reverse(session, flight);
    }
  } finally {
    await session.release();
  }
  return undoOutcomeOf(session.state, undoing.failure, session.deps.clock());
}
