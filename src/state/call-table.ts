import type { CallStep, CompiledPlan, Slot } from "../divergence/compiled-plan.js";
import { isSpeltOut, useOf } from "../divergence/placement.js";
import { preconditionTest } from "../divergence/preconditions.js";
import { ProgressTracker, type Progress } from "../divergence/progress.js";
import { closingOf } from "../divergence/rounds.js";
import { useShown } from "../divergence/shown-values.js";
import { StepStatesWriter, type Recorded, type StepStates } from "../divergence/step-states.js";
import { identityOf } from "../divergence/usage.js";
import { NO_ARGS } from "../plan/call.js";
import { NOT_KEPT, unlessFaulty } from "../plan/expression.js";
import type { Timed } from "../store/stream.js";
import { own, type Json, type JsonObject } from "../util/json.js";
import { increment } from "../util/maps.js";
import { isSameCall } from "./amend.js";
import type { CallRecord, CallStatus, WritableCallRecord } from "./call-record.js";
import type { EventOf, IntentEvent, LeftOut, OutcomeEvent } from "./events.js";
import type { Finding } from "./finding.js";
import type { Answer } from "./statement.js";

/** The calls that were made, and not undone. */
export interface CallCounts {
  reads: number;
  undoable: number;
  irreversible: number;
  /** Writes that no person signed, by themselves or through a scope. */
  unsupervised: number;
  /** Reads that no step names. */
  freeReads: number;
}

const MOST_FREE_READS = 200;

function placeKey({ step, element, tool, args }: CallRecord): string {
  return `${step} ${element ?? identityOf(tool, args)}`;
}

/** The calls of a run. A call that is settled is kept only if something may still need it. */
export class CallTableWriter {
  readonly stepStates = new StepStatesWriter();
  /** Calls that are running, may be sent again, or need a person. */
  readonly unsettled = new Map<number, WritableCallRecord>();
  /** Undoable calls that took effect, oldest first. */
  readonly undoable = new Map<number, WritableCallRecord>();
  /** Calls that failed, and that the plan or a person went on without. */
  readonly #givenUp = new Map<number, WritableCallRecord>();
  /** The calls of steps that changed nothing, until their place has another call. */
  readonly refused = new Map<string, WritableCallRecord>();
  /** Finished reads with an `expect`, and those of them that must be read again before the next write. */
  readonly preconditions = new Map<number, WritableCallRecord>();
  readonly stale = new Set<WritableCallRecord>();
  /** Results of a live agent's irreversible calls, for when it sends one again. */
  readonly answers = new Map<number, Json | undefined>();
  /** The latest reads that no step names, with their results, for a review to trace a model's values to. */
  readonly freeReads: Finding[] = [];
  /** The number of the latest write that was made. */
  lastWrite = 0;
  /** The number of the write that each named attempt made. */
  readonly byAttempt = new Map<string, number>();
  readonly counts: CallCounts = { reads: 0, undoable: 0, irreversible: 0, unsupervised: 0, freeReads: 0 };
  /** By tool, the irreversible calls that were made. */
  readonly irreversibleByTool = new Map<string, number>();
  /** Reads that no step names, failed ones included. */
  freeReadsTried = 0;
  /** The scopes that calls were made under. */
  readonly scopes = new Set<string>();
  /** The newest call that the plan went on without. */
  lastFailed: WritableCallRecord | undefined;
  keepsAnswers = false;
  /** Whether a later round may read any result. */
  keepsResults = false;
  /** Whether version 0.1.0 had the run last, so that its expressions may give other values now. */
  isInexact = false;
  /** The numbers of the irreversible calls that may have taken effect. */
  readonly #irreversible: number[] = [];
  /** Calls that have been retryable. Those that no longer are drop out when next looked at. */
  readonly #retryable = new Set<WritableCallRecord>();
  #progress: ProgressTracker | undefined;
  /** While set, it gathers the calls whose row in the index of effects may have to change. */
  touched: Set<CallRecord> | undefined;

  constructor(private readonly plan: () => CompiledPlan) {}

  /** Worked out from the step states when first needed, and kept up to date from then on. */
  get progress(): Progress {
    return (this.#progress ??= new ProgressTracker(this.plan(), this.stepStates));
  }

  get givenUp(): WritableCallRecord[] {
    return [...this.#givenUp.values()];
  }

  /** Whether an undo has reversed some of the undoable calls, and left others in effect. */
  get isPartlyUndone(): boolean {
    return this.counts.undoable > 0 && this.counts.undoable < this.undoable.size;
  }

  get firstIrreversible(): number {
    return this.#irreversible[0] ?? Infinity;
  }

  get lastIrreversible(): number {
    return this.#irreversible.at(-1) ?? 0;
  }

  /** The calls that may be sent again as they are. */
  get retryable(): WritableCallRecord[] {
    for (const call of this.#retryable) if (call.status !== "retryable") this.#retryable.delete(call);
    return [...this.#retryable];
  }

  get unexpectedReads(): WritableCallRecord[] {
    return [...this.unsettled.values()].filter(
      (call) => call.status === "unexpected" && call.reversibility === "reversible",
    );
  }

  /** For when the plan, or the step states as a whole, has changed. */
  forgetProgress(): void {
    this.#progress = undefined;
  }

  start(number: number, intent: Timed<IntentEvent>): void {
    const call: WritableCallRecord = {
      number,
      at: intent.at,
      status: "running",
      attempts: 1,
      tool: intent.tool,
      args: intent.args,
      reversibility: intent.reversibility,
      step: intent.step,
      element: intent.element,
      exception: intent.exception,
      authority: intent.authority,
      holder: intent.holder,
      rechecks: intent.rechecks,
      undoes: intent.undoes,
      once: intent.once,
      key: intent.key,
    };
    this.unsettled.set(number, call);
    if (call.authority.by === "scope") this.scopes.add(call.authority.scope);
    if (intent.attempt !== undefined) this.byAttempt.set((call.attempt = intent.attempt), number);
    if (call.undoes !== undefined) {
      this.undoable.get(call.undoes)!.undoneBy = call;
      return;
    }
    this.#touch(call);
    // Once a check is made again, its earlier result no longer counts.
    if (this.preconditions.has(call.rechecks ?? 0)) this.stale.add(this.#original(call));
    if (call.step === undefined) this.freeReadsTried++;
    else if (this.refused.size > 0) this.refused.delete(placeKey(call));
    this.#noteEffect(call, 1);
    this.#use(call, 1);
    this.#mark(call, "running");
  }

  resend({ call: number, holder, attempt }: EventOf<"retried">): void {
    const call = this.#get(number);
    if (attempt !== undefined) this.byAttempt.set((call.attempt = attempt), number);
    Object.assign(call, { status: "running", holder, attempts: call.attempts + 1, isWaiting: false });
    this.#mark(call, "running");
  }

  setWaiting(number: number, isWaiting: boolean): CallRecord {
    return Object.assign(this.#get(number, false), { isWaiting });
  }

  save(number: number, saved: WritableCallRecord["saved"]): void {
    // After a retry, what the first attempt saved is the state from before any change.
    this.#get(number).saved ??= saved;
  }

  settle(outcome: OutcomeEvent): void {
    const call = this.#get(outcome.call);
    const { status, result, unexpected, final } = outcome;
    call.problem = unexpected ?? outcome.error;
    if (status === "done") {
      call.result = result;
      call.omitted = outcome.omitted;
      call.isVoid = outcome.isVoid;
      call.vaulted = outcome.vaulted;
      this.#tookEffect(call);
      if (unexpected === undefined) this.#finish(call);
      else if (final) this.#giveUp(call, "failedFinal");
      else this.#hold(call, "unexpected", "unexpected");
    } else if (final) {
      if (status === "not-done") this.#noteEffect(call, -1);
      else call.doubt = status;
      this.#giveUp(call, "failedFinal");
    } else if (status === "not-done" && !outcome.spendsRetry) {
      if (outcome.reconciled) call.doubt = undefined;
      // An earlier attempt may have taken effect, so the call keeps its key and what it reserved.
      // With `once` a new call has the same key, and is left out if another plan has made it meanwhile.
      if (call.doubt || (outcome.reconciled && !call.once))
        this.#hold(call, "retryable", call.doubt ?? "failed");
      else {
        this.release(call);
        if (call.step !== undefined && call.undoes === undefined && !outcome.interrupted)
          this.refused.set(placeKey(call), call);
      }
    } else {
      const doubt = (call.doubt = status === "not-done" ? call.doubt! : status);
      call.isSigned = false;
      call.mayStillArrive ??= outcome.mayStillArrive;
      const isIdempotent = own(this.plan().resolved.tools, call.tool)?.idempotent;
      this.#hold(call, isIdempotent && call.undoes === undefined ? "retryable" : doubt, doubt);
    }
  }

  /** A call that is known to be done is no longer to be sent again, whoever has signed that. */
  noteLateSuccess(outcome: OutcomeEvent): void {
    const call = this.#get(outcome.call);
    call.late = outcome;
    this.#hold(call, "unknown", "unknown");
  }

  /** Applies a person's answer about one call. */
  resolve(number: number, { action, result }: Answer, unexpected?: string, seen?: string[]): void {
    const call = this.#get(number);
    if (action === "retry") {
      call.isSigned = true;
      call.seen = seen ?? call.seen;
      this.#hold(call, "retryable", call.doubt ?? "failed");
    } else if (action === "skip") this.#giveUp(call, "abandoned");
    else {
      if (action === "approve") this.#original(call).accepted = call.result;
      else {
        Object.assign(call, { result: result ?? call.late?.result ?? null, vaulted: call.late?.vaulted });
        Object.assign(call, { isVoid: result === undefined ? call.late?.isVoid : undefined });
        this.#tookEffect(call);
      }
      call.problem = unexpected ?? call.problem;
      if (unexpected === undefined) this.#finish(call);
      else this.#hold(call, "unexpected", "unexpected");
    }
  }

  /** Gives back what a call that changed nothing had reserved, and makes its slot ready again. */
  release(call: WritableCallRecord): void {
    this.unsettled.delete(call.number);
    call.status = "released";
    if (call.attempt !== undefined) this.byAttempt.delete(call.attempt);
    if (call.undoes !== undefined) {
      Object.assign(this.undoable.get(call.undoes)!, { undoneBy: undefined, undoRefusal: call.problem });
      return;
    }
    this.#noteEffect(call, -1);
    this.#use(call, -1);
    this.#mark(call, undefined);
  }

  leaveOut(calls: readonly LeftOut[]): void {
    for (const { step: id, element, ...earlier } of calls) {
      const [step, stepState] = [this.plan().steps.get(id)!, this.stepStates.of(id)];
      if (stepState.states[element] !== undefined) throw new Error("the call was sent");
      // The look ahead caches by progress which blocks are lost.
      const losesBlocks = !step.block.forEach || (step.expect && earlier.standing !== "made");
      if (losesBlocks || !this.#progress?.isOpen({ step, element })) this.forgetProgress();
      (stepState.leftOut ??= new Map()).set(element, earlier);
      this.refused.delete(`${id} ${element}`);
      this.#progress?.update({ step, element });
    }
  }

  /** Call it before the plan is replaced with this edit of it, whose expressions may give other values for the rows that were sent. */
  keepSentRows(edited: CompiledPlan): void {
    for (const step of this.plan().steps.values()) {
      if (!step.block.forEach || isSameCall(step, edited.steps.get(step.id))) continue;
      const stepState = this.stepStates.of(step.id);
      const argsAt = (element: number): JsonObject =>
        step.envelope.intended(
          step.written,
          this.progress.bindingsOf(step.block, element),
          stepState.filled?.get(element),
        ).args;
      for (const [element, state] of stepState.states.entries())
        if (state) (stepState.argsBeforeEdit ??= [])[element] ??= unlessFaulty(() => argsAt(element));
    }
  }

  /** Ends a round of a model's plan. The model has seen the checks that were false, so those guard nothing more. */
  closeRound(): void {
    Object.assign(this.stepStates, closingOf(this.progress));
    this.forgetProgress();
    for (const call of this.unsettled.values()) {
      if (call.status !== "unexpected") continue;
      this.#finish(call);
      this.preconditions.delete(call.rechecks ?? call.number);
    }
  }

  /** After a pause, what the plan relies on may no longer be true. */
  markPreconditionsStale(): void {
    for (const read of this.preconditions.values()) this.stale.add(read);
  }

  /** Called as a run resumes. A precondition whose writes have started, or will never start, needs no second look. */
  dropNeedlessRechecks(): void {
    if (this.stale.size === 0) return;
    const guardsWrites = this.checkTest();
    for (const read of this.stale) if (!guardsWrites(read)) this.stale.delete(read);
  }

  /** Tells whether a check that has been made still stands before writes, none of which may have had an effect. */
  checkTest(): (read: CallRecord) => boolean {
    const slotOf = (call: CallRecord): Slot | [] => {
      const step = this.stepOf(call);
      return step ? { step, element: call.element! } : [];
    };
    const isNeeded = preconditionTest(
      this.progress,
      this.retryable.filter(({ doubt }) => !doubt).flatMap(slotOf),
    );
    return (read) => [slotOf(read)].flat().some(isNeeded);
  }

  /** Writes that only a person can settle. Once the run is `ending`, a definite failure needs no answer, unless it is owed. */
  inDoubt(ending: boolean): WritableCallRecord[] {
    return [...this.unsettled.values()].filter((call) => {
      if (call.undoes !== undefined || !ending || this.stepOf(call)?.isCompensation)
        return call.status === "unknown" || call.status === "failed";
      return call.status === "unknown" || (call.status === "retryable" && call.doubt === "unknown");
    });
  }

  /** Undefined for a call that was made and is settled, or that changed nothing and was given back. */
  find(number: number): CallRecord | undefined {
    return this.unsettled.get(number) ?? this.undoable.get(number) ?? this.#givenUp.get(number);
  }

  /** The clean-up's writes that failed. The rest of the clean-up has gone on without them, and they are still owed. */
  get failedCleanUp(): WritableCallRecord[] {
    return this.givenUp.filter((call) => this.#isOwed(call));
  }

  /** Puts a failed call of the clean-up before a person. Its slot stays failed until they answer. */
  reopen(number: number | undefined): void {
    const call = this.#givenUp.get(number ?? 0);
    if (!call || !this.#isOwed(call)) return;
    this.#givenUp.delete(call.number);
    this.unsettled.set(call.number, Object.assign(call, { status: "failed" }));
    if (!call.doubt) this.#noteEffect(call, 1);
  }

  /** The unsettled calls that have this status. */
  withStatus(status: CallStatus): CallRecord[] {
    return [...this.unsettled.values()].filter((call) => call.status === status);
  }

  stepOf(call: Pick<CallRecord, "step">): CallStep | undefined {
    return call.step === undefined ? undefined : this.plan().steps.get(call.step);
  }

  #get(number: number, mayChange = true): WritableCallRecord {
    const call = this.unsettled.get(number);
    if (!call) throw new Error(`call ${number} is not under way`);
    if (mayChange) this.#touch(call);
    return call;
  }

  #touch(call: CallRecord): void {
    if (call.undoes === undefined && (call.once || call.reversibility === "irreversible"))
      this.touched?.add(call);
  }

  #isOwed(call: CallRecord): boolean {
    const isUnmadeWrite = !call.isMade && call.reversibility !== "reversible";
    return call.status === "failedFinal" && isUnmadeWrite && this.stepOf(call)?.isCleanUp === true;
  }

  #original(call: WritableCallRecord): WritableCallRecord {
    return call.rechecks === undefined ? call : (this.preconditions.get(call.rechecks) ?? call);
  }

  #count({ reversibility, authority, step, tool, rechecks }: WritableCallRecord, sign: 1 | -1): void {
    const { counts } = this;
    if (step !== undefined && rechecks === undefined) this.stepStates.of(step).made += sign;
    if (reversibility === "reversible") {
      counts.reads += sign;
      if (step === undefined) counts.freeReads += sign;
      return;
    }
    counts[reversibility] += sign;
    if (step !== undefined) this.stepStates.of(step).writesMade += sign;
    if (authority.by === "policy") counts.unsupervised += sign;
    if (reversibility === "irreversible") increment(this.irreversibleByTool, tool);
  }

  /** Notes that a write may take effect, or with a `sign` of -1 that it has not. */
  #noteEffect(call: WritableCallRecord, sign: 1 | -1): void {
    const { number, reversibility, element } = call;
    if (reversibility === "reversible") return;
    if (reversibility === "irreversible") {
      if (sign > 0) this.#irreversible.push(number);
      else this.#irreversible.splice(this.#irreversible.lastIndexOf(number), 1);
    }
    const step = this.stepOf(call);
    if (!step || step.isCompensation) return;
    this.stepStates.writes += sign;
    if (element !== undefined && this.plan().hasCompensation)
      (this.stepStates.of(step.id).wrote ??= [])[element] = sign > 0;
  }

  #use(call: WritableCallRecord, sign: 1 | -1): void {
    const step = this.stepOf(call);
    if (!step || call.rechecks !== undefined) return;
    const { args, reversibility, element, exception } = call;
    const use = useOf({ step, element, exception }, { args, reversibility, unknownArgs: NO_ARGS });
    const stepState = this.stepStates.of(step.id);
    stepState.started = true;
    stepState.sent += sign;
    if (stepState.argsBeforeEdit && element !== undefined) stepState.argsBeforeEdit[element] = undefined;
    if (this.isInexact && element !== undefined)
      (stepState.sentArgs ??= [])[element] = sign > 0 ? args : undefined;
    stepState.usage.add(step.bounds, use, sign);
    if (call.exception !== undefined)
      (stepState.spent ??= new Set())[sign > 0 ? "add" : "delete"](call.exception);
    const shown = this.stepStates.shown.get(step.id);
    if (shown && exception === undefined) useShown(shown, args, sign);
    const { once } = this.stepStates;
    if (use.once !== undefined) once.set(use.once, (once.get(use.once) ?? 0) + sign);
    if (use.identity === undefined) return;
    const { sent } = this.stepStates;
    if (sign > 0 && !sent.has(use.identity)) {
      const isSpelt = isSpeltOut({ step, element }, call, this.stepStates);
      sent.set(use.identity, { call: call.number, speltAfter: isSpelt ? stepState.writtenAfter : undefined });
    }
    const first = sent.get(use.identity);
    if (first && first.call !== call.number)
      sent.set(use.identity, { ...first, latest: sign > 0 ? call.number : undefined });
    else if (sign < 0) sent.delete(use.identity);
  }

  #mark(call: WritableCallRecord, state: Recorded | undefined): void {
    const step = this.stepOf(call);
    const { element } = call;
    if (!step || element === undefined || call.undoes !== undefined) return;
    const isFinal = state === "failedFinal" || state === "abandoned";
    if (call.rechecks !== undefined && !isFinal) return;
    const slot = { step, element };
    // An abandoned call can make later blocks lost. The look ahead caches those by progress, so it needs a new one.
    if (state === "abandoned" || !this.#progress?.isOpen(slot)) this.forgetProgress();
    this.stepStates.of(step.id).states[element] = state;
    this.#progress?.update(slot);
  }

  #hold(call: WritableCallRecord, status: CallStatus, state: Recorded): void {
    call.status = status;
    if (status === "retryable") this.#retryable.add(call);
    this.#mark(call, state);
  }

  #tookEffect(call: WritableCallRecord): void {
    call.isMade = true;
    if (call.undoes !== undefined) {
      const undone = this.undoable.get(call.undoes)!;
      this.#touch(undone);
      return this.#count(undone, -1);
    }
    this.#count(call, 1);
    if (call.rechecks !== undefined) return;
    if (call.reversibility !== "reversible") this.lastWrite = Math.max(this.lastWrite, call.number);
    if (call.reversibility === "undoable") this.undoable.set(call.number, call);
    if (call.attempt !== undefined || (call.reversibility === "irreversible" && this.keepsAnswers))
      this.answers.set(call.number, call.result);
    const step = this.stepOf(call);
    if (!step && this.keepsResults && this.freeReads.push(call) > MOST_FREE_READS) this.freeReads.shift();
    if (step && call.element !== undefined && (step.isNamed || !step.block.forEach || this.keepsResults)) {
      // A plan takes null for a step that did not run, so a write that returned nothing must not give it.
      const result = call.isVoid && call.reversibility !== "reversible" ? {} : (call.result ?? null);
      this.stepStates.of(step.id).results[call.element] = call.omitted === undefined ? result : NOT_KEPT;
    }
  }

  #finish(call: WritableCallRecord): void {
    this.unsettled.delete(call.number);
    if (call.status === "unexpected" && call.step) this.stepStates.of(call.step).passedFalse++;
    call.status = "done";
    if (call.rechecks !== undefined) this.stale.delete(this.#original(call));
    else if (call.reversibility === "reversible" && call.element !== undefined && this.stepOf(call)?.expect) {
      call.result = undefined;
      this.preconditions.set(call.number, call);
    }
    this.#mark(call, "done");
  }

  #giveUp(call: WritableCallRecord, state: "failedFinal" | "abandoned"): void {
    this.unsettled.delete(call.number);
    call.status = state;
    this.#givenUp.set(call.number, call);
    if (state === "failedFinal") this.lastFailed = call;
    if (call.rechecks !== undefined) {
      this.stale.delete(this.#original(call));
      this.preconditions.delete(call.rechecks);
    }
    this.#mark(call, state);
  }
}

/** What the rest of the program sees. Only the fold holds the writer. */
export interface CallTable extends Pick<CallTableWriter, "stepOf" | "checkTest" | "withStatus" | "find"> {
  readonly refused: ReadonlyMap<string, CallRecord>;
  readonly failedCleanUp: readonly CallRecord[];
  readonly lastFailed: CallRecord | undefined;
  readonly freeReadsTried: number;
  readonly freeReads: readonly Finding[];
  readonly scopes: ReadonlySet<string>;
  readonly stepStates: StepStates;
  readonly unsettled: ReadonlyMap<number, CallRecord>;
  readonly undoable: ReadonlyMap<number, CallRecord>;
  readonly preconditions: ReadonlyMap<number, CallRecord>;
  readonly stale: ReadonlySet<CallRecord>;
  readonly givenUp: readonly CallRecord[];
  readonly retryable: readonly CallRecord[];
  readonly answers: ReadonlyMap<number, Json | undefined>;
  readonly lastWrite: number;
  readonly byAttempt: ReadonlyMap<string, number>;
  readonly counts: Readonly<CallCounts>;
  readonly irreversibleByTool: ReadonlyMap<string, number>;
  readonly isPartlyUndone: boolean;
  readonly firstIrreversible: number;
  readonly lastIrreversible: number;
  readonly isInexact: boolean;
}
