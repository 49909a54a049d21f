import type { Attempt, Facts, Refusal } from "../../authorizer/decision.js";
import { missingTool } from "../../authorizer/definitions.js";
import type { Slot } from "../../divergence/compiled-plan.js";
import { placementIn, plannedCall } from "../../divergence/planned-call.js";

/** `authorize`, or `decide` where no permit is wanted. */
export type Ask<Granted> = (attempt: Attempt, facts: Facts) => Granted | Refusal;

/** Puts the plan's own call for a slot to `ask`. */
export function decidePlanned<Granted>(slot: Slot, facts: Facts, ask: Ask<Granted>): Granted | Refusal {
  const { progress } = facts.state;
  const tool = facts.tools.get(slot.step.tool);
  if (!tool) return { kind: "diverge", divergence: missingTool(slot.step.tool) };
  const planned = plannedCall(slot, tool, progress);
  if (planned.kind === "unbuildable") return { kind: "diverge", divergence: planned.divergence };
  const { call } = planned;
  return ask({ kind: "step", call, placement: placementIn(slot, call, progress) }, facts);
}
