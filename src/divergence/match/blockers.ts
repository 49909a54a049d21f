import type { Block, CallStep, Slot } from "../compiled-plan.js";
import type { Progress } from "../progress.js";

/** What a slot waits for. */
export interface Blocker {
  /** The step that must finish next. */
  step: string;
  /** Reads that the slot waits for, and that can run now with no value chosen by anyone. */
  reads: Slot[];
}

function isRunnableRead(progress: Progress, step: CallStep, element: number): boolean {
  return (
    step.reversibility === "reversible" &&
    !step.hasOpenArguments &&
    progress.stateOf(step, element) === "ready"
  );
}

function isDoneOrSkipped(progress: Progress, step: CallStep, element: number): boolean {
  return ["done", "skipped"].includes(progress.stateOf(step, element));
}

/** What must happen next for a block to finish. */
export function blockerBefore(progress: Progress, waiting: Block): Blocker {
  let block = waiting;
  while (progress.statusOf(block) === "waiting") {
    const { frontier } = progress;
    const isBehind = block.inOrder && frontier !== undefined && frontier.index < block.index;
    const next = isBehind
      ? frontier
      : [...block.after, ...block.reads].find((other) => progress.statusOf(other) !== "finished");
    if (!next) break;
    block = next;
  }
  const reads: Slot[] = [];
  const count = progress.sizeOf(block);
  for (const step of block.members) {
    if (step.reversibility !== "reversible" || !step.required) continue;
    for (let element = 0; element < count; element++)
      if (isRunnableRead(progress, step, element)) reads.push({ step, element });
  }
  return { step: block.id, reads };
}

/** What a waiting slot needs next. `element` is absent while the list is not known. */
export function blockerOf(progress: Progress, step: CallStep, element: number | undefined): Blocker {
  if (element === undefined || progress.statusOf(step.block) === "waiting")
    return blockerBefore(progress, step.block);
  let first = step;
  while (progress.stateOf(first, element) === "waiting") {
    const next = first.waitsFor.find((other) => !isDoneOrSkipped(progress, other, element));
    if (!next) break;
    first = next;
  }
  return {
    step: first.id,
    reads: isRunnableRead(progress, first, element) ? [{ step: first, element }] : [],
  };
}

/** What an element that is under way needs next. */
export function blockerWithin(progress: Progress, block: Block, element: number): Blocker {
  const next = block.members.find((member) => member.required && !isDoneOrSkipped(progress, member, element));
  return next ? blockerOf(progress, next, element) : { step: block.id, reads: [] };
}
