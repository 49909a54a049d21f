import { hasOwnCompensation, type CompiledPlan } from "../divergence/compiled-plan.js";
import type { Divergence } from "../divergence/divergence.js";
import type { CallRecord } from "../state/call-record.js";
import type { Request } from "../state/request.js";
import { own } from "../util/json.js";
import { listed } from "../util/words.js";
import { literal } from "./words.js";

/** Whether it is about a call that has yet to be made. */
export function isNewCall({ kind, call }: Divergence): boolean {
  return kind !== "definition" && kind !== "budget" && kind !== "content" && call === undefined;
}

/** Whether approving lets this call be made. */
export function isAdmitted(divergence: Divergence): boolean {
  const { args, reversibility, denied, step } = divergence;
  return isNewCall(divergence) && !denied && args !== undefined && (step ?? reversibility) !== undefined;
}

/** For a call whose result was not as expected: whether the executor makes it again, unasked. */
export function isReadAgain({ reversibility, step = "", element }: Divergence, plan: CompiledPlan): boolean {
  return reversibility === "reversible" && element !== undefined && plan.steps.get(step)?.isRequired === true;
}

function definitionEffect({ tool }: Divergence, { tools }: Request, plan: CompiledPlan): string {
  if (tool === "") return "Approving moves what is left of the plan to this agent and environment.";
  if (!own(tools, tool)) return "Approving changes nothing here.";
  const ids = (plan.byTool.get(tool) ?? []).map(({ id }) => id);
  return `Approving accepts the tool as it is now${ids.length > 0 ? `, and signs ${listed(ids)} again under it` : ""}.`;
}

/** An extra call belongs to no element, and its result is not its step's. */
function withoutCompensation(id: string | undefined, plan: CompiledPlan): string {
  if (id === undefined) return "";
  if (hasOwnCompensation(plan.blockOf.get(id)!))
    return " Its group's rollback and clean-up do not run for it.";
  const isRead = [...plan.steps.values()].some((step) => step.isCompensation && step.names.includes(id));
  return isRead
    ? " The rollback and clean-up do not run for it: they read the result of the step's own call."
    : "";
}

export function approvalEffect(divergence: Divergence, request: Request, plan: CompiledPlan): string {
  const { kind, args, step, element, later, path, proposed } = divergence;
  if (divergence.denied) return "No approval lifts this. Skip the call, or reject the plan.";
  if (kind === "definition") return definitionEffect(divergence, request, plan);
  if (kind === "content") return "Approving signs the text that is shown here.";
  if (kind === "budget") return `Approving raises ${path!.slice(1)} to ${literal(proposed)}.`;
  if (divergence.call !== undefined) {
    const again = isReadAgain(divergence, plan) ? " Running again without approving repeats the read." : "";
    return `Approving accepts this one result, and the plan goes on.${again}`;
  }
  if (!isAdmitted(divergence)) {
    if (args || step === undefined) return "Approving admits nothing for it.";
    return `Approving drops ${element === undefined ? "this whole step" : "this call"}, and whatever needs its result.`;
  }
  const again = divergence.repeats ? " That sends the same effect AGAIN." : "";
  const unseen =
    again + (later?.length ? ` What is not known yet (${listed(later)}) must still fit the step.` : "");
  if (step === undefined || element === undefined) {
    return `Approving admits it once, as an extra call that replaces none.${withoutCompensation(step, plan)}${unseen}`;
  }
  if (plan.blockOf.get(step)!.forEach) return `Approving admits it once, as this row's call.${unseen}`;
  if (!divergence.replaces)
    return `Approving admits it once. The approved call may still be made as well.${unseen}`;
  return `Approving admits it once, in place of the approved call.${unseen}`;
}

export function skipEffect({ args, step, element, planned, call }: Divergence): string {
  if (call !== undefined) return "Skipping goes on without this result, and without whatever needs it.";
  if (step === undefined || (args && element === undefined)) return "Skipping refuses this extra call.";
  if (args && !planned) return "Skipping refuses this call. The step's own call is still due.";

  return `Skipping drops ${element === undefined ? "this whole step" : "this call"}, and whatever needs it.`;
}

export function doubtEffect(record: CallRecord | undefined, isIdempotent = false): string {
  if (record?.late) return "Its process has since reported that it was done. Run the plan to go on.";
  if (record && !record.doubt) return "It changed nothing, so a retry is safe.";
  const mayArrive = record?.mayStillArrive ? " It may also still be on its way." : "";
  const again = isIdempotent
    ? "The tool is idempotent, so a service that still knows the key ignores a repeat."
    : "If it did, sending it again would do it twice.";
  return `Find out from the other system whether it took effect. ${again}${mayArrive}`;
}
