import { ExpressionError } from "../plan/expression.js";
import type { CallStep, Slot } from "./compiled-plan.js";
import type { Intended } from "./envelope.js";
import type { Progress } from "./progress.js";

/** Whether a slot will be called: `undefined` while a `when` cannot be told. Throws ExpressionError. */
export function willBeCalled(progress: Progress, { step, element }: Slot): boolean | undefined {
  const state = progress.stateOf(step, element);
  if (state !== "waiting") return state === "ready";
  const { block } = step;
  for (const member of block.members) {
    if (member.required && member.exceptionsOf(element).some(([, { action }]) => action === "drop"))
      return false;
    if (member === step) break;
  }
  const bindings = progress.bindingsOf(block, element);
  let answer: true | undefined = true;
  for (const when of [block.when, block.elementWhen, step.when]) {
    if (!when) continue;
    if (!when.isKnown(bindings)) answer = undefined;
    else if (!when.test(bindings)) return false;
  }
  return answer;
}

/** The call that the executor would make for a slot, as far as it is known. Throws ExpressionError. */
export function intendedCall(progress: Progress, { step, element }: Slot): Intended {
  const filled = progress.stepStates.of(step.id).filled?.get(element);
  return step.envelope.intended(step.written, progress.bindingsOf(step.block, element), filled);
}

export interface ForeseenCall extends Intended {
  /** Absent for the one stand-in of a list that is not known yet. */
  element: number | undefined;
}

/** Every call that a step may still make, as far as it is known. Those whose expressions fail are left out. */
export function* possibleCalls(progress: Progress, step: CallStep): Generator<ForeseenCall> {
  const attempt = <T>(work: () => T): T | undefined => {
    try {
      return work();
    } catch (error) {
      if (error instanceof ExpressionError) return undefined;
      throw error;
    }
  };
  const items = attempt(() => progress.itemsOf(step.block));
  if (!items) {
    const intended = attempt(() => step.envelope.intended(step.written, progress.bindings, undefined));
    if (intended) yield { ...intended, element: undefined };
  }
  for (let element = 0; element < (items?.length ?? 0); element++) {
    const slot = { step, element };
    const intended = attempt(() => willBeCalled(progress, slot) !== false && intendedCall(progress, slot));
    if (intended) yield { ...intended, element };
  }
}
