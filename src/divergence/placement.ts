import type { Call } from "../plan/call.js";
import { hasQuantityName } from "../plan/quantity-name.js";
import { isAbove } from "../plan/tool-contract.js";
import { jsonEqual, own } from "../util/json.js";
import { parseArgumentPath, valueAt } from "../util/pointer.js";
import { admits, replacementOf } from "./admission.js";
import { CompiledPlan, type CallStep, type Slot } from "./compiled-plan.js";
import { divergenceOf, type Divergence } from "./divergence.js";
import { mismatchesOf, type Fault } from "./envelope.js";
import { onceIdentityOf } from "./once.js";
import type { Progress } from "./progress.js";
import { unshownDivergence } from "./shown-values.js";
import type { StepStates } from "./step-states.js";
import { identityOf, type Projection, type Usage, type Use } from "./usage.js";

// A call against the place in the plan that is proposed for it.

/** Where a call counts. A step's extra call has no element. */
export interface Placement {
  step: CallStep;
  element: number | undefined;
  /** The position of the exception that admits it. */
  exception?: number | undefined;
}

export type Misfit =
  | { kind: "diverge"; divergence: Divergence }
  /** It repeats the irreversible call with this number. A replay is the same attempt, by code that runs again. */
  | { kind: "resend"; call: number; divergence: Divergence; isReplay?: true };

export function diverge(...parts: Parameters<typeof divergenceOf>): Misfit & { kind: "diverge" } {
  return { kind: "diverge", divergence: divergenceOf(...parts) };
}

/** What a call takes from its step's limits. */
export function useOf({ step, exception }: Placement, call: Omit<Call, "tool">): Use {
  const admission = exception === undefined ? undefined : step.source.exceptions![exception]!;
  const isUnique =
    call.reversibility === "irreversible" && call.unknownArgs.length === 0 && !step.bounds.repeat;
  return {
    args: call.args,
    identity: isUnique ? identityOf(step.tool, call.args) : undefined,
    once: call.reversibility === "reversible" ? undefined : onceIdentityOf(step.tool, step.pin.once, call),
    unknownArgs: call.unknownArgs,
    only: admission && (admission.later ?? []),
    replaces: admission?.replaces,
  };
}

/** The fields that tell where a divergence is, for a call whose arguments fit its step. */
export function placeOf(
  placement?: Placement,
): Pick<Divergence, "step" | "element" | "planned" | "replaces"> {
  const { step, element } = placement ?? {};
  const planned = element !== undefined;
  return { step: step?.id, element, planned, ...(planned && !step?.block.forEach && { replaces: true }) };
}

export function argumentsDivergence(
  { step, element }: Placement,
  call: Call,
  faults: readonly Fault[],
): Divergence {
  // Other text in a fixed argument names another thing, such as another payee, so this is an extra call.
  const namesAnother = ({ approved, path }: Fault): boolean =>
    typeof approved === "string" && !hasQuantityName(parseArgumentPath(path));
  const isExtra = !step.block.forEach && faults.some(namesAnother);
  // Where a step takes several calls, refusing one of them leaves the others.
  const isPlanned =
    !faults.some(({ foreign }) => foreign) && (step.block.forEach !== undefined || step.bounds.calls === 1);
  return divergenceOf("arguments", call, faults.map(({ message }) => message).join("; "), {
    step: step.id,
    ...(element !== undefined && !isExtra && { ...placeOf({ step, element }), planned: isPlanned }),
    mismatches: mismatchesOf(faults),
  });
}

function usageOf({ id }: CallStep, { stepStates }: Progress, projection: Projection | undefined): Usage {
  const { usage } = stepStates.of(id);
  return projection?.of(usage) ?? usage;
}

/** Whether the placement's exception is unused, and admits the call. */
export function isAdmitted(
  placement: Placement,
  call: Call,
  progress: Progress,
  projection?: Projection,
): boolean {
  const { step, element = 0, exception = -1 } = placement;
  const admission = step.source.exceptions?.[exception];
  if (!admission || progress.stepStates.of(step.id).spent?.has(exception)) return false;
  const use = useOf(placement, call);
  // Whoever admitted it could not have seen that the values still to come would make it a duplicate.
  const isUnseenRepeat =
    admission.later && !admission.repeats && progress.stepStates.sent.has(use.identity ?? "");
  return (
    !isUnseenRepeat &&
    admits(admission, { step, element }, call, progress, projection !== undefined) &&
    !usageOf(step, progress, projection).excess(step.bounds, use)
  );
}

/** Whether the plan, or a model on its behalf, spells out this very call, and does not merely leave room for it. */
export function isSpeltOut(
  { step, element = -1 }: Placement,
  { args }: Pick<Call, "args">,
  stepStates: StepStates,
): boolean {
  const filled = stepStates.of(step.id).filled?.get(element);
  return step.envelope.leaves.every(({ source, name, path }) => {
    const value = valueAt(args, path);
    if (source === "open") return filled !== undefined && jsonEqual(own(filled, name) ?? value, value);
    return source !== "args" || jsonEqual(value, valueAt(step.envelope.args, path));
  });
}

/** A step's own write that was replaced must not come back as one of its further calls. */
function isReplacedCall(step: CallStep, call: Call, { stepStates }: Progress): boolean {
  if (step.bounds.repeat || call.reversibility === "reversible") return false;
  const last = step.source.exceptions?.findLast(({ replaces }) => replaces);
  return (
    last !== undefined &&
    !jsonEqual(last.args, call.args) &&
    isSpeltOut({ step, element: 0 }, call, stepStates)
  );
}

/** Checks what is left once the arguments fit the step: order, class, limits and resends. */
export function checkLimits(
  placement: Placement,
  call: Call,
  progress: Progress,
  projection?: Projection,
): Misfit | undefined {
  const { step, element } = placement;
  const missing = progress.missingBefore(step);
  if (missing !== undefined)
    return diverge("order", call, `${missing} must come first, and will not run`, placeOf(placement));
  if (isAbove(call.reversibility, step.reversibility)) {
    const message = `this call is ${call.reversibility}, and the step was approved as ${step.reversibility}`;
    return diverge("reversibility", call, message, placeOf(placement));
  }
  const use = useOf(placement, call);
  const reserved = element === undefined && replacementOf({ step, element: 0 }, progress) ? 1 : 0;
  const excess = usageOf(step, progress, projection).excess(step.bounds, use, reserved);
  if (excess) {
    const { message, ...mismatch } = excess;
    // If only the replacement stands in its way, a person is asked to put this call in that one's place.
    const isInTheWay = reserved > 0 && !usageOf(step, progress, projection).excess(step.bounds, use);
    return diverge("limit", call, message, {
      ...placeOf(isInTheWay ? { step, element: 0 } : placement),
      ...mismatch,
    });
  }
  if (element === undefined && isReplacedCall(step, call, progress))
    return diverge("limit", call, `an amendment has replaced this call of step ${step.id}`, {
      step: step.id,
    });
  const unshown = unshownDivergence(placement, call, progress, usageOf(step, progress, projection));
  if (unshown) return diverge("arguments", call, unshown.message, { ...placeOf(placement), ...unshown });
  // A resend must not pass as the call of another step that has room for it.
  const first = use.identity === undefined ? undefined : progress.stepStates.sent.get(use.identity);
  if (first === undefined) return undefined;
  // A repeat can be meant only by steps that were written together, and that both spell it out.
  const isMeant =
    progress.stepStates.of(step.id).writtenAfter === first.speltAfter &&
    isSpeltOut(placement, call, progress.stepStates);
  if (isMeant) return undefined;
  const divergence = divergenceOf("limit", call, "the identical call was already made", placeOf(placement));
  return { kind: "resend", call: first.latest ?? first.call, divergence };
}

/** Checks all but whether the place is ready. With a `projection`, it checks what can be told in advance. */
export function checkFit(
  placement: Placement,
  call: Call,
  progress: Progress,
  projection?: Projection,
): Misfit | undefined {
  const { step, element, exception } = placement;
  if (exception !== undefined) {
    if (isAdmitted(placement, call, progress, projection)) return undefined;
    return diverge("limit", call, "no unused amendment admits this call", placeOf(placement));
  }
  const faults = progress.faultsAt(step, element ?? 0, call, projection !== undefined);
  if (faults.length === 0) return checkLimits(placement, call, progress, projection);
  const divergence = { ...argumentsDivergence(placement, call, faults), ...placeOf(placement) };
  const use = useOf(placement, call);
  const usage = usageOf(step, progress, projection);
  // A call that was admitted in part is back because of what has become known since.
  const { later } = (element !== undefined && replacementOf({ step, element }, progress)) || {};
  const excess = later && usage.excess(step.bounds, { ...use, only: later });
  if (excess) divergence.message += `; ${excess.message}`;
  if (usage.repeats(use) || progress.stepStates.sent.has(use.identity ?? "")) {
    divergence.message += "; it also repeats an earlier call";
    if (use.once !== undefined) divergence.repeats = true;
  }
  return { kind: "diverge", divergence };
}

/** The slot of a rollback or clean-up whose call has diverged before it was made. */
export function compensationIn(
  { step: id = "", element, call }: Divergence,
  plan: CompiledPlan,
): Slot | undefined {
  const step = plan.steps.get(id);
  return step?.isCompensation && element !== undefined && call === undefined ? { step, element } : undefined;
}
