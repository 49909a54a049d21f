import type { CompiledPlan } from "../divergence/compiled-plan.js";
import type { Divergence } from "../divergence/divergence.js";
import type { Preview, PreviewedWrite } from "../divergence/preview.js";
import { quantitiesByTool, Sums } from "../plan/quantities.js";
import type { ToolPin } from "../plan/tool-contract.js";
import { own } from "../util/json.js";
import { parseArgumentPath } from "../util/pointer.js";
import { count } from "../util/words.js";
import { FIRST_ROWS } from "./batch.js";
import { describeCall, type ShownCall } from "./calls.js";
import type { PlanContext } from "./context.js";
import type { ReviewPreview } from "./review.js";
import { classFlags } from "./words.js";
import { totalsOf, worstCase, type Totals } from "./worst-case.js";

/** The totals of these calls, from the argument values that are known. `added` are the pins that a request adds. */
export function totalsOfCalls(
  calls: readonly ShownCall[],
  plan: CompiledPlan,
  added?: Record<string, ToolPin>,
): Totals {
  const pins = { ...plan.resolved.tools, ...added };
  const summed = quantitiesByTool(Array.from(plan.steps.values(), ({ source }) => source));
  const sums = new Sums();
  const counted = calls.map(({ tool, args = {}, reversibility }) => {
    if (reversibility !== "reversible") sums.addCall(tool, args, summed(tool));
    return { reversibility, flags: classFlags(reversibility, own(pins, tool)), calls: 1, sums: [] };
  });
  // A sum with an unknown part is left out, since it would understate the total.
  const unknown = new Set(calls.flatMap(({ tool, later = [] }) => later.map((name) => `${tool} ${name}`)));
  const whole = sums
    .list()
    .filter(({ tool, argument }) => !unknown.has(`${tool} ${parseArgumentPath(argument)[0]}`));
  return { ...totalsOf(counted), sums: whole };
}

export function failureSentence(failure: string): string {
  return `A read of the preview FAILED, so what needs it is left open: ${JSON.stringify(failure)}.`;
}

function runSentences(
  { state }: PlanContext,
  writes: readonly PreviewedWrite[],
  halting: number,
  overBudget: Divergence | undefined,
): string[] {
  const unlisted = new Set(writes.filter(({ element }) => element === undefined).map(({ step }) => step));
  const counted = writes.filter(({ step }) => !unlisted.has(step));
  const ifs = [
    halting > 0 && `without ${halting === 1 ? "it" : "them"}`,
    overBudget && "with more budget",
  ].filter(Boolean);
  const run = ifs.length > 0 ? `W${ifs.join(" and ").slice(1)}, a run` : "A run now";
  const made = worstCase(totalsOfCalls(counted, state.plan), `${run} would make`, "");
  return [
    ...(overBudget ? [`A run now would halt: ${overBudget.message}.`] : []),
    ...(halting > 0
      ? [`A run now would halt: ${count(halting, "call is", "calls are")} OUT OF BOUNDS.`]
      : []),
    ...(made.length > 0 || unlisted.size > 0 ? made : [`${run} would change nothing.`]),
    ...Array.from(
      unlisted,
      (step) =>
        `The list of ${step} is not known yet, so its calls are not counted, and one stands for all of them.`,
    ),
  ];
}

/** What a dry run found, in the review's words. */
export function previewOf(
  context: PlanContext,
  { reads, writes: all, divergences: found, failures }: Preview,
): ReviewPreview {
  const overBudget = found.find(({ kind }) => kind === "budget");
  const divergences = found.filter(({ kind }) => kind !== "budget");
  const { action, calls: foreseen = [] } = context.shown?.content.outside ?? {};
  const placeOf = ({ step, element }: ShownCall): string => `${step} ${element}`;
  const answered = new Set(foreseen.map(({ divergence }) => placeOf(divergence)));
  const halting = divergences.filter((each) => !answered.has(placeOf(each)));
  const unsent = new Set((action === "admit" ? halting : divergences).map(placeOf));
  const writes = all.filter((write) => !unsent.has(placeOf(write)));
  // With nothing read, the steps of a waiting plan show the same calls.
  const listed = reads === 0 && context.shown ? [] : writes;
  const most = context.allRows ? Infinity : FIRST_ROWS;
  // After a failed read, any count would be a guess.
  const summary = [
    ...failures.map(failureSentence),
    `${count(reads, "read")} made, and nothing changed.`,
    ...(failures.length > 0
      ? ["What a run would do cannot be told."]
      : runSentences(context, writes, halting.length, overBudget)),
    ...(context.shown?.content.values
      ? ["Approving signs these values: if one has changed by the run, it halts."]
      : []),
  ];
  return {
    summary,
    outside: (action === "admit" ? halting : divergences)
      .slice(0, most)
      .map((divergence) => describeCall(context, divergence)),
    writes: listed.slice(0, most).map((write) => describeCall(context, write)),
    total: listed.length,
    failures,
  };
}
