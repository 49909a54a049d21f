import type { Exception } from "../plan/document.js";
import { isAbove } from "../plan/tool-contract.js";
import { jsonEqual, own, type JsonObject } from "../util/json.js";
import type { CallStep, Slot } from "./compiled-plan.js";
import { divergenceOf, type Call, type Divergence } from "./divergence.js";
import { mismatchesOf, type Fault } from "./envelope.js";
import type { Progress } from "./progress.js";
import { identityOf, type Usage, type Use } from "./usage.js";

/** Where an allowed call counts. A free read has no step, and an extra call of a step has no element. */
export interface Placement {
  step?: CallStep | undefined;
  element?: number | undefined;
  /** The position of the exception that admits it. */
  exception?: number | undefined;
}

export type SlotVerdict = ({ verdict: "allow" } & Placement) | { verdict: "diverge"; divergence: Divergence };

/** What a call takes from its step's limits. */
export function useOf(
  step: CallStep,
  call: Pick<Call, "args" | "reversibility" | "later">,
  exception: number | undefined,
): Use {
  const admission = exception === undefined ? undefined : step.source.exceptions![exception]!;
  const isUnique = call.reversibility === "irreversible" && call.later.length === 0 && !step.bounds.repeat;
  return {
    args: call.args,
    identity: isUnique ? identityOf(step.tool, call.args) : undefined,
    later: call.later,
    only: admission && (admission.later ?? []),
    replaces: admission?.replaces,
  };
}

function sameKnownArguments(shown: JsonObject, args: JsonObject, unseen: readonly string[]): boolean {
  const names = new Set([...Object.keys(shown), ...Object.keys(args)]);
  return [...names].every((name) => unseen.includes(name) || jsonEqual(own(shown, name), own(args, name)));
}

/** An exception admits the values that it shows. Whatever it could not show must still fit the step. */
function admits(
  { args, later = [] }: Exception,
  { step, element }: Slot,
  call: Call,
  progress: Progress,
  foreseeing: boolean,
): boolean {
  if (!sameKnownArguments(args, call.args, [...later, ...call.later])) return false;
  if (later.length === 0) return true;
  const shownClass = call.tool.classOf(args, later);
  if (isAbove(call.reversibility, step.reversibility) && isAbove(call.reversibility, shownClass))
    return false;
  const bindings = progress.bindingsOf(step.block, element);
  const unseenOnly = { ...call, later: [...call.later, ...Object.keys(args)] };
  const faults = step.envelope.faults(
    unseenOnly,
    bindings,
    foreseeing,
    later.some((name) => step.envelope.where?.fields.has(name)),
  );
  return faults.length === 0;
}

/** Whether a call's arguments and class are ones that the step, or the exception at that position, allows. */
export function fitsStep(slot: Slot, call: Call, exception: number | undefined, progress: Progress): boolean {
  const { step, element } = slot;
  if (exception !== undefined) {
    const signed = step.source.exceptions?.[exception];
    return signed?.action === "admit" && admits(signed, slot, call, progress, false);
  }
  return (
    !isAbove(call.reversibility, step.reversibility) &&
    step.envelope.faults(call, progress.bindingsOf(step.block, element)).length === 0
  );
}

export function argumentsDivergence(
  { step, element }: Slot,
  call: Call,
  faults: readonly Fault[],
  isDue = true,
): Divergence {
  return divergenceOf("arguments", call, faults.map((fault) => fault.message).join("; "), {
    step: step.id,
    ...(isDue && { element, planned: !faults.some((fault) => fault.foreign) }),
    // Other text in a fixed argument names another thing, and then the approved call still stands.
    ...(isDue &&
      !step.block.forEach &&
      !faults.some(({ approved }) => typeof approved === "string") && { replaces: true }),
    mismatches: mismatchesOf(faults),
  });
}

/** The place of a call whose arguments fit its step, for a divergence of another kind. */
export function placeOf({
  step,
  element,
}: Placement): Pick<Divergence, "step" | "element" | "planned" | "replaces"> {
  const planned = element !== undefined;
  return { step: step?.id, element, planned, ...(planned && !step?.block.forEach && { replaces: true }) };
}

/** What is left to check once the arguments fit. */
export function checkFitting(
  step: CallStep,
  element: number | undefined,
  call: Call,
  progress: Progress,
  usage: Usage,
): SlotVerdict {
  const missing = progress.missingBefore(step);
  if (missing !== undefined) {
    return {
      verdict: "diverge",
      divergence: divergenceOf(
        "order",
        call,
        `${missing} must come first, and will not run`,
        placeOf({ step, element }),
      ),
    };
  }
  if (isAbove(call.reversibility, step.reversibility)) {
    const message = `this call is ${call.reversibility}, and the step was approved as ${step.reversibility}`;
    return {
      verdict: "diverge",
      divergence: divergenceOf("reversibility", call, message, placeOf({ step, element })),
    };
  }
  const excess = usage.excess(step.bounds, useOf(step, call, undefined));
  if (!excess) return { verdict: "allow", step, element };
  const { message, ...mismatch } = excess;
  return {
    verdict: "diverge",
    divergence: divergenceOf("limit", call, message, { ...placeOf({ step, element }), ...mismatch }),
  };
}

/** Checks a call against the one slot that it is meant for. Looking ahead passes a usage of its own. */
export function checkSlot(slot: Slot, call: Call, progress: Progress, foreseen?: Usage): SlotVerdict {
  const { step, element } = slot;
  const stepStates = progress.stepStates.of(step.id);
  const usage = foreseen ?? stepStates.usage;
  const foreseeing = foreseen !== undefined;
  for (const [index, exception] of step.exceptionsOf(element)) {
    if (exception.action !== "admit" || stepStates.spent?.has(index)) continue;
    if (
      admits(exception, slot, call, progress, foreseeing) &&
      !usage.excess(step.bounds, useOf(step, call, index))
    ) {
      return { verdict: "allow", step, element, exception: index };
    }
  }
  const faults = step.envelope.faults(call, progress.bindingsOf(step.block, element), foreseeing);
  if (faults.length > 0) {
    const divergence = { ...argumentsDivergence(slot, call, faults), planned: true };
    if (usage.repeats(useOf(step, call, undefined)))
      divergence.message += "; it also repeats an earlier call";
    return { verdict: "diverge", divergence };
  }
  return checkFitting(step, element, call, progress, usage);
}
