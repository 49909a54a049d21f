import jsonPatch, { type Operation } from "fast-json-patch";
import type { Exception, PlanDocument, Step } from "../plan/document.js";
import { toPointer } from "../util/pointer.js";
import type { CompiledPlan } from "./compiled-plan.js";
import { needsOwnStep, type Divergence } from "./divergence.js";

/** An RFC 6902 patch of the plan document. */
export type Patch = Operation[];

function exceptionFor(divergence: Divergence, action: Exception["action"]): Exception | undefined {
  const { args, element, later, planned } = divergence;
  // With no call to admit, all that a signature can do is go on without it.
  if (!args) return { args: {}, action: "drop", ...(element !== undefined && { element }) };
  if (action === "drop" && !planned) return undefined;
  return {
    args,
    action,
    ...(element !== undefined && { element }),
    ...(later && { later }),
    ...(divergence.replaces && action === "admit" && { replaces: true }),
    ...(divergence.repeats && action === "admit" && { repeats: true }),
    ...(divergence.seen && action === "admit" && { seen: divergence.seen }),
  };
}

/** The smallest change that admits, or drops, exactly these calls. */
export function amendmentFor(
  plan: CompiledPlan,
  divergences: readonly Divergence[],
  action: Exception["action"],
): Patch {
  const patch: Patch = [];
  const hasList = new Set<Step>();
  const budget = { ...plan.document.budget };
  let added = 0;

  for (const divergence of divergences) {
    const { kind, step: id, args, tool, proposed, path } = divergence;
    if (divergence.call !== undefined || kind === "definition") continue;
    // The call itself fits the plan, and only its file has to be signed.
    if (kind === "content" && action === "admit") continue;
    if (kind === "budget") {
      if (action === "admit") Object.assign(budget, { [path!.slice(1)]: proposed });
    } else if (id !== undefined && !needsOwnStep(divergence)) {
      const holder = plan.steps.get(id) ?? plan.blockOf.get(id)!;
      const exception = exceptionFor(divergence, action);
      if (!exception) continue;
      const list = `${toPointer(holder.path)}/exceptions`;
      const exists = holder.source.exceptions !== undefined || hasList.has(holder.source);
      patch.push(
        exists
          ? { op: "add", path: `${list}/-`, value: exception }
          : { op: "add", path: list, value: [exception] },
      );
      hasList.add(holder.source);
    } else if (action === "admit" && args && divergence.reversibility) {
      while (plan.blockOf.has(`added_${++added}`));
      // The step allows nothing by itself, so the exception is all that it admits.
      const permission = { after: [], required: false, limits: { calls: 0 } };
      const exceptions = [{ args, action, element: 0 }];
      const value: Step = { id: `added_${added}`, tool, args, ...permission, exceptions };
      patch.push({ op: "add", path: "/steps/-", value });
    }
  }
  if (JSON.stringify(budget) !== JSON.stringify(plan.document.budget ?? {}))
    patch.push({ op: "add", path: "/budget", value: budget });
  return patch;
}

export function applyAmendment(document: PlanDocument, patch: Patch): PlanDocument {
  // Without the copy, later operations would write into the values of earlier ones.
  return patch.length === 0
    ? document
    : jsonPatch.applyPatch(structuredClone(document), structuredClone(patch)).newDocument;
}
