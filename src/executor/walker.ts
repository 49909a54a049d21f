import type { Block, Slot } from "../divergence/compiled-plan.js";
import type { Divergence } from "../divergence/divergence.js";
import { stuckDivergence } from "../divergence/match/blockers.js";
import { BudgetError } from "../policy/budget.js";
import type { CallRecord } from "../state/call-table.js";
import type { Transaction } from "../store/journal.js";
import { InfrastructureError, messageOf } from "../util/errors.js";
import type { ArgumentGenerator } from "./argument-generator.js";
import { depart, departAgain, fly, type Flight, type Landing } from "./flight.js";
import { Foresight, isReadyToFill } from "./foresight.js";
import { budgetDivergence } from "./judge.js";
import { land, salvage } from "./land.js";
import { dueRechecks } from "./rechecks.js";
import type { Session } from "./session.js";
import type { Agenda } from "./sources/scheduler.js";

export interface WalkOptions {
  /** The executor has the run to itself, looks ahead, and sends again what is due. Errands for a live agent do not. */
  isExecutor: boolean;
  carriesOn?: boolean | undefined;
  signal?: AbortSignal | undefined;
}

/** Why a walk stopped short, if it did. */
export interface WalkEnd {
  divergences: Divergence[];
  /** A failure that a later run may simply try again. */
  failure: string | undefined;
  /** Calls that may be sent again, and that this walk could not bring to an end. */
  exhausted: CallRecord[];
}

interface Turn {
  flights: [Flight, Slot | undefined][];
  fills: Slot[];
  /** The next call is a write, and needs a commit that syncs or a look ahead first. */
  needs: "sync" | "foresight" | undefined;
}

const MOST_REPEATS_AT_ONCE = 8;

/** Starts the agenda's calls and stores their outcomes. One commit holds the last outcomes and the next intents. */
export class Walker {
  readonly #session: Session;
  readonly #agenda: Agenda;
  readonly #filler: ArgumentGenerator;
  readonly #options: WalkOptions;
  readonly #end: WalkEnd = { divergences: [], failure: undefined, exhausted: [] };
  /** Divergences of elements that are set aside while the others run. */
  readonly #deferred = new Map<string, Divergence>();
  readonly #stuckSeen = new WeakMap<object, number>();
  #landed: [Landing, Slot | undefined][] = [];
  #inFlight = 0;
  /** Calls to make again before anything new starts, and how many of those are in flight. */
  #repeats: CallRecord[] | undefined;
  #repeating = 0;
  #held: Slot | undefined;
  #foresight: Foresight | undefined;
  #isHalting = false;
  #wroteLast = false;
  #error: unknown;
  #wake: (() => void) | undefined;

  constructor(session: Session, agenda: Agenda, filler: ArgumentGenerator, options: WalkOptions) {
    this.#session = session;
    this.#agenda = agenda;
    this.#filler = filler;
    this.#options = options;
  }

  /** Resolves once nothing is in flight and nothing more may start. */
  async walk(): Promise<WalkEnd> {
    for (;;) {
      const turn = await this.#takeTurn();
      for (const [flight, slot] of turn.flights)
        this.#track(
          fly(this.#session, flight, this.#options).then(
            (landing) => void this.#landed.push([landing, slot]),
          ),
        );
      for (const slot of turn.fills) this.#track(this.#fill([slot]).then(() => this.#agenda.release(slot)));
      if (turn.needs === "foresight") await this.#lookAhead();
      if (turn.needs || this.#landed.length > 0) continue;
      if (this.#inFlight === 0) break;
      await new Promise<void>((resolve) => (this.#wake = resolve));
    }
    if (this.#held) this.#agenda.release(this.#held);
    if (this.#error) throw this.#error;
    return { ...this.#end, divergences: [...this.#deferred.values(), ...this.#end.divergences] };
  }

  #track(work: Promise<void>): void {
    this.#inFlight++;
    const finish = (): void => {
      this.#inFlight--;
      this.#wake?.();
    };
    work.then(finish, (error: unknown) => {
      this.#error ??= error;
      finish();
    });
  }

  async #takeTurn(): Promise<Turn> {
    const session = this.#session;
    const turn: Turn = { flights: [], fills: [], needs: undefined };
    const durable =
      this.#wroteLast || this.#held !== undefined || this.#repeats === undefined || this.#repeats.length > 0;
    let landed: [Landing, Slot | undefined][] = [];
    const decide = (transaction: Transaction): void => {
      // A write that lands after this turn was queued without a sync waits for the next one.
      const isDue = ([{ record }]: [Landing, unknown]): boolean =>
        durable || record.reversibility === "reversible";
      landed = durable ? this.#landed : this.#landed.filter(isDue);
      this.#landed = durable ? [] : this.#landed.filter((each) => !isDue(each));
      this.#wroteLast = this.#landed.length > 0;
      for (const [landing, slot] of landed) this.#land(transaction, landing, slot);
      if (this.#mayStart(transaction.now)) this.#start(transaction, turn, durable);
    };
    try {
      if (!this.#error) {
        await session.commit(decide, durable);
        return turn;
      }
    } catch (error) {
      if (!(error instanceof InfrastructureError)) throw error;
      this.#error = error;
    }
    // After a fault of the store nothing starts.
    const landings = [...landed, ...this.#landed.splice(0)].map(([landing]) => landing);
    await salvage(
      session,
      landings,
      turn.flights.map(([flight]) => flight),
      this.#options,
    );
    return { flights: [], fills: [], needs: undefined };
  }

  #land(transaction: Transaction, landing: Landing, slot: Slot | undefined): void {
    const { record, outcome } = landing;
    const isStored = land(transaction, this.#session, landing, this.#options);
    const current = this.#session.state.calls.unsettled.get(record.number);
    const isOver = isStored && !current && (outcome.status === "done" || record.status === "failedFinal");
    if (!slot) this.#repeating--;
    if (isOver) return slot && this.#agenda.release(slot);

    if (slot) this.#giveUp(slot);
    if (current?.status === "due") this.#end.exhausted.push(current);
    const isCutShort =
      outcome.interrupted === true && (this.#session.state.ending || this.#options.signal?.aborted);
    if (isCutShort) return;
    if (outcome.status === "not-done") this.#end.failure ??= `step ${record.step} failed: ${outcome.error}`;
    this.#isHalting ||=
      !isStored || !(this.#options.carriesOn && slot?.step.block.forEach && outcome.status !== "unknown");
  }

  #mayStart(now: number): boolean {
    const { state, holder } = this.#session;
    const { isExecutor, signal } = this.#options;
    if (this.#isHalting || signal?.aborted || state.ended || state.request || state.isExpired(now))
      return false;
    if (state.runner !== (isExecutor ? holder : undefined)) return false;
    const changes = this.#session.definitionChanges();
    const stuck = isExecutor
      ? state.progress.stuck
          .slice(this.#stuckSeen.get(state.progress))
          .filter(({ block, step }) => block.required && step?.required !== false)
      : [];
    this.#stuckSeen.set(state.progress, state.progress.stuck.length);
    if (changes.length > 0) this.#haltOn(changes);
    else for (const each of stuck) this.#deferOrHalt(each.block, [stuckDivergence(each)]);
    return !this.#isHalting;
  }

  #giveUp(slot: Slot): void {
    this.#agenda.release(slot);
    this.#agenda.setAside(slot.step.block, slot.element);
  }

  #haltOn(divergences: readonly Divergence[]): void {
    for (const divergence of divergences) this.#end.divergences.push(divergence);
    this.#isHalting ||= divergences.length > 0;
  }

  #start(transaction: Transaction, turn: Turn, durable: boolean): void {
    const session = this.#session;
    if (!this.#startRepeats(transaction, turn)) return;
    while (!this.#isHalting) {
      const { state } = session;
      const slot = this.#held ?? this.#agenda.next(state);
      if (!slot) return;
      this.#held = undefined;
      const { step, element } = slot;
      if (state.plan.steps.get(step.id) !== step || state.progress.stateOf(step, element) !== "ready") {
        this.#agenda.release(slot);
        continue;
      }
      const mayWrite = step.reversibility !== "reversible" || step.source.exceptions !== undefined;
      if (mayWrite)
        turn.needs = this.#currentForesight()?.isStale ? "foresight" : durable ? undefined : "sync";
      if (turn.needs) {
        this.#held = slot;
        return;
      }
      this.#wroteLast ||= mayWrite;
      if (step.hasOpenArguments && !state.calls.stepStates.of(step.id).filled?.has(element))
        turn.fills.push(slot);
      else this.#startSlot(transaction, slot, turn);
    }
  }

  #startSlot(transaction: Transaction, slot: Slot, turn: Turn): void {
    const { step } = slot;
    const decision = this.#session.judge.slot(slot, transaction.now);
    const looksWithin = step.reversibility === "irreversible" && step.block.members.length > 1;
    const divergences = looksWithin
      ? (this.#currentForesight()?.lookWithin(slot, transaction.now) ?? [])
      : [];
    if (decision.verdict !== "allow") divergences.unshift(decision.divergence);
    else if (divergences.length === 0)
      return void turn.flights.push([depart(transaction, this.#session, decision), slot]);

    this.#giveUp(slot);
    this.#deferOrHalt(step.block, divergences);
  }

  /** Sends again what is due, and reads again what a pause has put in doubt. True once all of that is over. */
  #startRepeats(transaction: Transaction, turn: Turn): boolean {
    const session = this.#session;
    const { state, judge, scopes } = session;
    const isWanted = (record: CallRecord): boolean =>
      record.status === "due" &&
      record.undoes === undefined &&
      (state.calls.stepOf(record)?.isCompensation || (this.#options.isExecutor && !state.ending));
    this.#repeats ??= [
      ...[...state.calls.unsettled.values()].filter(isWanted),
      ...dueRechecks(state),
    ].reverse();
    while (this.#repeats.length > 0 && this.#repeating < MOST_REPEATS_AT_ONCE && !this.#isHalting) {
      const record = this.#repeats.pop()!;
      const isRecheck = record.status === "done";
      if (isRecheck ? state.ending : !isWanted(record)) continue;
      const decision = judge.again(record, transaction.now, scopes);
      if (decision.verdict === "allow") {
        this.#repeating++;
        this.#wroteLast ||= !isRecheck;
        const flight = isRecheck
          ? depart(transaction, session, decision, { rechecks: record.number })
          : departAgain(transaction, session, record, decision, record.problem ?? "");
        turn.flights.push([flight, undefined]);
      } else if (["budget", "definition"].includes(decision.divergence.kind))
        this.#haltOn([decision.divergence]);
      else {
        this.#isHalting = true;
        if (isRecheck)
          this.#end.failure = `step ${record.step} cannot be read again: ${decision.divergence.message}`;
        else
          this.#end.exhausted.push({
            ...record,
            problem: `${record.problem}; it cannot be sent again unasked: ${decision.divergence.message}`,
          });
      }
    }
    return this.#repeats.length === 0 && this.#repeating === 0;
  }

  #currentForesight(): Foresight | undefined {
    const { state, judge } = this.#session;
    // Nothing may hold up a rollback but its own calls.
    if (!this.#options.isExecutor || state.ending) return undefined;
    if (this.#foresight?.progress !== state.progress) this.#foresight = new Foresight(state.progress, judge);
    return this.#foresight;
  }

  #deferOrHalt(block: Block, divergences: readonly Divergence[]): void {
    const { plan, resolved } = this.#session.state;
    const defers = resolved.document.onDivergence === "defer" && this.#options.isExecutor && block.forEach;
    for (const divergence of divergences) {
      const { element, kind, step } = divergence;
      if (!defers || element === undefined || kind === "budget" || plan.steps.get(step!)?.isCompensation)
        this.#haltOn([divergence]);
      else {
        this.#deferred.set(`${step} ${element}`, divergence);
        this.#agenda.setAside(block, element);
      }
    }
  }

  async #lookAhead(): Promise<void> {
    const { judge, deps } = this.#session;
    const foresight = this.#currentForesight();
    if (!foresight) return;
    const outlook = foresight.look(deps.clock());
    // The slot that waited for this goes back, since its element may be among those that are set aside.
    const { step } = this.#held!;
    this.#agenda.release(this.#held!);
    this.#held = undefined;
    for (const [block, divergences] of outlook.divergences) this.#deferOrHalt(block, divergences);
    const overBudget = judge.overBudget(outlook.calls, step.tool);
    if (overBudget) this.#haltOn([overBudget]);
    if (this.#isHalting) return;
    const open = outlook.open.filter((slot) => isReadyToFill(foresight.progress, slot));
    if (open.length === 0) return;
    await this.#fill(open);
    for (const slot of open) foresight.lookAgainAt(slot.step.block);
  }

  async #fill(slots: readonly Slot[]): Promise<void> {
    try {
      await this.#filler.fill(slots, this.#options.signal);
    } catch (error) {
      if (this.#isHalting) return;
      this.#isHalting = true;
      if (error instanceof BudgetError)
        this.#haltOn([
          budgetDivergence(
            { key: error.key, limit: error.limit, needed: neededFor(error, slots.length) },
            slots[0]!.step.tool,
          ),
        ]);
      else
        this.#end.failure = `an open value could not be written: ${this.#session.deps.secrets.hideIn(messageOf(error))}`;
    }
  }
}

/** Enough for all of the values that were asked for, so that one answer settles it. */
function neededFor({ limit, needed }: BudgetError, values: number): number {
  return Math.ceil((needed + Math.max(needed - limit, 0) * (values - 1)) * 100) / 100;
}
