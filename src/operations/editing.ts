import { namedBy } from "../divergence/compiled-plan.js";
import { walkSteps, type PlanDocument, type Step } from "../plan/document.js";
import type { PlanState } from "../state/plan-state.js";
import type { Problem } from "../util/errors.js";
import { keyOf, own, type Json } from "../util/json.js";

/** The plan as a person may edit it: with its arguments as written, and without what amendments added. */
export function editableDocument({ resolved }: PlanState): PlanDocument {
  const document = structuredClone(resolved.document);
  for (const { step } of walkSteps(document)) {
    step.args = own(resolved.written, step.id) ?? step.args;
    if (!step.args) delete step.args;
    delete step.exceptions;
  }
  return document;
}

/** What a started step must keep: its tool, its list, its members, and what its limits count. */
function structureOf({ tool, forEach, limits, steps, onFailure, finally: cleanUp }: Step): string {
  const members = [steps, onFailure, cleanUp].map((list) => list?.map(({ id }) => id) ?? null);
  return keyOf([
    tool ?? null,
    forEach ?? null,
    Object.keys(limits?.sum ?? {}).sort(),
    limits?.distinct ?? null,
    members,
  ] as Json);
}

function callTermsOf({ args, envelope, where, when }: Step): string {
  return keyOf([args ?? {}, envelope ?? {}, where ?? null, when ?? null] as Json);
}

/** Carries the signed exceptions over to an edited plan, and finds the started steps that the edit would replace. */
export function carryOver(state: PlanState, edited: PlanDocument): Problem[] {
  const problems: Problem[] = [];
  const after = new Map(Array.from(walkSteps(edited), (placed) => [placed.step.id, placed]));
  const named = new Set([...after.values()].flatMap(({ step }) => namedBy(step)));
  for (const { step, phase } of walkSteps(state.resolved.document)) {
    const block = state.plan.blockOf.get(step.id)!;
    const hasStarted = state.progress.hasStarted(block);
    const isFinished = state.progress.statusOf(block) === "finished";
    const next = after.get(step.id);
    const isSame = next?.phase === phase && structureOf(next.step) === structureOf(step);
    const report = (message: string): number => problems.push({ step: step.id, path: next?.path, message });
    const keptResults = block.members.every(
      (member) => member.isNamed || (member.id !== step.id && !step.steps),
    );
    if (hasStarted && !isSame)
      report(
        "has started, so it must keep its id, tool, forEach, members, and the arguments that its limits count",
      );
    else if (hasStarted && isFinished && callTermsOf(next!.step) !== callTermsOf(step))
      report("has finished, so its call can no longer be changed");
    else if (hasStarted && block.forEach && named.has(step.id) && !keptResults)
      report("has started, and its results were not kept for other steps to read");
    if (isSame && step.exceptions) next.step.exceptions = step.exceptions;
  }
  return problems;
}
