import { replacementOf, unspentAdmissions } from "../divergence/admission.js";
import type { CallStep } from "../divergence/compiled-plan.js";
import type { Divergence } from "../divergence/divergence.js";
import { cannotBeMade } from "../divergence/planned-call.js";
import type { Progress, SlotState } from "../divergence/progress.js";
import { isDropped } from "../divergence/step-states.js";
import type { Exception } from "../plan/document.js";
import { unlessFaulty } from "../plan/expression.js";
import type { CallRecord } from "../state/call-record.js";
import { earlierWords } from "../state/effects.js";
import type { PlanState } from "../state/plan-state.js";
import { jsonEqual, own, type Json } from "../util/json.js";
import { progressUnder } from "./remaining-work.js";

// What a run has left out, and what became of its rollback and clean-up.

export interface SkippedCall {
  step: string;
  /** Absent for a step with no list, or whose whole list is left out. */
  element?: number;
  tool: string;
  /** It was admitted beside the calls of the step. */
  isExtra?: true;
  /** The other plan that had sent it. */
  sentBy?: string;
  reason: string;
}

export type CompensationStatus = "completed" | "failed" | "unfinished";

const REASONS: Partial<Record<SlotState, string>> = {
  dropped: "a person dropped it",
  abandoned: "a person went on without it",
  lost: "what it needs failed, or was dropped or skipped",
};

const GIVEN_UP = "the plan was ended before it";

/** Why a rollback's or clean-up's list lacks rows: writes that may have had an effect gave no result. */
function missingRows({ block }: CallStep, progress: Progress): string[] {
  const { plan, stepStates } = progress;
  const { phase, forEach } = block;
  if (phase === "steps" || progress.statusOf(block) !== "finished" || progress.isPassedOver(block)) return [];
  const writes = [...(forEach?.steps ?? [])].flatMap(
    (id) => plan.steps.get(id) ?? plan.blockOf.get(id)!.members,
  );
  return writes.flatMap(({ id, block: source }) => {
    const { wrote = [], results } = stepStates.of(id);
    const rows = source.forEach
      ? wrote.flatMap((may, row) => (may && results[row] === undefined ? row : []))
      : [];
    return rows.map((row) => `row ${row + 1} of step ${id} may have had an effect, and gave no result`);
  });
}

function statesOf(step: CallStep, progress: Progress): SlotState[] {
  const { block } = step;
  const hasList = progress.statusOf(block) === "finished" && !progress.isPassedOver(block);
  const length = progress.sizeOf(block) || (hasList ? 0 : 1);
  return Array.from({ length }, (_, element) => progress.stateOf(step, element));
}

/** Whether a call of a rollback or clean-up is called for. A group's lists concern one element each. */
function isDue({ block, isCleanUp }: CallStep, element: number, { stepStates }: Progress): boolean {
  if (block.phase !== "steps") return isCleanUp || (stepStates.stopped === "failed" && stepStates.writes > 0);
  const states = block.members.map(({ id }) => stepStates.of(id).states[element]);
  return isCleanUp
    ? states.some(Boolean)
    : states.includes("failedFinal") || own(stepStates.halfway, block.id)?.includes(element) === true;
}

function isLeftByModel(step: CallStep, element: number, progress: Progress): boolean {
  return (
    progress.stepStates.closed.get(step.block.id)?.isDropped === true &&
    ["dropped", "lost"].includes(progress.stateOf(step, element)) &&
    !step.isDroppedAt(element)
  );
}

/** The calls of the clean-up that were due and could not be made, unless a person dropped what they need. */
export function unmadeCleanUp({ plan, progress }: PlanState): Divergence[] {
  const steps = plan.hasCleanUp ? [...plan.steps.values()] : [];
  const wasWaived = (step: CallStep, element: number): boolean =>
    steps.slice(0, steps.indexOf(step)).some((other) => {
      const isRead = step.names.includes(other.id);
      if (!isRead && !(other.isCleanUp && other.isCheck)) return false;
      const at = other.block === step.block ? element : 0;
      const state = progress.stateOf(other, at);
      if (progress.stepStates.of(other.id).leftOut?.has(at)) return false;
      if (state === "dropped") return !isLeftByModel(other, at, progress);
      return state === "lost" && isRead && other.isCleanUp && wasWaived(other, at);
    });
  return steps.flatMap((step) => {
    if (!step.isCleanUp || !step.isRequired) return [];

    const lost = statesOf(step, progress).flatMap((state, element) => {
      const earlier = progress.stepStates.of(step.id).leftOut?.get(element);
      const isLost = earlier ?? (state === "lost" && !wasWaived(step, element));
      const why = earlier
        ? `it was ${earlierWords(earlier)}`
        : "a step that it needs gave no result, or not the expected one";
      return isLost && isDue(step, element, progress) ? cannotBeMade({ step, element }, why) : [];
    });
    return [
      ...lost,
      ...missingRows(step, progress).map((why) => cannotBeMade({ step, element: undefined }, why)),
    ];
  });
}

/** The executor sends no extra or optional call, so one that the agent has not made by the end is never made. */
function unusedExtras({ plan, progress, ending }: PlanState): SkippedCall[] {
  const reason = "it was admitted as an extra call, and no live agent made it";
  const isUnused = (step: CallStep, admission: Exception): boolean =>
    !step.isRequired && replacementOf({ step, element: admission.element! }, progress) === admission;
  return (ending ? [...plan.steps.values()] : []).flatMap((step) =>
    unspentAdmissions(step, progress)
      .filter((each) => !step.isReplacedBy(each) || isUnused(step, each))
      .map(() => ({ step: step.id, tool: step.tool, isExtra: true as const, reason })),
  );
}

/** The progress as it stood before a stop or a failure cut the run short. */
export function progressBeforeStop(state: PlanState): Progress {
  const failed = state.calls.givenUp.filter(({ status }) => status === "failedFinal");
  return progressUnder(
    state,
    state.plan,
    failed.map(({ number }) => number),
    "failed",
    { stopped: undefined },
  );
}

/** Whether the slot's call was made after all, as an admitted extra call of this step or of one that was added for it. */
export function wasMadeAsExtra(
  step: CallStep,
  element: number,
  { plan, progress, calls }: PlanState,
): boolean {
  const { stepStates } = progress;
  const holders = plan.byTool.get(step.tool)!.filter((each) => each === step || each.bounds.calls === 0);
  const spent = holders.flatMap((holder) =>
    Array.from(stepStates.of(holder.id).spent ?? [], (index) => ({ holder, index })),
  );
  return (
    stepStates.of(step.id).states[element] === undefined &&
    spent.some(({ holder, index }) => {
      const isUnmade = (call: CallRecord): boolean =>
        call.step === holder.id && call.exception === index && !call.isMade;
      const admitted = holder.source.exceptions![index]!;
      const bindings = progress.bindingsOf(step.block, element);
      const planned = unlessFaulty(() => step.envelope.intended(step.written, bindings, undefined));
      const isSame = ([name, value]: [string, Json]): boolean => jsonEqual(admitted.args?.[name], value);
      return (
        !(holder.block.forEach && holder.isReplacedBy(admitted)) &&
        planned?.unknownArgs.length === 0 &&
        Object.entries(planned.args).every(isSame) &&
        ![...calls.givenUp, ...calls.unsettled.values()].some(isUnmade)
      );
    })
  );
}

/** The rows that have no state: those that a list lacks, and those that were dropped from one that has not begun. */
function rowsBesideList(step: CallStep, progress: Progress): SkippedCall[] {
  const { id, tool, block, source } = step;
  const isUnlisted =
    block.forEach !== undefined && progress.sizeOf(block) === 0 && progress.stateOf(step, 0) !== "skipped";
  const dropped = (isUnlisted ? (source.exceptions ?? []) : []).flatMap(({ action, element }) =>
    action === "drop" && element !== undefined ? { step: id, element, tool, reason: REASONS.dropped! } : [],
  );
  return [...dropped, ...missingRows(step, progress).map((reason) => ({ step: id, tool, reason }))];
}

function sentElsewhere({ id, tool, block }: CallStep, { stepStates }: Progress): SkippedCall[] {
  return Array.from(stepStates.of(id).leftOut ?? [], ([element, earlier]) => ({
    step: id,
    ...(block.forEach && { element }),
    tool,
    sentBy: earlier.plan,
    reason: `it was ${earlierWords(earlier)}`,
  }));
}

export function skippedCalls(state: PlanState): SkippedCall[] {
  const { plan, progress, calls, revision, stopping } = state;
  const { closed } = calls.stepStates;
  const hasLeftOut = [...plan.steps.keys()].some((id) => calls.stepStates.of(id).leftOut);
  const isUntouched = !hasLeftOut && revision === 1 && calls.givenUp.length === 0 && closed.size === 0;
  if (isUntouched && !(stopping && plan.hasCompensation)) return [];
  // What a stop or a failure has cut short is `remaining`.
  const isCutShort = stopping !== undefined || calls.givenUp.some(({ status }) => status === "failedFinal");
  // A write whose result a person refused was made all the same.
  const made = new Set(
    calls.givenUp.flatMap(({ isMade, step, element }) => (isMade ? `${step} ${element}` : [])),
  );
  const hasSkip =
    hasLeftOut || state.declined.size > 0 || state.grants.some(({ answer }) => answer.action === "skip");
  const beforeStop = hasSkip && isCutShort ? progressBeforeStop(state) : undefined;
  const followsSkip = (step: CallStep, element: number): boolean =>
    beforeStop?.willBePassedOver(step.block) ||
    step.block.members.some(
      (each) =>
        each.phase === "steps" &&
        (isDropped(each, element, calls.stepStates) || progress.stateOf(each, element) === "abandoned"),
    );
  const planned = [...plan.steps.values()].flatMap((step) => {
    if (!step.isRequired) return [];
    const hasRows = step.block.forEach !== undefined && progress.sizeOf(step.block) > 0;
    return statesOf(step, progress).flatMap((slot, element) => {
      if (calls.stepStates.of(step.id).leftOut?.has(element) && (hasRows || !step.block.forEach)) return [];
      // A stop turns every slot without a call into a lost one, those that were not needed too.
      if (slot === "lost" && !step.isCompensation && beforeStop?.stateOf(step, element) === "skipped")
        return [];
      // Without rows, this stands for the whole list.
      const wasDropped = (hasRows || !step.block.forEach) && step.isDroppedAt(element);
      const wasLeft = isLeftByModel(step, element, progress);
      const isGivenUp = state.ended && step.isCompensation && ["waiting", "ready"].includes(slot);
      if (isGivenUp && state.hasStarted && isDue(step, element, progress) && !wasDropped)
        return { step: step.id, ...(hasRows && { element }), tool: step.tool, reason: GIVEN_UP };
      const reason = wasLeft
        ? "the model went on without it"
        : REASONS[wasDropped && ["waiting", "lost"].includes(slot) ? "dropped" : slot];
      const isLeftOut = step.isCompensation
        ? slot === "abandoned" ||
          isDue(step, element, progress) ||
          (step.isCleanUp && slot !== "lost" && !wasLeft)
        : slot !== "lost" || !isCutShort || followsSkip(step, element);
      if (!reason || !isLeftOut || made.has(`${step.id} ${element}`)) return [];
      if (wasMadeAsExtra(step, element, state)) return [];
      return { step: step.id, ...(hasRows && { element }), tool: step.tool, reason };
    });
  });
  const unlisted = [...plan.steps.values()].flatMap((step) =>
    step.isRequired ? rowsBesideList(step, progress) : [],
  );
  return [
    ...[...plan.steps.values()].flatMap((step) => sentElsewhere(step, progress)),
    ...planned,
    ...unlisted,
    ...unusedExtras(state),
  ];
}

function statusOf(steps: CallStep[], { progress }: PlanState): CompensationStatus | undefined {
  const states = new Set<SlotState>();
  for (const step of steps) {
    for (const [element, state] of statesOf(step, progress).entries()) {
      const isUncalled = state === "waiting" || state === "lost" || state === "dropped";
      if (state !== "skipped" && (!isUncalled || isDue(step, element, progress))) states.add(state);
    }
    if (missingRows(step, progress).length > 0) states.add("lost");
  }
  if (states.size === 0) return undefined;
  if (states.has("failedFinal") || states.has("failed")) return "failed";
  return states.size === 1 && states.has("done") ? "completed" : "unfinished";
}

export function compensationOf(state: PlanState): {
  rollback?: CompensationStatus;
  cleanUp?: CompensationStatus;
} {
  const { plan, progress, hasStarted, ending, approval } = state;
  if (!plan.hasCompensation || !approval || !hasStarted || (!ending && progress.frontier?.phase === "steps"))
    return {};
  const steps = [...plan.steps.values()].filter((step) => step.isRequired);
  const rollback = statusOf(
    steps.filter((step) => step.isRollback),
    state,
  );
  const cleanUp = statusOf(
    steps.filter((step) => step.isCleanUp),
    state,
  );
  return { ...(rollback && { rollback }), ...(cleanUp && { cleanUp }) };
}
