import { isLost, lookahead, type Upcoming, type View } from "../authorizer/lookahead.js";
import type { CallStep, CompiledPlan } from "../divergence/compiled-plan.js";
import { checkFit } from "../divergence/placement.js";
import { ProgressTracker, type Progress } from "../divergence/progress.js";
import { StepStatesWriter } from "../divergence/step-states.js";
import type { Exception } from "../plan/document.js";
import { unlessFaulty } from "../plan/expression.js";
import { ToolContract, type Contracts } from "../plan/tool-contract.js";
import type { PlanState } from "../state/plan-state.js";
import type { Json } from "../util/json.js";

/** The progress of a run under another revision of its plan, with the calls in `abandoned` given up. */
export function progressUnder(state: PlanState, plan: CompiledPlan, abandoned: readonly number[]): Progress {
  const stepStates = Object.assign(new StepStatesWriter(), state.calls.stepStates);
  for (const id of plan.steps.keys()) {
    const recorded = state.calls.stepStates.of(id);
    Object.assign(stepStates.of(id), recorded, { states: [...recorded.states] });
  }
  for (const number of abandoned) {
    const { step, element } = state.calls.unsettled.get(number) ?? {};
    if (step !== undefined && element !== undefined) stepStates.of(step).states[element] = "abandoned";
  }
  return new ProgressTracker(plan, stepStates);
}

export function remainingWorkOf(
  state: PlanState,
  { now, tools }: { now: number; tools?: Contracts | undefined },
): RemainingWork {
  return new RemainingWork(state.progress, tools, state.ended !== undefined || state.isExpired(now));
}

/** What a plan may still do, as far as its journal tells. */
export class RemainingWork {
  readonly #contracts = new Map<string, ToolContract>();
  readonly #isOver: boolean;
  /** A review may be made where no tool or policy is at hand, so calls are checked against the plan alone. */
  readonly #view: View;

  /** A plan that `isOver` makes no more calls. */
  constructor(
    readonly progress: Progress,
    private readonly tools: Contracts | undefined,
    isOver = false,
  ) {
    this.#isOver = isOver;
    this.#view = {
      progress,
      toolOf: (step) => this.contractOf(step),
      check(call, placement, projection) {
        // The pin alone cannot tell whether `escalate` raises a call, and the step's class says so already.
        call.reversibility = placement.step.reversibility;
        return { divergence: checkFit(placement, call, progress, projection)?.divergence };
      },
    };
  }

  /** The step's calls that lie ahead. */
  upcoming(step: CallStep): Iterable<Upcoming> {
    return this.#isOver ? [] : lookahead(this.#view, [step]);
  }

  #isLost({ block }: CallStep): boolean {
    return this.#isOver || isLost(block, this.progress);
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
    const { spent } = this.progress.stepStates.of(step.id);
    return (step.source.exceptions ?? []).filter(
      ({ action }, index) => action === "admit" && !spent?.has(index),
    );
  }

  /** How many calls the step's own limit still allows. Its list, if known, may allow fewer. */
  roomOf(step: CallStep): number {
    const { progress } = this;
    const room = Math.max(step.bounds.calls - progress.stepStates.of(step.id).usage.calls, 0);
    if (this.#isLost(step)) return 0;
    if (step.block.forEach) return progress.statusOf(step.block) === "finished" ? 0 : room;
    const replacing = this.admitted(step).filter(({ replaces }) => replaces).length;
    if (replacing > 0) return Math.max(room - replacing, 0);
    const hasRun = progress.stepStates.of(step.id).states[0] !== undefined;
    return hasRun || [...this.upcoming(step)].length > 0 ? room : 0;
  }
}
