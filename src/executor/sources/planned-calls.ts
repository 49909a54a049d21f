import { setTimeout as sleep } from "node:timers/promises";
import { authorize, type Permit } from "../../authorizer/authorize.js";
import type { Facts } from "../../authorizer/decision.js";
import { definitionChanges } from "../../authorizer/definitions.js";
import { divergenceIn } from "../../authorizer/lookahead.js";
import { closureOf } from "../../authorizer/open-run.js";
import { hasOwnCompensation, type CallStep, type Slot } from "../../divergence/compiled-plan.js";
import type { Divergence } from "../../divergence/divergence.js";
import { needsValues } from "../../divergence/planned-call.js";
import type { Progress } from "../../divergence/progress.js";
import { isStuckRequired, stuckDivergence } from "../../divergence/stuck.js";
import { isDueAgain, type CallRecord } from "../../state/call-record.js";
import { count } from "../../util/words.js";
import { ArgumentGenerator } from "../argument-generator.js";
import type { FinishedCall } from "../call-outcome.js";
import type { Stop } from "../end-run.js";
import { needingSignature, reasonOf } from "../refusal-words.js";
import { leaveOutRepeats } from "../repeats.js";
import type { LoopOptions, Source, Turn } from "../run-loop.js";
import type { Session } from "../session.js";
import { AdvanceCheck } from "./advance-check.js";
import { FailureStreaks } from "./failure-streaks.js";
import { decidePlanned } from "./planned-attempt.js";
import { isDeferred, SetAside } from "./set-aside.js";

const MOST_RECHECKS_AT_ONCE = 8;
const CONTENDED_MS = 20;

/** Proposes which of the plan's own slots to start, and in what order. */
export interface SlotOrder {
  /** A slot that may start now. Its element is then busy until `release`. */
  next(progress: Progress, isSetAside: (slot: Slot) => boolean): Slot | undefined;
  release(slot: Slot): void;
}

/** Proposes the plan's own calls: all of them for the executor, and the prerequisites for a live agent. */
export class PlannedCalls implements Source {
  /** How many calls it has started. */
  started = 0;
  readonly #generator: ArgumentGenerator;
  readonly #isFinishing: boolean;
  readonly #setAside = new SetAside();
  readonly #streaks = new FailureStreaks();
  /** Why it is halting. The divergences of elements that are set aside are kept apart, by slot. */
  readonly #divergences: Divergence[] = [];
  readonly #deferred = new Map<string, Divergence>();
  readonly #exhausted: CallRecord[] = [];
  #failure: string | undefined;
  #refusal: string | undefined;
  #isHalting = false;
  /** No further row begins. Those under way go to their end, with their rollback and clean-up. */
  #isWindingDown = false;
  /** Retries and rechecks, which go before anything new. The last is made first. */
  #repeats: CallRecord[] | undefined;
  #repeating = 0;
  /** Other calls in flight, and values that a model is writing. */
  #pending = 0;
  /** A write that waits for a commit that syncs, or for the look ahead. */
  #held: Slot | undefined;
  #isLookingAhead = false;
  #waitsForOthers = false;
  #advanceCheck: AdvanceCheck | undefined;
  readonly #stuckSeen = new WeakMap<Progress, number>();

  /** A live agent repeats its own calls. Only once it `isFinishing` are the retries that are due sent for it. */
  constructor(
    private readonly session: Session,
    private readonly order: SlotOrder,
    private readonly options: LoopOptions,
    isFinishing = false,
  ) {
    this.#isFinishing = isFinishing;
    this.#generator = new ArgumentGenerator(session);
  }

  get stop(): Stop {
    const divergences = [...this.#deferred.values(), ...this.#divergences];
    const failure = this.#failure ?? this.#refusal;
    return { divergences, failure, isRefusal: this.#failure === undefined, exhausted: this.#exhausted };
  }

  /** Whether it came to its end with writes in doubt behind it. */
  get hasPassedDoubt(): boolean {
    return (
      this.session.continuesOnError &&
      !this.#isHalting &&
      !this.#isWindingDown &&
      this.session.state.inDoubt.length > 0
    );
  }

  get expectsWrite(): boolean {
    return this.#held !== undefined || this.#repeats?.length !== 0 || this.started === 0;
  }

  get isBusy(): boolean {
    const waitsForSync = !this.#isHalting && (this.#held !== undefined || this.#repeats?.length !== 0);
    return this.#pending + this.#repeating > 0 || waitsForSync;
  }

  /** The executor has the run to itself, so it looks ahead and defers. Calls for a live agent do not. */
  get #isExecutor(): boolean {
    return this.session.mode === "executor";
  }

  propose(turn: Turn): void {
    const facts = this.session.facts(turn.transaction.now, this.#setAside.countUnderWay);
    this.#isHalting ||= this.options.signal?.aborted === true || closureOf(facts) !== undefined;
    if (!this.#isHalting) this.#noticeChanges(facts);
    if (!this.#isHalting && !this.#isLookingAhead && this.#startRepeats(turn, facts))
      this.#startSlots(turn, facts);
    if (this.#isHalting) this.#releaseHeld();
  }

  #noticeChanges(facts: Facts): void {
    const { progress } = facts.state;
    for (const change of definitionChanges(facts)) this.#haltOn(change);
    const seen = this.#stuckSeen.get(progress) ?? 0;
    if (this.#isHalting || !this.#isExecutor || seen === progress.stuck.length) return;
    this.#stuckSeen.set(progress, progress.stuck.length);
    for (const stuck of progress.stuck.slice(seen)) {
      if (isStuckRequired(stuck)) this.#deferOrHalt(stuckDivergence(stuck));
    }
  }

  /** Sends again what may be, and reads again what a pause has made stale. True once all of that is over. */
  #startRepeats(turn: Turn, facts: Facts): boolean {
    const { state } = facts;
    const { calls } = state;
    const isToRetry = (record: CallRecord): boolean =>
      record.status === "retryable" &&
      record.undoes === undefined &&
      (calls.stepOf(record)?.isCompensation ||
        (!state.ending && (this.#isExecutor || (this.#isFinishing && isDueAgain(record)))));
    // A call that is known not to have happened comes after its checks, as a new one would.
    const due = this.#repeats ? [] : calls.retryable.filter(isToRetry);
    this.#repeats ??= [
      ...due.filter(({ doubt }) => doubt),
      ...calls.stale,
      ...due.filter(({ doubt }) => !doubt),
    ].reverse();
    if (this.#repeats.length > 0 && !turn.mayWrite()) return false;
    for (let record: CallRecord | undefined; !this.#isHalting && (record = this.#repeats.at(-1));) {
      const most = record.reversibility === "reversible" ? MOST_RECHECKS_AT_ONCE : 1;
      if (this.#repeating >= (calls.stepOf(record)?.block.source.concurrency ?? most)) break;
      this.#repeats.pop();
      const kind = record.status === "done" ? "recheck" : "retry";
      if (kind === "recheck" ? state.ending || !calls.stale.has(record) : !isToRetry(record)) continue;
      const decision = authorize({ kind, record }, facts);
      if (decision.kind === "stale" && this.#repeating > 0) {
        this.#repeats.push(record);
        return false;
      }
      if (decision.kind === "unread") {
        this.#repeats.push(record);
        turn.lookUp([decision.key]);
        return false;
      }
      if (decision.kind === "permit") this.#start(turn, decision, undefined);
      else if (decision.kind === "diverge") this.#haltOn(decision.divergence);
      else {
        this.#isHalting = true;
        if (kind === "retry") this.#exhausted.push(needingSignature(record, decision));
        else this.#failure = `step ${record.step} cannot be read again: ${reasonOf(decision)}`;
      }
    }
    return this.#repeats.length === 0 && this.#repeating === 0;
  }

  #startSlots(turn: Turn, facts: Facts): void {
    const { state } = facts;
    while (!this.#isHalting && !this.#waitsForOthers) {
      const { progress } = state;
      const slot = this.#held ?? this.order.next(progress, this.#setAside.holds);
      if (!slot) return;
      this.#held = slot;
      const { step, element } = slot;
      if (this.options.holdsCleanUp && step.block.phase !== "steps" && !state.ending)
        return this.#releaseHeld();
      if (state.plan.steps.get(step.id) !== step || progress.stateOf(step, element) !== "ready") {
        this.#releaseHeld();
        continue;
      }
      if (this.#isWindingDown && !state.ending && !progress.underWay(step.block).has(element)) {
        // It is not released, so that it is not proposed again.
        this.#held = undefined;
        continue;
      }
      // An amendment may have admitted a write to a step that reads.
      if (step.reversibility !== "reversible" || step.source.exceptions) {
        const check = this.#currentCheck();
        if (check?.isStale) return this.#lookAhead(turn, check, step);
        if (!turn.mayWrite()) return;
      }
      this.#held = undefined;
      if (needsValues(slot, progress))
        this.#inBackground(turn, () => this.#fill([slot]).then(() => this.order.release(slot)));
      else this.#startSlot(turn, slot, facts);
      // It is proposed again once its key is looked up, or the other plan's call has had time to finish.
      if (this.#held) return;
    }
  }

  #startSlot(turn: Turn, slot: Slot, facts: Facts): void {
    const { step, element } = slot;
    const { progress } = facts.state;
    const looksWithin = step.reversibility === "irreversible" && step.block.members.length > 1;
    const divergences = (looksWithin && this.#currentCheck()?.within(slot, facts)) || [];
    const decision = decidePlanned(slot, facts, authorize);
    if (decision.kind === "permit" && divergences.length === 0) return this.#start(turn, decision, slot);
    if (decision.kind === "unread" || decision.kind === "contended") {
      this.#held = slot;
      return decision.kind === "unread" ? turn.lookUp([decision.key]) : this.#waitForOthers(turn);
    }

    this.order.release(slot);
    if (decision.kind === "repeat")
      return turn.transaction.append(facts.state, {
        type: "leftOut",
        calls: [{ step: step.id, element, ...decision.earlier }],
      });
    this.#setAside.add(step.block, element, progress);
    const own = decision.kind === "permit" ? undefined : divergenceIn(decision, slot);
    for (const divergence of own ? [own, ...divergences] : divergences) this.#deferOrHalt(divergence);
    // A read for a live agent that would crowd its block only waits.
    if (decision.kind === "permit" || own || (decision.kind === "not-ready" && !this.#isExecutor)) return;
    this.#isHalting = true;
    if (decision.kind !== "closed")
      this.#failure ??= `step ${step.id} could not start: ${reasonOf(decision)}`;
  }

  /** A repeat has no slot. */
  #start(turn: Turn, permit: Permit, slot: Slot | undefined): void {
    this.started++;
    if (slot) this.#pending++;
    else this.#repeating++;
    const isRow = slot?.step.block.forEach && !slot.step.isCompensation && this.session.continuesOnError;
    const noteFailure = isRow ? this.#streaks.start(slot.step.id) : undefined;
    turn.start(permit, {
      onOutcome: (finished, isRecorded) => {
        this.#onOutcome(finished, isRecorded, slot);
        const { unexpected, error = unexpected, interrupted } = finished.outcome;
        if (noteFailure && error !== undefined && !interrupted)
          this.#stopAtStreak(slot!.step, noteFailure(), error);
      },
    });
  }

  /** So many failures have one cause, such as an expired token, and it would fail every other row too. */
  #stopAtStreak({ id }: CallStep, length: number, error: string): void {
    if (length < this.session.deps.maxFailuresInARow) return;
    this.#isWindingDown = true;
    this.#failure ??= `step ${id} failed ${count(length, "time")} in a row, so the batch was stopped: ${error}`;
  }

  #onOutcome(finished: FinishedCall, isRecorded: boolean, slot: Slot | undefined): void {
    const { record, outcome } = finished;
    const { state } = this.session;
    const unsettled = state.calls.unsettled.get(record.number);
    // A wait that was cut short has not failed. Its slot is proposed again, and so meets whatever stopped it.
    const isCutShort =
      outcome.interrupted &&
      slot &&
      (slot.step.source.wait ?? finished.throttle ?? finished.wasQueued) !== undefined;
    const isOver =
      isRecorded &&
      !unsettled &&
      (outcome.status === "done" || record.status === "failedFinal" || isCutShort);
    if (slot) {
      this.#pending--;
      this.order.release(slot);
      this.#setAside[isOver ? "update" : "add"](slot.step.block, slot.element, state.progress);
    } else this.#repeating--;
    if (isOver) return;

    const step = state.calls.stepOf(record);
    const isRetriedRow = !slot && step && record.element !== undefined && record.rechecks === undefined;
    if (isRetriedRow) this.#setAside.add(step.block, record.element!, state.progress);

    if (unsettled?.status === "retryable") this.#exhausted.push(unsettled);
    if (outcome.interrupted && (state.ending || this.options.signal?.aborted)) return;
    if (outcome.status === "not-done") this.#refusal ??= `step ${record.step} failed: ${outcome.error}`;
    this.#isHalting ||= !isRecorded || !(slot ?? isRetriedRow) || !this.#goesOnPast(finished, step!);
  }

  #goesOnPast({ record, outcome, throttle }: FinishedCall, { block }: CallStep): boolean {
    // The next row would be throttled for as long as this one was.
    if (!this.session.continuesOnError || !block.forEach || (throttle && outcome.status === "not-done"))
      return false;
    // No write may pass an idempotent call in doubt. An element whose rollback waits for an answer is left halfway.
    return outcome.status !== "unknown" || (record.status !== "retryable" && !hasOwnCompensation(block));
  }

  #haltOn(divergence: Divergence): void {
    this.#divergences.push(divergence);
    this.#isHalting = true;
  }

  #deferOrHalt(divergence: Divergence): void {
    const { plan, progress } = this.session.state;
    if (!this.#isExecutor || !isDeferred(divergence, plan)) return this.#haltOn(divergence);
    this.#deferred.set(`${divergence.step} ${divergence.element}`, divergence);
    this.#setAside.add(plan.blockOf.get(divergence.step!)!, divergence.element!, progress);
  }

  #releaseHeld(): void {
    if (this.#held) this.order.release(this.#held);
    this.#held = undefined;
  }

  #currentCheck(): AdvanceCheck | undefined {
    const { progress, ending } = this.session.state;
    // Nothing may hold up a rollback but its own calls.
    if (!this.#isExecutor || ending) return undefined;
    if (this.#advanceCheck?.progress !== progress) this.#advanceCheck = new AdvanceCheck(progress);
    return this.#advanceCheck;
  }

  /** It may take long, so it runs outside the commit and its lock. */
  #lookAhead(turn: Turn, check: AdvanceCheck, { tool }: CallStep): void {
    const session = this.session;
    // The held write is released, since its element may be among those that are set aside.
    this.#releaseHeld();
    this.#isLookingAhead = true;
    this.#inBackground(turn, async () => {
      // What is left out must not count against a limit, so the look ahead starts again after it.
      const effects = await leaveOutRepeats(session, check.staleBlocks);
      if (!effects) return void (this.#isLookingAhead = false);
      const { divergences, open } = check.run({ ...session.facts(session.deps.clock()), effects }, tool);
      for (const divergence of divergences) this.#deferOrHalt(divergence);
      if (!this.#isHalting && open.length > 0) await this.#fill(open);
      for (const { step } of open) check.markStale(step.block);
      this.#isLookingAhead = false;
    });
  }

  #waitForOthers(turn: Turn): void {
    this.#waitsForOthers = true;
    this.#inBackground(turn, async () => {
      await sleep(CONTENDED_MS);
      this.#waitsForOthers = false;
    });
  }

  #inBackground(turn: Turn, work: () => Promise<void>): void {
    this.#pending++;
    turn.after(() => work().finally(() => this.#pending--));
  }

  async #fill(slots: readonly Slot[]): Promise<void> {
    const stop = await this.#generator.fill(slots, this.options.signal);
    if (!stop || this.#isHalting) return;
    this.#isHalting = true;
    this.#failure ??= stop.failure;
    this.#divergences.push(...(stop.divergences ?? []));
  }
}
