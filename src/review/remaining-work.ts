import type { Block, CallStep, CompiledPlan } from "../divergence/compiled-plan.js";
import { willBeCalled } from "../divergence/foreseeable.js";
import { Progress } from "../divergence/progress.js";
import { StepStates } from "../divergence/step-states.js";
import type { Exception } from "../plan/document.js";
import { ExpressionError } from "../plan/expression.js";
import { ToolContract, type Contracts } from "../plan/tool-contract.js";
import type { PlanState } from "../state/plan-state.js";
import type { Json } from "../util/json.js";
import type { ReviewContext } from "./context.js";

/** The result of some work, or undefined if an expression in it fails. */
export function unlessFaulty<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof ExpressionError) return undefined;
    throw error;
  }
}

/** The progress of a run under another revision of its plan, with the calls in `abandoned` given up. */
export function progressUnder(state: PlanState, plan: CompiledPlan, abandoned: readonly number[]): Progress {
  const stepStates = Object.assign(new StepStates(), state.calls.stepStates);
  for (const id of plan.steps.keys()) {
    const recorded = state.calls.stepStates.of(id);
    Object.assign(stepStates.of(id), recorded, { states: [...recorded.states] });
  }
  for (const number of abandoned) {
    const { step, element } = state.calls.unsettled.get(number) ?? {};
    if (step !== undefined && element !== undefined) stepStates.of(step).states[element] = "abandoned";
  }
  return new Progress(plan, stepStates);
}

export function remainingWorkOf(state: PlanState, { now, tools }: ReviewContext): RemainingWork {
  return new RemainingWork(state.progress, tools, state.ended !== undefined || state.isExpired(now));
}

/** What a plan may still do, as far as its journal tells. */
export class RemainingWork {
  readonly progress: Progress;
  readonly #tools: Contracts | undefined;
  readonly #contracts = new Map<string, ToolContract>();
  /** Blocks that will not run, and those that will leave no result. */
  readonly #lost = new Set<Block>();
  readonly #broken = new Set<Block>();

  /** A plan that `isOver` makes no more calls. */
  constructor(progress: Progress, tools: Contracts | undefined, isOver = false) {
    this.progress = progress;
    this.#tools = tools;
    for (const block of progress.plan.blocks) {
      const readsBroken = block.phase === "steps" && block.reads.some((other) => this.#broken.has(other));
      if (isOver || readsBroken || progress.isDoomed(block)) this.#lost.add(block);
      const isDropped =
        !block.forEach && block.members[0]!.exceptionsOf(0).some(([, { action }]) => action === "drop");
      if (this.#lost.has(block) || (isDropped && progress.stateOf(block.members[0]!, 0) !== "done"))
        this.#broken.add(block);
    }
  }

  /** The tool itself if it is at hand and unchanged, or else what its pin says. */
  contractOf({ tool: name, pin }: CallStep): ToolContract {
    let contract = this.#contracts.get(name);
    if (!contract) {
      const live = this.#tools?.get(name);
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

  /** Whether a slot has had no call, and may yet have one. Throws ExpressionError. */
  isDue(step: CallStep, element: number): boolean {
    return !this.#lost.has(step.block) && willBeCalled(this.progress, { step, element }) !== false;
  }

  /** The calls that amendments admitted to a step, and that have not been made. */
  admitted(step: CallStep): Exception[] {
    if (this.#lost.has(step.block)) return [];
    const { spent } = this.progress.stepStates.of(step.id);
    return (step.source.exceptions ?? []).filter(
      ({ action }, index) => action === "admit" && !spent?.has(index),
    );
  }

  /** How many calls the step's own limit still allows. Its list, if known, may allow fewer. */
  roomOf(step: CallStep): number {
    const { progress } = this;
    const room = Math.max(step.bounds.calls - progress.stepStates.of(step.id).usage.calls, 0);
    if (this.#lost.has(step.block)) return 0;
    if (step.block.forEach) return progress.statusOf(step.block) === "finished" ? 0 : room;
    const replacing = this.admitted(step).filter(({ replaces }) => replaces).length;
    if (replacing > 0) return Math.max(room - replacing, 0);
    const hasRun = progress.stepStates.of(step.id).states[0] !== undefined;
    return hasRun || unlessFaulty(() => this.isDue(step, 0)) !== false ? room : 0;
  }
}
