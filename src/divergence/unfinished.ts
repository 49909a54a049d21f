import type { Block, CallStep } from "./compiled-plan.js";
import { FAILURES, OVER, type Progress, type SlotState } from "./progress.js";

// What a block has left of its required main calls.

const mainStepsOf = ({ members }: Block): CallStep[] =>
  members.filter(({ required, phase }) => required && phase === "steps");

/** The elements that have had a call, and have such a call still to make. */
export function halfwayElements(block: Block, progress: Progress): number[] {
  const steps = mainStepsOf(block);
  return [...progress.underWay(block)].filter((element) =>
    steps.some((step) => !OVER.has(progress.stateOf(step, element))),
  );
}

/** Whether the run was stopped before one of them had succeeded. */
export function wasCutShort(block: Block, progress: Progress): boolean {
  const isUnmade = (state: SlotState): boolean => state === "lost" || FAILURES.has(state);
  const elements = Array.from({ length: progress.sizeOf(block) || 1 }, (_, element) => element);
  return mainStepsOf(block).some((step) =>
    elements.some((element) => isUnmade(progress.stateOf(step, element))),
  );
}
