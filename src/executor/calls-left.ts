import type { Facts } from "../authorizer/decision.js";
import { isLost, lookahead, type Upcoming } from "../authorizer/lookahead.js";
import type { CallStep } from "../divergence/compiled-plan.js";
import type { PlanState } from "../state/plan-state.js";
import type { JsonObject } from "../util/json.js";

// What a live agent has yet to do under its plan.

export interface DueCall {
  tool: string;
  args: JsonObject;
}

const MOST_DUE = 1000;

const isWrite = ({ reversibility }: CallStep): boolean => reversibility !== "reversible";

function* mainCalls({ state: { plan, progress }, tools }: Facts): Generator<Upcoming> {
  const view = { progress, toolOf: ({ tool }: CallStep) => tools.get(tool), isCertainOnly: true };
  for (const { members, required, phase } of plan.blocks)
    if (required && phase === "steps")
      yield* lookahead(
        view,
        members.filter((step) => !step.isCompensation),
      );
}

/** Whether a required write is sure to come, or waits only for its list. */
export function hasWriteAhead(facts: Facts): boolean {
  for (const { step } of mainCalls(facts)) if (isWrite(step)) return true;
  const { plan, progress } = facts.state;
  // Reading its list now, only to see whether it is empty, would leave a stale one for the next turn.
  return plan.blocks.some(
    (block) =>
      block.forEach !== undefined &&
      block.phase === "steps" &&
      progress.statusOf(block) === "waiting" &&
      !block.when &&
      !isLost(block, progress) &&
      block.members.some((step) => step.isRequired && !step.isCompensation && isWrite(step)),
  );
}

/** Whether the plan allows a write that it does not require. */
export function hasUnusedWrites({ plan, progress, calls }: PlanState): boolean {
  return [...plan.steps.values()].some((step) => {
    if (!isWrite(step) || !step.takesFurtherCalls || progress.isPassedOver(step.block)) return false;
    const { usage, spent } = calls.stepStates.of(step.id);
    const admitted = step.source.exceptions?.filter(({ action }) => action === "admit").length ?? 0;
    return usage.calls < step.bounds.calls || admitted > (spent?.size ?? 0);
  });
}

/**
 * The next required calls whose arguments are known, in order. Reads that come first stand alone, since their results
 * may show that a write will halt.
 */
export function dueCalls(facts: Facts): { calls: DueCall[]; startsWithWrite: boolean } {
  const { calls: table, progress } = facts.state;
  const again = table.retryable.filter((call) => !table.stepOf(call)?.isCompensation);
  if (again.length > 0)
    return { calls: again.map(({ tool, args }) => ({ tool, args })), startsWithWrite: false };

  const calls: DueCall[] = [];
  let startsWithWrite: boolean | undefined;
  for (const upcoming of mainCalls(facts)) {
    const { step, element } = upcoming;
    // The first call must not depend on one that was passed over as not known yet.
    if (calls.length === 0 && progress.stateOf(step, element!) !== "ready") continue;
    startsWithWrite ??= isWrite(step);
    const call = upcoming.kind === "call" && upcoming.call.unknownArgs.length === 0 && upcoming.call;
    if (!call || calls.length === MOST_DUE || (isWrite(step) && !startsWithWrite)) break;
    calls.push({ tool: step.tool, args: call.given ?? call.args });
  }
  return { calls, startsWithWrite: startsWithWrite ?? true };
}
