import type { Call } from "../../plan/call.js";
import type { Slot } from "../compiled-plan.js";
import { checkLimits, type Misfit, type Placement } from "../placement.js";
import type { Progress } from "../progress.js";
import { isCrowded, readinessOf } from "../readiness.js";
import type { EarlierCall } from "../step-states.js";
import { stuckDivergence } from "../stuck.js";
import { blockerOf, blockerWithin } from "./blockers.js";

/** A call that fits no place that is ready. `reads` could run now, and may change the answer. */
export type Miss =
  | (Misfit & { reads?: Slot[] })
  | { kind: "early"; step: string; message: string; reads: Slot[] }
  /** Its place was left out, because another plan had sent it. */
  | { kind: "repeat"; earlier: EarlierCall; call: Call; placement: undefined };

/** What the matcher proposes for a live agent's call. It grants nothing: `authorize` checks it all again. */
export type Match = { kind: "step"; placement: Placement } | { kind: "read" } | Miss;

/** Says what a call that is early, or crowded, waits for. */
export function tooEarly({ step, element }: Placement, progress: Progress): Miss & { reads: Slot[] } {
  const { block } = step;
  if (element !== undefined && isCrowded({ step, element }, progress)) {
    const blockers = Array.from(progress.underWay(block), (other) => blockerWithin(progress, block, other));
    const message = `Too early: ${block.id} allows ${block.source.concurrency} at a time. Finish step ${blockers[0]!.step} of what is under way first.`;
    return { kind: "early", step: step.id, message, reads: blockers.flatMap(({ reads }) => reads) };
  }
  const blocker = blockerOf(progress, step, element);
  // What comes first can never begin, so waiting would not help.
  const stuck = progress.stuck.find((each) => !each.step && each.block.id === blocker.step);
  if (stuck) return { kind: "diverge", divergence: stuckDivergence(stuck), reads: [] };
  const message = `Too early: step ${blocker.step} comes before step ${step.id}.`;
  return { kind: "early", step: step.id, message, reads: blocker.reads };
}

/** For a call whose arguments fit the step. Undefined if the place is not available. */
export function matchAt(placement: Placement, call: Call, progress: Progress): Match | undefined {
  const readiness = readinessOf(placement, progress);
  if (readiness === "unavailable") return undefined;
  if (readiness !== "ready") return tooEarly(placement, progress);
  const misfit = placement.exception === undefined ? checkLimits(placement, call, progress) : undefined;
  return misfit ?? { kind: "step", placement };
}
