import type { Call } from "../plan/call.js";
import { jsonEqual } from "../util/json.js";
import { replacementOf, takesSlot } from "./admission.js";
import type { CallStep, Slot } from "./compiled-plan.js";
import type { Placement } from "./placement.js";
import type { Progress, SlotState } from "./progress.js";

/**
 * Whether a call may take its place now. It is `early` while something must come first, `crowded` while the
 * block has as many elements under way as it may, and `unavailable` if the place is used, replaced or passed over.
 */
export type Readiness = "ready" | "early" | "crowded" | "unavailable";

/** A person may admit a call to a slot that the plan itself would pass over. */
const ADMISSIBLE: ReadonlySet<SlotState> = new Set(["ready", "dropped", "lost", "skipped"]);

/** Whether a step without `forEach` takes calls beyond its first. Its limits say how many. */
export function takesExtraCalls(step: CallStep, progress: Progress): boolean {
  if (step.block.forEach || progress.isPassedOver(step.block)) return false;
  return (
    progress.stepStates.of(step.id).states[0] !== undefined ||
    (progress.stateOf(step, 0) === "ready" && replacementOf({ step, element: 0 }, progress) !== undefined)
  );
}

/** A skip drops the call that diverged. Another call that keeps to the step is still approved. */
function mayRefill({ step, element }: Slot, call: Call, progress: Progress): boolean {
  return (
    !step.when &&
    !step.block.elementWhen &&
    !step.exceptionsOf(element).some(([, { args }]) => jsonEqual(args, call.args)) &&
    step.waitsFor.every((other) => progress.stateOf(other, element) === "done")
  );
}

/** `setAside` counts the elements under way that the run has put off, and that so take up no concurrency. */
export function readinessOf(
  { step, element, exception }: Placement,
  call: Call,
  progress: Progress,
  setAside = 0,
): Readiness {
  const { block } = step;
  const admission = exception === undefined ? undefined : step.source.exceptions?.[exception];
  if (progress.statusOf(block) === "waiting") return "early";
  if (element === undefined)
    return (admission ? !takesSlot(step, admission) : takesExtraCalls(step, progress))
      ? "ready"
      : "unavailable";

  const slot = { step, element };
  const state = progress.stateOf(step, element);
  if (state === "waiting") return "early";
  const isFree = admission
    ? admission.element === element && ADMISSIBLE.has(state)
    : (state === "ready" || (state === "dropped" && mayRefill(slot, call, progress))) &&
      !replacementOf(slot, progress);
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
