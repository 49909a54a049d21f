import type { Preview } from "../divergence/preview.js";
import type { ResolvedPlan } from "../plan/resolved-plan.js";
import type { ToolPin } from "../plan/tool-contract.js";
import { own } from "../util/json.js";
import { parseArgumentPath } from "../util/pointer.js";
import { count } from "../util/words.js";
import { FIRST_ROWS } from "./batch.js";
import type { CallDescriber, ShownCall } from "./calls.js";
import { isQuantity, Sums } from "./quantities.js";
import type { ReviewPreview } from "./review.js";
import { classFlags } from "./words.js";
import { totalsOf, worstCase, type Totals } from "./worst-case.js";

/** The totals of these calls, from the argument values that are known. */
export function totalsOfCalls(
  calls: readonly ShownCall[],
  pins: Record<string, ToolPin>,
  summed: (tool: string) => ReadonlySet<string>,
): Totals {
  const sums = new Sums();
  const counted = calls.map(({ tool, args = {}, reversibility }) => {
    const names = [...new Set([...Object.keys(args), ...summed(tool)])];
    if (reversibility !== "reversible")
      sums.addCall(
        tool,
        args,
        names.filter((name) => isQuantity(name, summed(tool))),
      );
    return { reversibility, flags: classFlags(reversibility, own(pins, tool)), calls: 1, sums: [] };
  });
  // A sum with an unknown part is left out, since it would understate the total.
  const unknown = new Set(calls.flatMap(({ tool, later = [] }) => later.map((name) => `${tool} ${name}`)));
  const whole = sums
    .list()
    .filter(({ tool, argument }) => !unknown.has(`${tool} ${parseArgumentPath(argument)[0]}`));
  return { ...totalsOf(counted), sums: whole };
}

/** What a dry run found, in the review's words. */
export function previewOf(
  { reads, writes, divergences, failures }: Preview,
  { tools }: ResolvedPlan,
  describer: CallDescriber,
  summed: (tool: string) => ReadonlySet<string>,
  allRows = false,
): ReviewPreview {
  const most = allRows ? Infinity : FIRST_ROWS;
  const made = worstCase(totalsOfCalls(writes, tools, summed), "A run now would make", "");
  const unlisted = new Set(writes.filter(({ element }) => element === undefined).map(({ step }) => step));
  const summary = [
    `${count(reads, "read")} made, and nothing changed.`,
    ...(made.length > 0 ? made : ["A run now would change nothing."]),
    ...Array.from(
      unlisted,
      (step) => `The list of ${step} is not known yet, so one call stands for all of its calls.`,
    ),
    ...(divergences.length > 0
      ? [`It would halt: ${count(divergences.length, "call is", "calls are")} OUT OF BOUNDS.`]
      : []),
    ...failures.map((failure) => `A read failed, so what needs it is left open: ${JSON.stringify(failure)}.`),
  ];
  return {
    summary,
    outside: divergences.slice(0, most).map((divergence) => describer.describe(divergence, "")),
    writes: writes.slice(0, most).map((write) => describer.describe(write, "")),
    total: writes.length,
    failures,
  };
}
