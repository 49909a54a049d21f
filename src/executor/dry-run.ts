import type { Deps } from "../deps.js";
import type { CallStep } from "../divergence/compiled-plan.js";
import { intendedCall, possibleCalls } from "../divergence/foreseeable.js";
import type { Preview, PreviewedWrite } from "../divergence/preview.js";
import { parseIntended } from "../operations/resolve-plan.js";
import { walkSteps } from "../plan/document.js";
import type { ResolvedPlan } from "../plan/resolved-plan.js";
import type { JsonObject } from "../util/json.js";
import type { CallResult } from "./call-result.js";
import { Foresight } from "./foresight.js";
import { Investigation } from "./investigation.js";
import { Rehearsal } from "./rehearsal.js";

/** Unlike a free read, a step's read gets the secrets that the step names. */
class PlannedReads extends Investigation {
  make({ tool, envelope }: CallStep, args: JsonObject): Promise<CallResult> {
    return this.read(tool, args, envelope.secrets);
  }
}

/** Makes the reads that a plan's writes depend on, and shows the writes. It stores nothing. */
export async function dryRun(deps: Deps, state: { id?: string; resolved: ResolvedPlan }): Promise<Preview> {
  // With the order taken away, each read is due as soon as what it reads is there.
  const document = structuredClone(state.resolved.document);
  for (const { step } of walkSteps(document)) step.after = [];
  const agent = state.resolved.agent.name;
  const rehearsal = new Rehearsal({ ...state.resolved, document }, deps);
  const investigation = new PlannedReads(deps, agent, { calls: 0, tokens: 0, costUsd: 0 }, Infinity);
  const { progress, judge, now } = rehearsal;
  const steps = [...progress.plan.steps.values()].filter(
    (step) => step.isRequired && step.phase !== "onFailure" && step.block.phase !== "onFailure",
  );
  const firstWrite = steps.findIndex((step) => step.reversibility !== "reversible");
  const guards = new Set(firstWrite < 0 ? steps : steps.slice(0, firstWrite));
  const isWorthReading = (step: CallStep): boolean =>
    step.reversibility === "reversible" &&
    step.isRequired &&
    !step.isCompensation &&
    (step.isNamed || guards.has(step));
  const preview: Preview = { id: state.id, reads: 0, writes: [], divergences: [], failures: [] };

  const tried = new Set<string>();
  for (let next = 0; next < progress.readySteps.length; next++) {
    const slot = { step: progress.readySteps[next]!, element: progress.readyElements[next]! };
    const { step, element } = slot;
    const decision =
      isWorthReading(step) && !tried.has(`${step.id} ${element}`) ? judge.slot(slot, now) : undefined;
    if (decision?.verdict !== "allow") continue;
    tried.add(`${step.id} ${element}`);
    const reply = await investigation.make(step, intendedCall(progress, slot).args);
    // A later read may need a write that has not been made, so its failure only leaves values open.
    if (reply.status !== "ok" && guards.has(step)) preview.failures.push(`step ${step.id}: ${reply.message}`);
    if (reply.status === "ok") {
      preview.reads++;
      const message = rehearsal.play(decision, reply.result);
      if (message && guards.has(step))
        preview.divergences.push({
          kind: "expectation",
          tool: step.tool,
          step: step.id,
          element,
          message,
          proposed: reply.result,
        });
    }
  }

  for (const found of new Foresight(progress, judge).look(now).divergences.values())
    preview.divergences = preview.divergences.concat(found);
  for (const step of steps) {
    for (const intended of step.reversibility === "reversible" ? [] : possibleCalls(progress, step)) {
      const tool = deps.tools().get(step.tool);
      const call = tool && parseIntended(tool, step, intended);
      if (!call || "problems" in call) continue;
      preview.writes.push({
        step: step.id,
        element: intended.element,
        tool: step.tool,
        reversibility: call.reversibility,
        args: call.args,
        later: intended.later,
      });
    }
  }
  const blockOf = ({ step }: PreviewedWrite): number => progress.plan.blockOf.get(step)!.index;
  preview.writes.sort(
    (one, other) => blockOf(one) - blockOf(other) || (one.element ?? 0) - (other.element ?? 0),
  );
  return preview;
}
