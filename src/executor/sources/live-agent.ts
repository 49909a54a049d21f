import { definitionChanges } from "../../authorizer/definitions.js";
import type { Slot } from "../../divergence/compiled-plan.js";
import { blockerBefore } from "../../divergence/match/blockers.js";
import { isStuckRequired, stuckDivergence } from "../../divergence/stuck.js";
import { halfwayElements } from "../../divergence/unfinished.js";
import { remainingSteps } from "../../review/outcome.js";
import { isDueAgain, isInDoubtUnsigned } from "../../state/call-record.js";
import type { PlanState } from "../../state/plan-state.js";
import type { Transaction } from "../../store/commit.js";
import { isDefiniteFailure, type FinishedCall } from "../call-outcome.js";
import { closedResult, finishedResult, type CallResult } from "../call-result.js";
import { endRun, type Stop } from "../end-run.js";
import { isBusyElsewhere } from "../recovery.js";
import { sureRepeats, watchedCalls } from "../repeats.js";
import type { Commit, Source, Turn } from "../run-loop.js";
import type { Session } from "../session.js";
import { lockedMessage, takeRun } from "../take-run.js";
import { authorizeBatch, type CallOptions, type Proposal } from "./authorize-batch.js";
import { PlannedCalls } from "./planned-calls.js";
import { PrerequisiteCalls } from "./prerequisite-calls.js";
import { unreadKeys } from "./proposed-attempt.js";
import { isDeferred } from "./set-aside.js";
import { WaitingCalls } from "./waiting-calls.js";

export interface FinishOptions {
  /** For a host that must see the agent's calls: only these tools' reads are run at the end, and a retry is left to the agent. */
  mayRead?: CallOptions["mayRead"];
}

/** Proposes a live agent's calls, and between them the plan's own calls that they wait for or set off. */
export class LiveAgent implements Source {
  readonly #prerequisites = new PrerequisiteCalls();
  #planned: PlannedCalls | undefined;
  /** The proposal that the planned calls run for, if any. */
  #preparing: Proposal | undefined;
  #queue: Proposal[] = [];
  readonly #waiting = new WaitingCalls();
  readonly #unanswered = new Set<Proposal>();
  /** Answers that wait for the rollback or clean-up that their call set off. */
  readonly #delayed: (() => void)[] = [];
  #inFlight = 0;
  /** How the plan's own calls last stopped, if they failed or could not start. */
  #leftOutAt: string | undefined;
  #obstacle: Stop | undefined;
  #isAsking = false;

  constructor(private readonly session: Session) {}

  get hasProposals(): boolean {
    return this.#queue.length > 0;
  }

  get expectsWrite(): boolean {
    return this.#planned?.expectsWrite ?? this.#queue.some((proposal) => this.#mayWrite(proposal));
  }

  /** Whether what is run for the agent must wait, because it only asks about its calls and that could write. */
  get holdsBack(): boolean {
    return this.#isAsking && mayWriteUnprompted(this.session);
  }

  add(proposal: Proposal): void {
    this.#isAsking = proposal.asksOnly ?? false;
    this.#queue.push(proposal);
    this.#unanswered.add(proposal);
  }

  propose(turn: Turn): void {
    const { state } = this.session;
    this.#queue = this.#waiting.takeWoken().concat(this.#queue);
    for (let mayPrepare = !this.holdsBack; ;) {
      const hasRun = this.#planned !== undefined;
      if (this.#planned) {
        this.#planned.propose(turn);
        if (this.#planned.isBusy) return;
        mayPrepare = this.#endPlannedCalls(turn);
      }
      const hasWork = (): boolean => mayPrepare && this.#hasPlannedWork();
      if (this.#queue.length === 0 && (state.request || !hasWork())) return;
      if (this.expectsWrite && !turn.mayWrite()) return;
      // A request that was made just now stands, even if trying again would clear it.
      const refusal = (hasRun && closedResult(state, turn.transaction.now)) || this.#join(turn.transaction);
      if (refusal) {
        if (this.#inFlight === 0) this.#queue = this.#queue.concat(this.#waiting.takeAll());
        for (const proposal of this.#queue.splice(0)) this.#answer(turn, proposal, () => refusal);
        return;
      }
      if (this.#leavesOutShown(turn.transaction, () => this.propose(turn))) return;
      if (this.expectsWrite) this.#prerequisites.addClosingReads(state.progress);
      if (hasWork()) this.#startPlannedCalls();
      else if (this.#hasLookedUp(turn)) this.#authorizeQueue(turn, mayPrepare);
      else return;
      // No outcome will come to wake the others.
      if (this.#inFlight === 0 && this.#waiting.hasMore)
        this.#queue = this.#waiting.takeAll().concat(this.#queue);
      else if (!this.#planned) return;
    }
  }

  /** Gives the answers that waited for a rollback or clean-up. */
  releaseAnswers(): void {
    for (const answer of this.#delayed.splice(0)) answer();
  }

  /** After a fault of the store. Rejects each proposal that has no answer yet: no outcome could be stored for it. */
  fail(error: unknown): void {
    for (const proposal of this.#unanswered) proposal.reject(error);
    this.#unanswered.clear();
    this.#queue = [];
    this.#waiting.takeAll();
    this.#inFlight = 0;
    this.#planned = this.#preparing = undefined;
    this.#prerequisites.dropReads();
  }

  /** The next thing to do when the agent says that it has finished: run the reads that are left, end the run, or leave it open. */
  prepareToFinish(
    transaction: Transaction,
    isFirstTry: boolean,
    { mayStay, mayRead }: FinishOptions & { mayStay: boolean },
  ): "read" | "end" | "stay" {
    const session = this.session;
    const { state } = session;
    this.#isAsking = false;
    if (isFirstTry) this.#obstacle = undefined;
    if (isBusyElsewhere(transaction, session)) return "stay";
    if (state.request || this.#join(transaction, true))
      return awaitsEnd(state) || (state.isExpired(transaction.now) && !state.requestAt(transaction.now))
        ? "end"
        : "stay";
    if (this.#leavesOutShown(transaction, () => {})) return "read";
    const { progress } = state;
    if (
      mayRead &&
      state.calls.retryable.some((call) => isDueAgain(call) && !state.calls.stepOf(call)?.isCompensation)
    )
      return "stay";
    if (!this.#obstacle) {
      const { reads = [] } =
        progress.frontier?.phase === "steps" ? blockerBefore(progress, progress.frontier) : {};
      this.#prerequisites.add(
        reads.filter(({ step }) => mayRead?.(step.tool) ?? true),
        progress,
      );
      if (this.#hasPlannedWork() || state.calls.retryable.some(isDueAgain)) {
        this.#startPlannedCalls(true);
        return "read";
      }
    }
    // Whether the run has failed depends on what became of these.
    const exhausted = state.calls.retryable.filter(isInDoubtUnsigned);
    if (exhausted.length > 0) {
      endRun(transaction, session, { exhausted });
      return "stay";
    }
    const left = remainingSteps(state);
    if (left.length > 0 && mayStay) return "stay";
    const reason = this.#obstacle?.failure ?? `the agent finished without ${left.slice(0, 10).join(", ")}`;
    const halfway = Object.fromEntries(
      Array.from(progress.open, (block) => [block.id, halfwayElements(block, progress)]),
    );
    if (left.length > 0) transaction.append(state, { type: "stopping", status: "failed", reason, halfway });
    return "end";
  }

  /** If not, it is asked to propose again once other plans' calls have been looked up. */
  #hasLookedUp(turn: Turn): boolean {
    const keys = unreadKeys(this.#queue, this.session.facts(turn.transaction.now));
    if (keys.length > 0) turn.lookUp(keys);
    return keys.length === 0;
  }

  #hasPlannedWork(): boolean {
    const { hasStarted, ending, calls, progress } = this.session.state;
    if (!hasStarted || ending) return false;
    return (
      this.#prerequisites.hasWork(progress) ||
      calls.retryable.some((call) => calls.stepOf(call)?.isCompensation)
    );
  }

  #mayWrite({ tool }: Proposal): boolean {
    const contract = this.session.deps.tools().get(tool);
    return contract?.reversibility !== "reversible" || contract.escalates;
  }

  /** Returns why no call may start, if none may. */
  #join(transaction: Transaction, isFinishing = false): CallResult | undefined {
    const session = this.session;
    const taken = takeRun(transaction, session, "agent");
    if (taken === "busy") return { status: "denied", message: "The plan is being run by another process." };
    if (taken === "locked") return { status: "denied", message: lockedMessage(session) };
    if (taken === "behind")
      return {
        status: "denied",
        message: "The store was restored, so nothing runs until a person has seen to it.",
      };
    if (taken === "taken") {
      const stuck = session.state.progress.stuck.filter(isStuckRequired).map(stuckDivergence);
      const divergences = [
        ...definitionChanges(session.facts(transaction.now)),
        ...stuck.filter((each) => isFinishing || !isDeferred(each, session.state.plan)),
      ];
      // A process may have died between storing a result that breaks an `expect` and asking about it.
      const isUnasked = session.state.calls.withStatus("unexpected").length > 0;
      if (divergences.length > 0 || isUnasked) endRun(transaction, session, { divergences });
    }
    return closedResult(session.state, transaction.now);
  }

  /** An agent need not ask for a call that the signed review left out. True if those are being looked up, and `then` goes on. */
  #leavesOutShown(transaction: Transaction, then: () => void): boolean {
    const session = this.session;
    const { signedPreview, progress, revision, plan } = session.state;
    // More calls are known only once another block has finished.
    const stage = `${revision} ${progress.finished.length}`;
    if (!signedPreview?.repeats.size || stage === this.#leftOutAt) return false;
    this.#leftOutAt = stage;
    const known = watchedCalls(session, plan.blocks).filter(
      ({ effect }) => signedPreview.repeats.get(effect.key)?.isSent === false,
    );
    if (known.length === 0) return false;
    session.lookUp(
      transaction,
      known.map(({ effect }) => effect.key),
      () => {
        const calls = sureRepeats(known, session.facts(transaction.now));
        if (calls.length > 0) transaction.append(session.state, { type: "leftOut", calls });
        then();
      },
    );
    return true;
  }

  #startPlannedCalls(isFinishing = false): void {
    this.#planned ??= new PlannedCalls(this.session, this.#prerequisites, {}, isFinishing);
  }

  /** False if starting the planned calls again would only stop in the same way. */
  #endPlannedCalls(turn: Turn): boolean {
    const { stop, started } = this.#planned!;
    this.#planned = undefined;
    this.#prerequisites.dropReads();
    this.#obstacle = stop.failure !== undefined || started === 0 ? stop : undefined;
    if (stop.failure !== undefined) this.#stopToUndo(turn.transaction, stop.failure);
    this.#halt(turn.transaction, stop);
    // A failed read refuses the call that it ran for. A clean-up that cannot run refuses every call.
    const refused = stop.failure === undefined ? [] : this.#preparing ? [this.#preparing] : this.#queue;
    const result: CallResult = {
      status: "failed",
      message: `The call was not made, because ${stop.failure}`,
    };
    for (const proposal of refused) this.#answer(turn, proposal, () => result);
    if (refused.length > 0)
      this.#queue = this.#preparing ? this.#queue.filter((each) => each !== this.#preparing) : [];
    this.#preparing = undefined;
    if (!awaitsEnd(this.session.state)) turn.after(() => this.releaseAnswers());
    return !this.#obstacle || (refused.length > 0 && this.#queue.length > 0);
  }

  /** With `undoOnFailure`, a failure ends the run as it would the executor's, so that its changes can be undone. */
  #stopToUndo(transaction: Transaction, reason: string): void {
    const { state, deps } = this.session;
    if (!deps.config.undoOnFailure || state.ending) return;
    const isChanging = state.calls
      .withStatus("running")
      .some(({ reversibility }) => reversibility === "undoable");
    if (isChanging || state.calls.undoable.size > 0)
      transaction.append(state, { type: "stopping", status: "failed", reason });
  }

  /** Asks about what has stopped, without dropping the calls that an open request holds. */
  #halt(transaction: Transaction, { divergences = [], exhausted }: Stop): void {
    const { request } = this.session.state;
    const earlier = request?.divergences.filter(({ call }) => call === undefined);
    endRun(transaction, this.session, { divergences: earlier ?? divergences, exhausted });
  }

  #authorizeQueue(turn: Turn, mayPrepare: boolean): void {
    const prepare = (proposal: Proposal, reads: readonly Slot[]): void => {
      if (reads.length > 0) this.#prerequisites.add(reads, this.session.state.progress);
      this.#queue.push(proposal);
      this.#preparing ??= proposal;
      this.#startPlannedCalls();
    };
    authorizeBatch(this.#queue.splice(0), turn.transaction, this.session, {
      hasCallsInFlight: () => this.#inFlight > 0 || this.#waiting.hasMore,
      answer: (proposal, result) => this.#answer(turn, proposal, () => result),
      wait: (proposal) => this.#waiting.add(proposal),
      prepare: mayPrepare ? prepare : undefined,
      start: (proposal, permit) => {
        this.#inFlight++;
        turn.start(permit, {
          caller: proposal.options,
          onOutcome: (...outcome) => this.#onOutcome(proposal, ...outcome),
        });
      },
    });
  }

  #onOutcome(proposal: Proposal, finished: FinishedCall, isRecorded: boolean, turn: Commit): void {
    const session = this.session;
    const { calls } = session.state;
    this.#inFlight--;
    this.#waiting.noteOutcome();
    const { record, outcome } = finished;
    if (isRecorded && isDefiniteFailure(finished, calls.stepOf(record)))
      this.#stopToUndo(turn.transaction, `step ${record.step} failed: ${outcome.error}`);
    const status = calls.unsettled.get(record.number)?.status;
    if (isRecorded && status !== undefined && status !== "retryable") this.#halt(turn.transaction, {});
    const setsOffCalls = calls.stepOf(record)?.block.members.at(-1)!.isCompensation;
    const { now } = turn.transaction;
    const resultOf = (): CallResult => finishedResult(finished, isRecorded, session.state, now);
    this.#answer(turn, proposal, resultOf, setsOffCalls);
  }

  /** An agent may exit as soon as it has its answer, so that waits for any rollback or clean-up that is about to run. */
  #answer(turn: Commit, proposal: Proposal, resultOf: () => CallResult, setsOffCalls = false): void {
    turn.after(() => {
      this.#unanswered.delete(proposal);
      const answer = (): void => proposal.resolve(resultOf());
      if ((setsOffCalls && this.#planned) || awaitsEnd(this.session.state)) this.#delayed.push(answer);
      else answer();
    });
  }
}

/** Whether a write that the agent has not called for may be made for it: a rollback, a clean-up, an undo or a retry. */
export function mayWriteUnprompted({ state, deps }: Session): boolean {
  if (state.signedUndos.size > 0) return true;
  if (!state.approval || state.ended) return false;
  return (
    deps.config.undoOnFailure === true ||
    state.calls.retryable.length > 0 ||
    [...state.plan.steps.values()].some(({ isCompensation }) => isCompensation)
  );
}

/** Whether the run has been stopped, and its rollback, clean-up and end are yet to come. */
export function awaitsEnd({ stopping, ended, request }: PlanState): boolean {
  return stopping !== undefined && !ended && !request;
}
