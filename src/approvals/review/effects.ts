import type { CompiledPlan } from "../../divergence/compiled-plan.js";
import type { Divergence } from "../../divergence/divergence.js";
import { own } from "../../plan/json.js";
import type { Request } from "../request.js";
import type { Review, ReviewAnswer } from "./review.js";
import { listed, literal } from "./words.js";

/** Whether approving lets this call be made. */
export function isAdmitted({ kind, args, reversibility, call, denied, step }: Divergence): boolean {
  const isCall = kind !== "definition" && kind !== "budget" && call === undefined && !denied;
  return isCall && args !== undefined && (step ?? reversibility) !== undefined;
}

function definitionEffect({ tool }: Divergence, { tools }: Request, plan: CompiledPlan): string {
  if (tool === "") return "Approving moves what is left of the plan to this agent and environment.";
  if (!own(tools, tool)) return "Approving changes nothing here.";
  const ids = (plan.byTool.get(tool) ?? []).map(({ id }) => id);
  return `Approving accepts the tool as it is now${ids.length > 0 ? `, and signs ${listed(ids)} again under it` : ""}.`;
}

export function approvalEffect(divergence: Divergence, request: Request, plan: CompiledPlan): string {
  const { kind, args, step, element, planned, later, path, proposed } = divergence;
  if (divergence.denied) return "No approval lifts this. Skip the call, or reject the plan.";
  if (kind === "definition") return definitionEffect(divergence, request, plan);
  if (kind === "budget") return `Approving raises ${path!.slice(1)} to ${literal(proposed)}.`;
  if (divergence.call !== undefined) {
    const again =
      divergence.reversibility === "reversible" ? " Running again without approving repeats the read." : "";
    return `Approving accepts this one result, and the plan goes on.${again}`;
  }
  if (!isAdmitted(divergence)) {
    if (args || step === undefined) return "Approving admits nothing for it.";
    return `Approving drops ${element === undefined ? "this whole step" : "this call"}, and whatever needs its result.`;
  }
  const unseen = later?.length ? ` What is not known yet (${listed(later)}) must still fit the step.` : "";
  if (step === undefined || element === undefined)
    return `Approving admits it once, as an extra call.${unseen}`;
  return `Approving admits it once, ${planned ? "as" : "in place of"} the step's own call.${unseen}`;
}

export function skipEffect({ args, step, element, planned, call }: Divergence, plan: CompiledPlan): string {
  if (call !== undefined) return "Skipping goes on without this result, and without whatever needs it.";
  if (step === undefined || (args && element === undefined)) return "Skipping refuses this extra call.";
  if (args && !planned) return "Skipping refuses this call. The step's own call is still due.";
  const mayVary =
    args &&
    plan.steps.get(step)?.envelope.leaves.some(({ source }) => source === "open" || source === "args");
  const instead = mayVary ? " A live agent may still make another that keeps to the step." : "";
  return `Skipping drops ${element === undefined ? "this whole step" : "this call"}, and whatever needs it.${instead}`;
}

export function canSkip({ type, divergences }: Request): boolean {
  return type === "amendment" && !divergences.some(({ kind }) => kind === "definition" || kind === "budget");
}

const END_THE_RUN: ReviewAnswer = { action: "reject", text: "Ends the run. What is done stays done." };
const SKIP: ReviewAnswer = { action: "skip", text: "Drops only these calls, and lets the rest run." };

export function answersTo(
  type: Review["type"],
  request: Request | undefined,
  isExpired: boolean,
): ReviewAnswer[] {
  switch (type) {
    case "plan":
    case "scope":
      return [
        { action: "approve", text: `Signs the ${type} as it is shown.` },
        { action: "reject", text: `Refuses the ${type}.` },
      ];
    case "amendment": {
      const isDenied = request!.divergences.some(({ denied }) => denied);
      const approve: ReviewAnswer = {
        action: "approve",
        text: "Signs what is shown, and raises no other bound.",
      };
      return [...(isDenied ? [] : [approve]), ...(canSkip(request!) ? [SKIP] : []), END_THE_RUN];
    }
    case "skip":
      return [SKIP, END_THE_RUN];
    case "outcome":
      return [
        { action: "done", text: "It happened. It is not sent again." },
        ...(isExpired
          ? []
          : [{ action: "retry", text: "It did not happen. It is sent again, as it was." } as const]),
        { action: "skip", text: "Goes on without it, and without whatever needs it." },
      ];
    case "undo":
      return [
        { action: "approve", text: "Signs the undo of these calls." },
        { action: "reject", text: "Leaves them in effect." },
      ];
    case "none":
      return [];
  }
}
