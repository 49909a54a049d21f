import { getOrCreate } from "../util/maps.js";
import type { Block, CallStep, Slot } from "./compiled-plan.js";
import type { Progress } from "./progress.js";

const isMainWrite = (step: CallStep): boolean => step.reversibility !== "reversible" && !step.isCompensation;

/** Whether writes wait for this block, and none of them has started. */
function precedesLaterWrites({ plan, stepStates }: Progress, first: Block, unmade: readonly Slot[]): boolean {
  const behind = new Set([first]);
  let hasWrites = false;
  for (let index = first.index + 1; index < plan.blocks.length; index++) {
    const block = plan.blocks[index]!;
    if (!block.inOrder && ![...block.after, ...block.reads].some((other) => behind.has(other))) continue;
    behind.add(block);
    const writes = block.members.filter(isMainWrite);
    if (
      writes.some((step) => stepStates.of(step.id).sent > unmade.filter((slot) => slot.step === step).length)
    )
      return false;
    hasWrites ||= writes.length > 0;
  }
  return hasWrites;
}

/** Tells whether a read with an `expect` still stands before writes, none of which has started. `unmade` were sent, and are known to have had no effect. */
export function preconditionTest(progress: Progress, unmade: readonly Slot[]): (read: Slot) => boolean {
  const byBlock = new Map<Block, boolean>();
  return ({ step, element }) => {
    const { block } = step;
    if (step.isCompensation) return false;
    if (!block.members.some(isMainWrite))
      return getOrCreate(byBlock, block, () => precedesLaterWrites(progress, block, unmade));
    const writes = block.members.slice(block.members.indexOf(step)).filter(isMainWrite);
    const isUnmade = (write: CallStep): boolean =>
      unmade.some((slot) => slot.step === write && slot.element === element);
    return (
      writes.some(
        (write) => isUnmade(write) || ["ready", "waiting"].includes(progress.stateOf(write, element)),
      ) &&
      writes.every(
        (write) => isUnmade(write) || progress.stepStates.of(write.id).states[element] === undefined,
      )
    );
  };
}
