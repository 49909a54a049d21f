import type { CallStep, CompiledPlan } from "../divergence/compiled-plan.js";
import { useOf } from "../divergence/placement.js";
import { Progress } from "../divergence/progress.js";
import { StepStates, type Recorded } from "../divergence/step-states.js";
import type { Json } from "../util/json.js";
import type { IntentEvent, OutcomeEvent } from "./events.js";
import type { Answer } from "./statement.js";

export interface CallRecord extends Omit<IntentEvent, "type"> {
  /** The `seq` of its intent. */
  number: number;
  /** `due` means that it may be sent again as it is. */
  status:
    | "running"
    | "due"
    | "failed"
    | "unknown"
    | "unexpected"
    | "done"
    | "released"
    | "failedFinal"
    | "abandoned";
  attempts: number;
  /** What went wrong, or why `expect` does not hold. */
  problem?: string | undefined;
  result?: Json | undefined;
  omitted?: string | undefined;
  vaulted?: string | undefined;
  saved?: { data?: Json | undefined; vaulted?: string | undefined };
  /** How an earlier attempt at a write ended, if that may have taken effect. */
  doubt?: "failed" | "unknown" | undefined;
  mayStillArrive?: boolean | undefined;
  late?: OutcomeEvent;
  /** A person signed a retry, and no attempt has reached the tool since. */
  isSigned?: boolean;
  /** For a read: a result that a person accepted although `expect` was false. */
  accepted?: Json | undefined;
  /** For an undoable call: the call that reverses it. */
  undoneBy?: CallRecord | undefined;
}

export interface CallCounts {
  reads: number;
  undoable: number;
  irreversible: number;
  /** Writes that no person signed, by themselves or through a scope. */
  unsupervised: number;
  /** Reads that no step names. */
  freeReads: number;
}

/** The calls of a run. A call that is settled is kept only if something may still need it. */
export class CallTable {
  readonly stepStates = new StepStates();
  /** Calls that are running, may be sent again, or need a person. */
  readonly unsettled = new Map<number, CallRecord>();
  /** Undoable calls that took effect, oldest first. */
  readonly undoable = new Map<number, CallRecord>();
  /** Calls that failed, and that the plan or a person went on without. */
  readonly givenUp: CallRecord[] = [];
  /** Finished reads with an `expect`, and those of them that a pause has put in doubt. */
  readonly guards = new Map<number, CallRecord>();
  readonly stale = new Set<CallRecord>();
  /** Results of a live agent's irreversible calls, for when it sends one again. */
  readonly answers = new Map<number, Json | undefined>();
  /** The number of the write that each named attempt made. */
  readonly byAttempt = new Map<string, number>();
  readonly counts: CallCounts = { reads: 0, undoable: 0, irreversible: 0, unsupervised: 0, freeReads: 0 };
  /** By tool, the irreversible calls that may have taken effect. */
  readonly irreversibleByTool = new Map<string, number>();
  keepsAnswers = false;
  /** The numbers of the irreversible calls that may have taken effect. */
  readonly #irreversible: number[] = [];
  /** Calls that have been due. Those that no longer are drop out when next looked at. */
  readonly #due = new Set<CallRecord>();
  readonly #plan: () => CompiledPlan;
  #progress: Progress | undefined;

  constructor(plan: () => CompiledPlan) {
    this.#plan = plan;
  }

  /** Worked out from the step states when first needed, and kept up to date from then on. */
  get progress(): Progress {
    return (this.#progress ??= new Progress(this.#plan(), this.stepStates));
  }

  get lastIrreversible(): number {
    return this.#irreversible.at(-1) ?? 0;
  }

  /** The calls that may be sent again as they are. */
  get due(): CallRecord[] {
    for (const call of this.#due) if (call.status !== "due") this.#due.delete(call);
    return [...this.#due];
  }

  /** For when the plan, or the step states as a whole, has changed. */
  forgetProgress(): void {
    this.#progress = undefined;
  }

  begin(number: number, intent: IntentEvent): void {
    const {
      tool,
      args,
      reversibility,
      step: stepId,
      element,
      exception,
      authority,
      holder,
      rechecks,
      undoes,
    } = intent;
    const call: CallRecord = {
      number,
      status: "running",
      attempts: 1,
      tool,
      args,
      reversibility,
      step: stepId,
      element,
      exception,
      authority,
      holder,
      rechecks,
      undoes,
    };
    this.unsettled.set(number, call);
    if (intent.attempt !== undefined) this.byAttempt.set((call.attempt = intent.attempt), number);
    if (undoes !== undefined) {
      this.undoable.get(undoes)!.undoneBy = call;
      return;
    }
    this.#count(call, 1);
    this.#use(call, 1);
    this.#mark(call, "running");
  }

  resend(number: number, holder: string): void {
    const call = this.#get(number);
    Object.assign(call, { status: "running", holder, attempts: call.attempts + 1 });
    this.#mark(call, "running");
  }

  save(number: number, saved: CallRecord["saved"]): void {
    // After a retry, what the first attempt saved is the state from before any change.
    this.#get(number).saved ??= saved;
  }

  land(outcome: OutcomeEvent, isIdempotent: boolean): void {
    const call = this.#get(outcome.call);
    const { status, result, unexpected, final } = outcome;
    call.problem = unexpected ?? outcome.error;
    if (status === "done") {
      call.result = result;
      call.omitted = outcome.omitted;
      call.vaulted = outcome.vaulted;
      this.#tookEffect(call);
      if (unexpected === undefined) this.#finish(call);
      else if (final) this.#giveUp(call, "failedFinal");
      else this.#hold(call, "unexpected", "unexpected");
    } else if (final) {
      if (status === "not-done") this.#count(call, -1);
      this.#giveUp(call, "failedFinal");
    } else if (status === "not-done") {
      if (outcome.reconciled) call.doubt = undefined;
      // An earlier attempt may have taken effect, so the call keeps its key and what it reserved.
      if (outcome.reconciled || call.doubt) this.#hold(call, "due", call.doubt ?? "failed");
      else this.release(call);
    } else {
      Object.assign(call, {
        doubt: status,
        isSigned: false,
        mayStillArrive: call.mayStillArrive ?? outcome.mayStillArrive,
      });
      this.#hold(call, isIdempotent && call.undoes === undefined ? "due" : status, status);
    }
  }

  /** A call that is known to be done is no longer to be sent again, whoever has signed that. */
  hearLate(outcome: OutcomeEvent): void {
    const call = this.#get(outcome.call);
    call.late = outcome;
    this.#hold(call, "unknown", "unknown");
  }

  /** Applies a person's answer about one call. */
  resolve(number: number, { action, result }: Answer): void {
    const call = this.#get(number);
    if (action === "retry") {
      call.isSigned = true;
      this.#hold(call, "due", "failed");
    } else if (action === "skip") this.#giveUp(call, "abandoned");
    else {
      if (action === "approve") this.#original(call).accepted = call.result;
      else {
        Object.assign(call, { result: result ?? call.late?.result ?? null, vaulted: call.late?.vaulted });
        this.#tookEffect(call);
      }
      this.#finish(call);
    }
  }

  /** Gives back what a call that changed nothing had reserved, and makes its slot due again. */
  release(call: CallRecord): void {
    this.unsettled.delete(call.number);
    call.status = "released";
    if (call.attempt !== undefined) this.byAttempt.delete(call.attempt);
    if (call.undoes !== undefined) {
      this.undoable.get(call.undoes)!.undoneBy = undefined;
      return;
    }
    if (call.reversibility !== "reversible") this.#count(call, -1);
    this.#use(call, -1);
    this.#mark(call, undefined);
  }

  /** After a pause, what the plan relies on may no longer be true. */
  doubtGuards(): void {
    for (const guard of this.guards.values()) this.stale.add(guard);
  }

  /** Writes that only a person can settle. Once the run is `ending`, a definite failure needs no answer. */
  inDoubt(ending: boolean): CallRecord[] {
    return [...this.unsettled.values()].filter((call) => {
      if (call.undoes !== undefined || !ending) return call.status === "unknown" || call.status === "failed";
      return (
        call.status === "unknown" ||
        (call.status === "due" && call.doubt === "unknown" && !this.stepOf(call)?.isCompensation)
      );
    });
  }

  stepOf(call: CallRecord): CallStep | undefined {
    return call.step === undefined ? undefined : this.#plan().steps.get(call.step);
  }

  #get(number: number): CallRecord {
    const call = this.unsettled.get(number);
    if (!call) throw new Error(`call ${number} is not under way`);
    return call;
  }

  #original(call: CallRecord): CallRecord {
    return call.rechecks === undefined ? call : (this.guards.get(call.rechecks) ?? call);
  }

  #count({ number, reversibility, authority, step, tool }: CallRecord, sign: 1 | -1): void {
    const { counts } = this;
    if (reversibility === "reversible") {
      counts.reads += sign;
      if (step === undefined) counts.freeReads += sign;
      return;
    }
    counts[reversibility] += sign;
    if (authority.by === "policy") counts.unsupervised += sign;
    if (reversibility === "undoable") return;
    this.irreversibleByTool.set(tool, (this.irreversibleByTool.get(tool) ?? 0) + sign);
    if (sign > 0) this.#irreversible.push(number);
    else this.#irreversible.splice(this.#irreversible.lastIndexOf(number), 1);
  }

  #use(call: CallRecord, sign: 1 | -1): void {
    const step = this.stepOf(call);
    if (!step || call.rechecks !== undefined) return;
    const stepStates = this.stepStates.of(step.id);
    const use = useOf(
      step,
      { args: call.args, reversibility: call.reversibility, later: NONE },
      call.exception,
    );
    stepStates.started = true;
    stepStates.usage.add(step.bounds, use, sign);
    if (call.exception !== undefined)
      (stepStates.spent ??= new Set())[sign > 0 ? "add" : "delete"](call.exception);
    if (use.identity === undefined) return;
    if (sign > 0 && !this.stepStates.sent.has(use.identity))
      this.stepStates.sent.set(use.identity, call.number);
    if (sign < 0 && this.stepStates.sent.get(use.identity) === call.number)
      this.stepStates.sent.delete(use.identity);
  }

  #mark(call: CallRecord, state: Recorded | undefined): void {
    const step = this.stepOf(call);
    const { element } = call;
    if (!step || element === undefined || call.undoes !== undefined) return;
    const isFinal = state === "failedFinal" || state === "abandoned";
    if (call.rechecks !== undefined && !isFinal) return;
    if (this.#progress?.record({ step, element }, state)) return;
    this.stepStates.of(step.id).states[element] = state;
    this.forgetProgress();
  }

  #hold(call: CallRecord, status: CallRecord["status"], state: Recorded): void {
    call.status = status;
    if (status === "due") this.#due.add(call);
    this.#mark(call, state);
  }

  #tookEffect(call: CallRecord): void {
    if (call.undoes !== undefined || call.rechecks !== undefined) return;
    if (call.reversibility === "undoable") this.undoable.set(call.number, call);
    if (call.attempt !== undefined || (call.reversibility === "irreversible" && this.keepsAnswers))
      this.answers.set(call.number, call.result);
    const step = this.stepOf(call);
    if (step && call.element !== undefined && (step.isNamed || !step.block.forEach)) {
      this.stepStates.of(step.id).results[call.element] = call.result ?? null;
    }
  }

  #finish(call: CallRecord): void {
    this.unsettled.delete(call.number);
    call.status = "done";
    if (call.rechecks !== undefined) this.stale.delete(this.#original(call));
    else if (call.reversibility === "reversible" && call.element !== undefined && this.stepOf(call)?.expect) {
      call.result = undefined;
      this.guards.set(call.number, call);
    }
    this.#mark(call, "done");
  }

  #giveUp(call: CallRecord, state: "failedFinal" | "abandoned"): void {
    this.unsettled.delete(call.number);
    call.status = state;
    this.givenUp.push(call);
    if (call.rechecks !== undefined) {
      this.stale.delete(this.#original(call));
      this.guards.delete(call.rechecks);
    }
    this.#mark(call, state);
  }
}

const NONE: readonly string[] = [];
