import { lookahead, type View } from "../authorizer/lookahead.js";
import type { CallStep, Slot } from "../divergence/compiled-plan.js";
import type { Call } from "../plan/call.js";
import { effectKeyOf, type EffectKey } from "../state/effects.js";
import type { LeftOut } from "../state/events.js";
import type { SignedPreview } from "../state/shown.js";

export type KnownCall = Slot & { call: Call; effect: EffectKey };

/** The calls that these steps may still make, and that other plans could have sent. */
export function* knownCalls(view: View, steps: Iterable<CallStep>): Generator<KnownCall> {
  for (const step of steps) {
    if (
      step.reversibility === "reversible" ||
      (!step.pin.once && (step.reversibility !== "irreversible" || step.isCompensation))
    )
      continue;
    for (const upcoming of lookahead(view, [step])) {
      const { element } = upcoming;
      if (upcoming.kind !== "call" || element === undefined) continue;
      const { call } = upcoming;
      const effect = effectKeyOf(view.progress.plan.resolved, step.tool, {
        ...call,
        reversibility: step.reversibility,
      });
      if (effect) yield { step, element, call, effect };
    }
  }
}

/** The places of the known calls that are repeats, and are not to be sent. */
export function leftOutBy(repeats: SignedPreview["repeats"], view: View): LeftOut[] {
  if ([...repeats.values()].every(({ isSent }) => isSent)) return [];
  return [...knownCalls(view, view.progress.plan.steps.values())].flatMap(({ step, element, effect }) => {
    const repeat = repeats.get(effect.key);
    if (!repeat || repeat.isSent) return [];
    const { plan, standing, differs } = repeat;
    return { step: step.id, element, plan, standing, differs };
  });
}
