import { isStanding, replacementOf } from "./admission.js";
import type { CallStep, Slot } from "./compiled-plan.js";
import type { Placement } from "./placement.js";
import type { Progress } from "./progress.js";

/**
 * Whether a call may take its place now. It is `early` while something must come first, `crowded` while the
 * block has as many elements under way as it may, and `unavailable` if the place is used, replaced or passed over.
 */
export type Readiness = "ready" | "early" | "crowded" | "unavailable";

/** Whether a step without `forEach` takes calls beyond its first. Its limits say how many. */
export function takesExtraCalls(step: CallStep, progress: Progress): boolean {
  if (step.block.forEach || progress.isPassedOver(step.block)) return false;
  return (
    progress.stepStates.of(step.id).states[0] !== undefined ||
    (progress.stateOf(step, 0) === "ready" && replacementOf({ step, element: 0 }, progress) !== undefined)
  );
}

/** `setAside` counts the elements under way that the run has put off, and that so take up no concurrency. */
export function readinessOf(
  { step, element, exception }: Placement,
  progress: Progress,
  setAside = 0,
): Readiness {
  const { block } = step;
  const admission = exception === undefined ? undefined : step.source.exceptions?.[exception];
  if (progress.statusOf(block) === "waiting") return "early";
  if (admission && !isStanding(step, admission, progress)) return "unavailable";
  // Nothing would clean up after it.
  if (!admission && block.phase === "steps" && !step.isCompensation && progress.hasBegunCleanUp)
    return "unavailable";
  if (element === undefined)
    return (admission ? !step.isReplacedBy(admission) : takesExtraCalls(step, progress))
      ? "ready"
      : "unavailable";

  const slot = { step, element };
  const state = progress.stateOf(step, element);
  if (state === "waiting") return "early";
  const isFree =
    state === "ready" && (admission ? admission.element === element : !replacementOf(slot, progress));
  const isCleanedUp = (other: CallStep): boolean =>
    other.phase !== "steps" && progress.stepStates.of(other.id).states[element] !== undefined;
  if (!isFree || (!step.required && !admission && block.members.some(isCleanedUp))) return "unavailable";

  return isCrowded(slot, progress, setAside) ? "crowded" : "ready";
}

/** Whether the slot's element may not begin, because its block has as many under way as it may. */
export function isCrowded({ step: { block }, element }: Slot, progress: Progress, setAside = 0): boolean {
  const { concurrency } = block.source;
  if (concurrency === undefined) return false;
  const underWay = progress.underWay(block);
  return underWay.size - setAside >= concurrency && !underWay.has(element);
}
