import { amendmentFor, applyAmendment } from "../divergence/amendment.js";
import type { CallStep, CompiledPlan } from "../divergence/compiled-plan.js";
import { walkSteps } from "../plan/document.js";
import type { ResolvedPlan } from "../plan/resolved-plan.js";
import { isAbove } from "../plan/tool-contract.js";
import { digestOf } from "../util/digest.js";
import { jsonEqual, own, type Json } from "../util/json.js";
import type { Request } from "./request.js";

/** The next revision of a plan, once a request is approved or its calls are skipped. */
export function amendedPlan(plan: CompiledPlan, request: Request, action: "approve" | "skip"): ResolvedPlan {
  const { resolved } = plan;
  const patch = action === "skip" ? amendmentFor(plan, request.divergences, "drop") : request.patch;
  const document = applyAmendment(resolved.document, patch);
  if (action === "skip") return { ...resolved, document };

  const pins = request.tools ?? {};
  const [classes, tools, reads] = [{ ...resolved.classes }, { ...resolved.tools }, { ...resolved.reads }];
  const amended = { ...resolved, ...request.setting, document, classes, tools, reads };
  for (const { step } of walkSteps(document)) {
    const pin = step.tool === undefined ? undefined : own(pins, step.tool);
    if (!pin) continue;
    amended.tools[step.tool!] = pin;
    const approved = own(amended.classes, step.id);
    if (approved === undefined || isAbove(pin.reversibility, approved))
      amended.classes[step.id] = pin.reversibility;
  }
  for (const [name, pin] of Object.entries(pins)) {
    if (own(amended.reads, name) === undefined) continue;
    if (pin.reversibility === "reversible") amended.reads[name] = digestOf(pin);
    else delete amended.reads[name];
  }
  return amended;
}

/** Whether an edit has left a step's calls, and what a model is told about them, as they were. */
export function isSameCall(before: CallStep, after: CallStep | undefined): boolean {
  const contentOf = ({ source: { tool, why, args, envelope, where, after }, block }: CallStep): Json =>
    [tool, why, args, envelope, where, after, block.source.forEach] as Json;
  return after !== undefined && jsonEqual(contentOf(before), contentOf(after));
}
