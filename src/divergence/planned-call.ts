import { callOf, parseCall, type Call } from "../plan/call.js";
import { unlessFaulty } from "../plan/expression.js";
import { describeProblems } from "../plan/schema-problems.js";
import type { ToolContract } from "../plan/tool-contract.js";
import type { JsonObject } from "../util/json.js";
import { toPointer } from "../util/pointer.js";
import { replacementOf } from "./admission.js";
import type { Slot } from "./compiled-plan.js";
import type { Divergence } from "./divergence.js";
import type { Intended } from "./envelope.js";
import { onceIdentityOf } from "./once.js";
import { isAdmitted, type Placement } from "./placement.js";
import type { Progress } from "./progress.js";
import { identityOf, type Projection } from "./usage.js";

// The call that the plan itself makes for a slot.

export type PlannedCall =
  | { kind: "call"; call: Call }
  /** An expression failed, or the schema refused `args`. */
  | { kind: "unbuildable"; divergence: Divergence; args: JsonObject };

export function cannotBeMade({ step, element }: Placement, reason: string, path?: string): Divergence {
  const message = `the call cannot be made: ${reason}`;
  return { kind: "arguments", tool: step.tool, message, path, step: step.id, element, planned: true };
}

/** The step's own arguments, as far as they are known. Without an element, those that all elements share. Throws ExpressionError. */
export function intendedArgs({ step, element }: Placement, progress: Progress): Intended {
  if (element === undefined) return step.envelope.intended(step.written, progress.bindings, undefined);
  const filled = progress.stepStates.of(step.id).filled?.get(element);
  return step.envelope.intended(step.written, progress.bindingsOf(step.block, element), filled);
}

export function ownCall(place: Placement, tool: ToolContract, progress: Progress): PlannedCall {
  const intended = unlessFaulty(() => intendedArgs(place, progress), String);
  if (typeof intended === "string")
    return { kind: "unbuildable", divergence: cannotBeMade(place, intended), args: {} };
  const call = parseCall(tool, intended.args, intended.unknownArgs, place.step.envelope.secrets);
  if (!("problems" in call)) return { kind: "call", call };
  const { problems } = call;
  const divergence = cannotBeMade(place, describeProblems(problems), toPointer(problems[0]!.path ?? []));
  return { kind: "unbuildable", divergence, args: intended.args };
}

/** The step's own call, or the one that an amendment put in its place. */
export function plannedCall(place: Placement, tool: ToolContract, progress: Progress): PlannedCall {
  const replacement = place.element === undefined ? undefined : replacementOf(place as Slot, progress);
  if (!replacement) return ownCall(place, tool, progress);
  if (!replacement.later) return { kind: "call", call: callOf(tool, replacement.args) };
  const planned = ownCall(place, tool, progress);
  if (planned.kind === "unbuildable") return planned;
  const { args, unknownArgs } = planned.call;
  const isLater = (name: string): boolean => replacement.later!.includes(name);
  const merged = Object.fromEntries([
    ...Object.entries(replacement.args).filter(([name]) => !isLater(name)),
    ...Object.entries(args).filter(([name]) => isLater(name)),
  ]);
  return { kind: "call", call: callOf(tool, merged, unknownArgs.filter(isLater)) };
}

/** The slot itself, with the exception that admits the call if there is one. */
export function placementIn(
  { step, element }: Slot,
  call: Call,
  progress: Progress,
  projection?: Projection,
): Placement {
  for (const [exception] of step.exceptionsOf(element).toReversed()) {
    if (isAdmitted({ step, element, exception }, call, progress, projection))
      return { step, element, exception };
  }
  return { step, element, exception: undefined };
}

/** Whether a model has yet to write values for the slot's call. */
export function needsValues(slot: Slot, progress: Progress): boolean {
  if (!slot.step.hasOpenArguments || progress.stepStates.of(slot.step.id).filled?.has(slot.element))
    return false;
  const replacement = replacementOf(slot, progress);
  return !replacement || replacement.later !== undefined;
}

/** Whether the plan itself names this call's effect for the slot. If it only leaves room for it, another call may take the slot. */
export function isSlotsOwn(slot: Slot, call: Call, progress: Progress): boolean {
  const planned = plannedCall(slot, call.tool, progress);
  const effectOf = (each: Call): string | undefined =>
    onceIdentityOf(each.tool.name, each.tool.once, each) ??
    (each.unknownArgs.length === 0 ? identityOf(each.tool.name, each.args) : undefined);
  return planned.kind === "call" && effectOf(planned.call) === effectOf(call);
}
