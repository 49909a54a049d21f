import { CompiledPlan } from "../divergence/compiled-plan.js";
import { walkSteps, type PlanDocument, type Step } from "../plan/document.js";
import type { ResolvedPlan } from "../plan/resolved-plan.js";
import { sha256 } from "../util/digest.js";
import type { Addition, EventOf, Origin } from "./events.js";

export function withSteps(document: PlanDocument, steps: readonly Step[]): PlanDocument {
  return { ...document, steps: [...document.steps, ...steps] };
}

/** The plan with steps after its last one. All that it held stays as it was, so an earlier signature covers nothing new. */
export function extendedPlan(
  plan: CompiledPlan,
  { steps, tools, classes, written, files = [] }: Addition,
): ResolvedPlan {
  const { resolved } = plan;
  const isOld = (id: string): boolean => plan.blockOf.has(id);
  if (
    [...walkSteps({ steps })].some(({ step }) => isOld(step.id) || step.exceptions) ||
    [...Object.keys(written), ...files.map(({ step }) => step)].some(isOld)
  )
    throw new Error("it changes an earlier step");
  return {
    ...resolved,
    document: withSteps(resolved.document, steps),
    tools: { ...tools, ...resolved.tools },
    classes: { ...classes, ...resolved.classes },
    written: { ...written, ...resolved.written },
    ...(files.length > 0 && { files: [...(resolved.files ?? []), ...files] }),
  };
}

/** Where a plan came from, once a round has read more or added steps. */
export function originAfter(origin: Origin, { check, findings, request }: EventOf<"checked">): Origin {
  const added = check.kind === "continued" ? check.added.steps : [];
  return {
    ...origin,
    request: request ?? origin.request,
    findings: [...(origin.findings ?? []), ...findings],
    drafted: origin.drafted && withSteps(origin.drafted, added),
  };
}

export const modelSays = (words: string): string => `the model says: ${words}`;
export const unmetReason = (reason: string): string => `the goal is not reached: ${reason}`;

/** Names what a live agent wrote, before anything was filled in. */
export const draftOf = (written: unknown): string => sha256(JSON.stringify(written));
