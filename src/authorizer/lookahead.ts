import type { Block, CallStep, Slot } from "../divergence/compiled-plan.js";
import { divergenceOf, type Divergence } from "../divergence/divergence.js";
import { describeOnce } from "../divergence/once.js";
import { placeOf, useOf, type Placement } from "../divergence/placement.js";
import { cannotBeMade, placementIn, plannedCall } from "../divergence/planned-call.js";
import type { Progress } from "../divergence/progress.js";
import { isDropped } from "../divergence/step-states.js";
import { stuckDivergence } from "../divergence/stuck.js";
import { Projection, type Bounds, type Usage } from "../divergence/usage.js";
import type { Call } from "../plan/call.js";
import { ExpressionError } from "../plan/expression.js";
import type { Contracts, ToolContract } from "../plan/tool-contract.js";
import type { JsonObject } from "../util/json.js";
import { memoFor } from "../util/maps.js";
import type { Facts, Refusal } from "./decision.js";
import { missingTool } from "./definitions.js";
import { decideStep } from "./new-call.js";

// The one list of the calls that a plan has yet to make. It grants nothing.

/** A call that lies ahead. Its element is absent if it stands for all the calls of a list that is not known yet. */
export type Upcoming = Placement &
  (
    | { kind: "call"; call: Call; divergence: Divergence | undefined; isDuplicate?: boolean }
    | { kind: "unbuildable"; args: JsonObject; divergence: Divergence }
  );

export interface View {
  progress: Progress;
  toolOf(step: CallStep): ToolContract | undefined;
  /** Leaves out permissions, and calls whose list or `when` is not known yet. */
  isCertainOnly?: boolean;
  /** Gives why the call may not be made, or the scope entry that it uses. Without it, nothing is checked or counted. */
  check?(
    call: Call,
    placement: Placement,
    projection: Projection,
  ): { divergence?: Divergence | undefined; scope?: ScopeUse | undefined; isLeftOut?: boolean };
}

type ScopeUse = { usage: Usage; bounds: Bounds };

/** What a person would be asked about a refused call of the plan's own, if anything. */
export function divergenceIn(refusal: Refusal, placement: Placement): Divergence | undefined {
  if (refusal.kind === "invalid") return cannotBeMade(placement, refusal.reason);
  return "divergence" in refusal ? refusal.divergence : undefined;
}

/** A step checks its own calls against each other. This finds the `once` values of an earlier step. */
function repeatWithinPlan(call: Call, placement: Placement, projection: Projection): Divergence | undefined {
  const { step, exception = -1 } = placement;
  const once = call.tool.once && useOf(placement, call).once;
  if (once === undefined || step.isCompensation || projection.claims(once)) return undefined;
  if (step.source.exceptions?.[exception]?.repeats) return undefined;
  const message = `${describeOnce(call.tool.once!, call)} is sent by an earlier step too`;
  return divergenceOf("limit", call, message, { ...placeOf(placement), repeats: true });
}

/** The view of a run: the calls that are sure to come, under every check that will meet them. */
export function runView(facts: Facts): View {
  return {
    progress: facts.state.progress,
    toolOf: ({ tool }) => facts.tools.get(tool),
    isCertainOnly: true,
    check(call, placement, projection) {
      const decision = decideStep(call, placement, facts, projection);
      if (decision.kind !== "allow")
        return { divergence: divergenceIn(decision, placement), isLeftOut: decision.kind === "repeat" };
      const { allowance } = decision;
      const divergence = repeatWithinPlan(call, placement, projection);
      if (divergence) return { divergence };
      return { scope: allowance && { usage: allowance.usageAt(facts.now), bounds: allowance.bounds } };
    },
  };
}

const lostBlocksOf = memoFor((progress: Progress): ReadonlySet<Block> => {
  const lost = new Set<Block>();
  const withoutResult = new Set<Block>();
  for (const block of progress.plan.blocks) {
    const lacksInput = block.phase === "steps" && block.reads.some((other) => withoutResult.has(other));
    if (lacksInput || progress.willBePassedOver(block)) lost.add(block);
    const first = block.members[0]!;
    const isLeftOut =
      !block.forEach && isDropped(first, 0, progress.stepStates) && progress.stateOf(first, 0) !== "done";
    if (lost.has(block) || isLeftOut) withoutResult.add(block);
  }
  return lost;
});

/** Whether a block will not run, because it was dropped or needs something that was. */
export function isLost(block: Block, progress: Progress): boolean {
  return lostBlocksOf(progress).has(block) || progress.willBePassedOver(block);
}

export function isStepLost({ block, phase }: CallStep, progress: Progress): boolean {
  return isLost(block, progress) && (phase === "steps" || !progress.owesCompensation(block));
}

/** A rollback, or a group's clean-up, that was not needed so far. A live agent's further call can still call for it. */
function mayYetBeNeeded(
  { isCompensation, isRollback, block }: CallStep,
  { stepStates, plan }: Progress,
): boolean {
  if (!isCompensation || stepStates.stopped) return false;
  return block.phase === "steps"
    ? block.members.some((step) => step.takesFurtherCalls)
    : isRollback && plan.takesFurtherCalls;
}

/** Whether none of the step's slots is left. A block finishes without waiting for its optional members. */
export function isClosed(step: CallStep, progress: Progress): boolean {
  const { block, required } = step;
  return (
    progress.statusOf(block) === "finished" &&
    (required || progress.isPassedOver(block)) &&
    !mayYetBeNeeded(step, progress)
  );
}

/** Undefined while a `when` cannot be told. Throws ExpressionError. */
function willBeCalled({ step, element }: Slot, progress: Progress): boolean | undefined {
  const state = progress.stateOf(step, element);
  if (state === "skipped" && mayYetBeNeeded(step, progress)) return undefined;
  if (state !== "waiting") return state === "ready";
  const { block } = step;
  const { stepStates } = progress;
  const breaks = (member: CallStep): boolean => member.required && isDropped(member, element, stepStates);
  const earlier = block.members.slice(0, block.members.indexOf(step));
  const isCutShort =
    step.phase !== "finally" && earlier.some((each) => each.phase === step.phase && breaks(each));
  const neverBegins = breaks(block.members[0]!) && !progress.underWay(block).has(element);
  if (isDropped(step, element, stepStates) || isCutShort || neverBegins) return false;
  const bindings = progress.bindingsOf(block, element);
  let answer: true | undefined = true;
  for (const when of [block.when, block.elementWhen, step.when]) {
    if (when && !when.isKnown(bindings)) answer = undefined;
    else if (when && !when.test(bindings)) return false;
  }
  return answer;
}

function failed(error: unknown, block: Block, step?: CallStep, element?: number): Upcoming {
  if (!(error instanceof ExpressionError)) throw error;
  const divergence = stuckDivergence({ block, step, element, message: error.message });
  return { kind: "unbuildable", step: step ?? block.members[0]!, element, args: {}, divergence };
}

function build(place: Placement, view: View): Upcoming {
  const { step, element } = place;
  const tool = view.toolOf(step);
  if (!tool) return { kind: "unbuildable", step, element, args: {}, divergence: missingTool(step.tool) };
  const planned = plannedCall(place, tool, view.progress);
  if (planned.kind === "unbuildable") return { ...planned, step, element };
  return { kind: "call", step, element, exception: undefined, call: planned.call, divergence: undefined };
}

/** One slot's call, checked against the usage so far. Undefined if it will not be made. */
export function upcomingAt(slot: Slot, view: View, projection: Projection): Upcoming | undefined {
  try {
    if (!(willBeCalled(slot, view.progress) ?? !view.isCertainOnly)) return undefined;
  } catch (error) {
    return failed(error, slot.step.block, slot.step, slot.element);
  }
  const upcoming = build(slot, view);
  if (upcoming.kind === "unbuildable" || !view.check) return upcoming;
  const { call, step } = upcoming;
  const placement = placementIn(slot, call, view.progress, projection);
  const { divergence, scope, isLeftOut } = view.check(call, placement, projection);
  upcoming.exception = placement.exception;
  upcoming.divergence = divergence;
  // Only a failure sets off a rollback, so its calls may add up, but are not sure to.
  if (isLeftOut || (step.isRollback && view.isCertainOnly)) return upcoming;
  // A refused call uses up no limit. But if a person admits it, a later copy of it is a duplicate.
  const use = divergence ? { ...useOf(slot, call), only: [] } : useOf(placement, call);
  const { usage } = view.progress.stepStates.of(step.id);
  if (divergence) upcoming.isDuplicate = projection.of(usage).repeats(use);
  if (step.block.forEach) projection.add(usage, step.bounds, use);
  if (scope) projection.add(scope.usage, scope.bounds, call);
  return upcoming;
}

/** The calls that these steps of one block may still make, in the order in which they would be made. */
export function* lookahead(
  view: View,
  steps: readonly CallStep[],
  projection = new Projection(),
): Generator<Upcoming> {
  const { progress, isCertainOnly } = view;
  const { block } = steps[0]!;
  const left = steps.filter((step) => !isStepLost(step, progress));
  if (left.every((step) => isClosed(step, progress))) return;
  let size: number | undefined;
  try {
    const { when } = block;
    const { bindings } = progress;
    if (progress.statusOf(block) === "waiting" && when?.isKnown(bindings) && !when.test(bindings)) return;
    size = progress.itemsOf(block)?.length;
  } catch (error) {
    yield failed(error, block);
  }
  const members = isCertainOnly ? left.filter((step) => step.isRequired) : left;
  if (size === undefined && !isCertainOnly)
    for (const step of members) yield build({ step, element: undefined }, view);
  for (let element = 0; element < (size ?? 0); element++) {
    for (const step of members) {
      const upcoming = upcomingAt({ step, element }, view, projection);
      if (upcoming) yield upcoming;
      if (upcoming?.kind === "unbuildable") break;
    }
  }
}

/** The divergence that a run would halt on. A rollback reads results that depend on how the run fails, so it may be unbuildable now. */
export function haltingDivergence({ kind, step, divergence }: Upcoming): Divergence | undefined {
  return kind === "unbuildable" && step.isCompensation ? undefined : divergence;
}

/** Every divergence that a run can tell in advance. */
export const divergencesAhead = (facts: Facts): Divergence[] => divergencesIn(runView(facts));

export function divergencesIn(view: View): Divergence[] {
  const projection = new Projection();
  const found: Divergence[] = [];
  for (const { members, required } of view.progress.plan.blocks) {
    for (const upcoming of required ? lookahead(view, members, projection) : []) {
      const divergence = haltingDivergence(upcoming);
      if (divergence) found.push(divergence);
    }
  }
  return found;
}

/** Every call that a step may make, as far as it is known and unchecked. */
export function* possibleCalls(progress: Progress, step: CallStep, tools: Contracts): Generator<Call> {
  for (const upcoming of lookahead({ progress, toolOf: ({ tool }) => tools.get(tool) }, [step]))
    if (upcoming.kind === "call") yield upcoming.call;
}
