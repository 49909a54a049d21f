import type { Block, CallStep } from "../divergence/compiled-plan.js";
import type { CallRecord } from "../state/call-table.js";
import type { PlanState } from "../state/plan-state.js";

const isWrite = (step: CallStep): boolean => step.reversibility !== "reversible" && !step.isCompensation;

/** Whether writes wait for this block, and none of them has started. */
function guardsLaterBlocks({ plan, calls }: PlanState, guard: Block): boolean {
  const behind = new Set([guard]);
  let guardsAny = false;
  for (let index = guard.index + 1; index < plan.blocks.length; index++) {
    const block = plan.blocks[index]!;
    if (!block.inOrder && ![...block.after, ...block.reads].some((other) => behind.has(other))) continue;
    behind.add(block);
    const writes = block.members.filter(isWrite);
    if (writes.some(({ id }) => calls.stepStates.of(id).started)) return false;
    guardsAny ||= writes.length > 0;
  }
  return guardsAny;
}

/**
 * The reads whose `expect` must be seen to hold again before any write starts. The others are crossed off.
 * One that another guard is reading again is still due, since its answer is not in yet.
 */
export function dueRechecks(state: PlanState): CallRecord[] {
  const { calls } = state;
  if (calls.stale.size === 0 || state.ending) return [];
  const byBlock = new Map<Block, boolean>();
  const due: CallRecord[] = [];
  for (const record of calls.stale) {
    const step = calls.stepOf(record)!;
    const { block } = step;
    const writes = block.members.slice(block.members.indexOf(step)).filter(isWrite);
    if (!block.members.some(isWrite) && !byBlock.has(block))
      byBlock.set(block, guardsLaterBlocks(state, block));
    const states = writes.map((write) => state.progress.stateOf(write, record.element!));
    const guardsElement =
      states.some((each) => each === "ready" || each === "waiting") &&
      writes.every(({ id }) => calls.stepStates.of(id).states[record.element!] === undefined);
    if (step.isCompensation || !(byBlock.get(block) ?? guardsElement)) calls.stale.delete(record);
    else due.push(record);
  }
  return due;
}
