import type { Block, CallStep, CompiledPlan } from "./compiled-plan.js";
import type { Progress } from "./progress.js";
import { StepStatesWriter, type StepStates } from "./step-states.js";

/** What changes in the step states when a round ends. Required steps that had not finished are dropped, and so is all that a stop held back. */
export function closingOf(progress: Progress): Pick<StepStatesWriter, "round" | "closed"> {
  const { stepStates, plan, frontier } = progress;
  const { round } = stepStates;
  const closed = new Map(stepStates.closed);
  const blocks = plan.blocks.filter(({ id, phase }) => phase === "steps" && !closed.has(id));
  const brokeExpect = ({ members }: Block): boolean =>
    members.some(({ id }) => stepStates.of(id).states.includes("unexpected"));
  const hasStopped = frontier?.phase === "steps" || blocks.some(brokeExpect);
  for (const block of blocks) {
    const status = progress.statusOf(block);
    const isHeldBack = hasStopped && (status === "waiting" || brokeExpect(block));
    closed.set(block.id, { round, isDropped: block.required ? status !== "finished" : isHeldBack });
  }
  return { round: round + 1, closed };
}

/** Whether a block that was dropped had a call left. One whose only call broke its `expect` had none. */
export function isLeftUndone(block: Block, progress: Progress): boolean {
  return block.forEach !== undefined || progress.stateOf(block.members[0]!, 0) === "dropped";
}

/** Nobody signs such a round, so its failure must not set off the plan's rollback. */
export function onlyAddsReads({ steps }: CompiledPlan, { round, closed }: StepStates): boolean {
  const isAdded = ({ block }: CallStep): boolean => block.phase === "steps" && !closed.has(block.id);
  const added = round > 0 ? [...steps.values()].filter(isAdded) : [];
  return added.length > 0 && added.every(({ reversibility }) => reversibility === "reversible");
}
