import { isClosed, isStepLost, lookahead, type Upcoming, type View } from "../authorizer/lookahead.js";
import { isStanding, unspentAdmissions } from "../divergence/admission.js";
import type { CallStep, CompiledPlan } from "../divergence/compiled-plan.js";
import type { Divergence } from "../divergence/divergence.js";
import { checkFit } from "../divergence/placement.js";
import { ProgressTracker, type Progress } from "../divergence/progress.js";
import { StepStatesWriter, type Recorded } from "../divergence/step-states.js";
import { Projection } from "../divergence/usage.js";
import type { Exception } from "../plan/document.js";
import { unlessFaulty } from "../plan/expression.js";
import { isAbove, ToolContract, type Contracts, type Reversibility } from "../plan/tool-contract.js";
import { accountOf, type CallAccount } from "../state/account.js";
import type { CallRecord } from "../state/call-record.js";
import type { LeftOut } from "../state/events.js";
import type { PlanState } from "../state/plan-state.js";
import { signedPreviewOf, type Reviewed, type SignedPreview } from "../state/shown.js";
import type { Json } from "../util/json.js";
import { getOrCreate } from "../util/maps.js";
import { leftOutBy } from "./known-calls.js";

/** The progress of a run under another revision of its plan, with the slots of `calls` taken to be in the state `as`. */
export function progressUnder(
  state: PlanState,
  plan: CompiledPlan,
  calls: readonly number[] = [],
  as: Recorded = "abandoned",
  changes: Partial<StepStatesWriter> = {},
): Progress {
  const stepStates = Object.assign(new StepStatesWriter(), state.calls.stepStates, changes);
  for (const id of plan.steps.keys()) {
    const recorded = state.calls.stepStates.of(id);
    Object.assign(stepStates.of(id), recorded, { states: [...recorded.states] });
  }
  for (const number of calls) {
    const { step, element } = state.calls.find(number) ?? {};
    if (step !== undefined && element !== undefined) stepStates.of(step).states[element] = as;
  }
  return new ProgressTracker(plan, stepStates);
}

/** What is left as things stand, or under the `progress` that an answer would bring. */
export function remainingWorkOf(
  state: PlanState,
  context: Reviewed & { now: number; tools?: Contracts | undefined },
  progress?: Progress,
): RemainingWork {
  const { now, tools } = context;
  const signed = previewInForce(state, context);
  const { calls, request, ending } = state;
  const isExpired = state.isExpired(now);
  const mayCleanUp = request?.type === "cleanup" || (request?.type === "outcome" && state.mayOweCleanUp);
  const isOver = state.ended !== undefined || (isExpired && !mayCleanUp);
  // While a request waits, a call in flight may yet come to nothing and be made anew.
  const retries = [...calls.unsettled.values()].filter(
    (call) =>
      call.undoes === undefined &&
      call.status !== "unexpected" &&
      (call.status !== "running" || request) &&
      (!(ending || isExpired) || calls.stepOf(call)?.isCompensation),
  );
  const undone = [...calls.undoable.values()].filter((call) => accountOf(call) === "undone");
  const unmade = [...calls.refused.values(), ...calls.givenUp, ...calls.unsettled.values(), ...undone].filter(
    ({ undoes }) => undoes === undefined,
  );
  const foreseen =
    signed?.action === "admit" ? Array.from(signed.foreseen.values(), (each) => each.divergence) : [];
  const standing = { isOver, isExpired, retries, unmade, foreseen };
  const work = new RemainingWork(progress ?? state.progress, tools, standing);
  const leftOut = signed && !progress && !isOver ? leftOutBy(signed.repeats, work.uncheckedView) : [];
  return leftOut.length > 0
    ? new RemainingWork(progressWithout(state.progress, leftOut), tools, standing)
    : work;
}

/** What the approval holds beyond the plan, or would hold if this review were signed. */
export function previewInForce(
  { request, signedPreview }: PlanState,
  { shown, repeats }: Reviewed,
): SignedPreview | undefined {
  return request?.type === "plan" ? shown && signedPreviewOf(shown.content, repeats) : signedPreview;
}

export function progressWithout(progress: Progress, calls: readonly LeftOut[]): Progress {
  const stepStates = new StepStatesWriter();
  stepStates.copyFrom(progress.stepStates as StepStatesWriter);
  for (const { step, element, ...earlier } of calls)
    (stepStates.of(step).leftOut ??= new Map()).set(element, earlier);
  return new ProgressTracker(progress.plan, stepStates);
}

interface Standing {
  isOver: boolean;
  isExpired: boolean;
  retries: readonly CallRecord[];
  /** The calls that are not settled as made, or are undone. */
  unmade: readonly CallRecord[];
  /** The calls out of bounds that the approval admits, and that the run has not come to. */
  foreseen: readonly Divergence[];
}

/** What a plan may still do, as far as its journal tells. */
export class RemainingWork {
  readonly #contracts = new Map<string, ToolContract>();
  readonly #isOver: boolean;
  readonly #isExpired: boolean;
  readonly #accounts: ReadonlyMap<string, CallAccount>;
  readonly #retries = new Map<string | undefined, CallRecord[]>();
  readonly #foreseen = new Map<string | undefined, Exception[]>();
  /** A review may be made where no tool or policy is at hand, so calls are checked against the plan alone. */
  readonly #view: View;

  /** A plan that `isOver` makes no more calls. */
  constructor(
    readonly progress: Progress,
    private readonly tools: Contracts | undefined,
    { isOver, isExpired, retries, unmade, foreseen }: Standing,
  ) {
    for (const { step, args, element, later, replaces } of foreseen)
      if (args)
        getOrCreate(this.#foreseen, step, () => []).push({ action: "admit", args, element, later, replaces });
    this.#isExpired = isExpired;
    this.#accounts = new Map(unmade.map((call) => [`${call.step} ${call.element}`, accountOf(call)]));
    for (const call of isOver ? [] : retries) getOrCreate(this.#retries, call.step, () => []).push(call);
    this.#isOver = isOver;
    this.#view = {
      progress,
      toolOf: (step) => this.contractOf(step),
      check(call, placement, projection) {
        // The pin alone cannot tell whether `escalate` raises a call, and the step's class says so already.
        call.reversibility = placement.step.reversibility;
        // A group's rollback runs only for the element that fails, so the rows above use none of its limits.
        const isAlone = placement.step.isRollback && placement.step.block.phase === "steps";
        return {
          divergence: checkFit(placement, call, progress, isAlone ? new Projection() : projection)
            ?.divergence,
        };
      },
    };
  }

  get uncheckedView(): View {
    return { ...this.#view, check: undefined };
  }

  /** The step's calls that lie ahead. */
  upcoming(step: CallStep): Iterable<Upcoming> {
    return this.#isOver ? [] : lookahead(this.#view, [step]);
  }

  #isLost(step: CallStep): boolean {
    const { block, isCompensation } = step;
    const stopped = this.progress.stepStates.stopped ?? (this.#isExpired ? "ended" : undefined);
    const isStopped =
      block.phase === "onFailure" ? stopped === "ended" : stopped !== undefined && !isCompensation;
    return this.#isOver || isStopped || isStepLost(step, this.progress);
  }

  /** What became of the slot's last call, unless it had none or that is settled as made. */
  accountAt({ id }: CallStep, element: number): CallAccount | undefined {
    return this.#accounts.size > 0 ? this.#accounts.get(`${id} ${element}`) : undefined;
  }

  /** The step's calls that have been sent, and may be sent again. */
  retries({ id }: CallStep): readonly CallRecord[] {
    return this.#retries.get(id) ?? [];
  }

  /** How many of the step's reads were not as expected, and so are made again. */
  rereads({ id, isCheck }: CallStep): number {
    const { stepStates } = this.progress;
    return isCheck && !stepStates.stopped
      ? stepStates.of(id).states.filter((state) => state === "unexpected").length
      : 0;
  }

  /** The tool itself if it is at hand and unchanged, or else what its pin says. */
  contractOf({ tool: name, pin }: CallStep): ToolContract {
    let contract = this.#contracts.get(name);
    if (!contract) {
      const live = this.tools?.get(name);
      const isSame = live && JSON.stringify(live.pin.input) === JSON.stringify(pin.input);
      contract = isSame
        ? live
        : new ToolContract({ name, reversibility: pin.reversibility }, pin.input, pin.undo);
      this.#contracts.set(name, contract);
    }
    return contract;
  }

  /** The step's list, once it is known. */
  itemsOf({ block }: CallStep): Json[] | undefined {
    return block.forEach && unlessFaulty(() => this.progress.itemsOf(block));
  }

  /** The calls that amendments admitted to a step, and that have not been made. */
  admitted(step: CallStep): Exception[] {
    if (this.#isLost(step)) return [];
    const signed = unspentAdmissions(step, this.progress).filter((each) =>
      isStanding(step, each, this.progress),
    );
    return [...signed, ...(this.#foreseen.get(step.id) ?? [])];
  }

  /** The class of each admitted call or retry that is above its step's. Without the tool at hand, it may be the highest. */
  raised(step: CallStep): Reversibility[] {
    const { pin, reversibility, tool } = step;
    if (!pin.escalates) return [];
    const live = this.tools?.get(tool);
    const admitted = this.admitted(step).map(({ args, later }) =>
      live?.escalates ? live.classOf(args, later) : "irreversible",
    );
    const retried = this.retries(step).map((call) => call.reversibility);
    return [...admitted, ...retried].filter((each) => isAbove(each, reversibility));
  }

  /** How many calls the step's own limit still allows. Its list, if known, may allow fewer. */
  roomOf(step: CallStep): number {
    const { progress } = this;
    const room = Math.max(
      step.bounds.calls - progress.stepStates.of(step.id).usage.calls + this.rereads(step),
      0,
    );
    if (this.#isLost(step)) return 0;
    if (step.block.forEach) return isClosed(step, progress) ? 0 : room;
    const replacing = this.admitted(step).filter(({ replaces }) => replaces).length;
    if (replacing > 0) return Math.max(room - replacing, 0);
    const hasRun = progress.stepStates.of(step.id).states[0] !== undefined;
    return hasRun || [...this.upcoming(step)].length > 0 ? room : 0;
  }
}
