import type { Call } from "../plan/call.js";
import type { Exception } from "../plan/document.js";
import { isAbove } from "../plan/tool-contract.js";
import { jsonEqual, own } from "../util/json.js";
import type { CallStep, Slot } from "./compiled-plan.js";
import type { Progress } from "./progress.js";
import { isDropped } from "./step-states.js";

// The calls that amendments have admitted to a step.

/** The admitted call that is to be made instead of the slot's own. Of several, it is the last that was signed. */
export function replacementOf({ step, element }: Slot, { stepStates }: Progress): Exception | undefined {
  if (!step.source.exceptions) return undefined;
  const { spent, states } = stepStates.of(step.id);
  if (states[element] !== undefined) return undefined;
  return step
    .exceptionsOf(element)
    .findLast(
      ([index, each]) => each.action === "admit" && !spent?.has(index) && step.isReplacedBy(each),
    )?.[1];
}

export function unspentAdmissions({ id, source }: CallStep, { stepStates }: Progress): Exception[] {
  const { spent } = stepStates.of(id);
  return (source.exceptions ?? []).filter(({ action }, index) => action === "admit" && !spent?.has(index));
}

/** An admission goes with its place: once that is dropped, lost or passed over, or a later one replaces it, it admits nothing. */
export function isStanding(step: CallStep, admission: Exception, progress: Progress): boolean {
  if (!step.isReplacedBy(admission)) return !progress.isPassedOver(step.block);
  const slot = { step, element: admission.element! };
  const isOpen = ["ready", "waiting"].includes(progress.stateOf(step, slot.element));
  return (
    isOpen &&
    !isDropped(step, slot.element, progress.stepStates) &&
    replacementOf(slot, progress) === admission
  );
}

/** An exception admits the values that it shows. Those that were not known then must still fit the step. */
export function admits(
  { action, args, later = [] }: Exception,
  { step, element }: Slot,
  call: Call,
  progress: Progress,
  isAhead = false,
): boolean {
  const isShownOrUnknown = (name: string): boolean =>
    later.includes(name) ||
    call.unknownArgs.includes(name) ||
    jsonEqual(own(args, name), own(call.args, name));
  if (action !== "admit" || ![...Object.keys(args), ...Object.keys(call.args)].every(isShownOrUnknown))
    return false;
  if (later.length === 0) return true;
  const shownClass = call.tool.classOf(args, later);
  if (isAbove(call.reversibility, step.reversibility) && isAbove(call.reversibility, shownClass))
    return false;
  const notShown = { ...call, unknownArgs: [...call.unknownArgs, ...Object.keys(args)] };
  const checksWhere = later.some((name) => step.envelope.where?.fields.has(name));
  return progress.faultsAt(step, element, notShown, isAhead, checksWhere).length === 0;
}
