import type { PreviewedWrite } from "../divergence/preview.js";
import { quantitiesByTool } from "../plan/quantities.js";
import { getOrCreate } from "../util/maps.js";
import { count, figure } from "../util/words.js";
import type { PlanContext } from "./context.js";
import { OutlierWatch } from "./outliers.js";
import type { ReviewStep } from "./review.js";

const MOST_NAMED = 3;

/** The outliers of one step: the first of them, and how many there are. */
interface Found {
  rows: { row: number; text?: string }[];
  total: number;
}

/** By step, the previewed calls that fit the plan. */
function previewedRows({ preview }: PlanContext): Map<string, PreviewedWrite[]> {
  const outside = new Set(preview?.divergences.map(({ step, element }) => `${step} ${element}`));
  const byStep = new Map<string, PreviewedWrite[]>();
  for (const write of preview?.writes ?? [])
    if (write.element !== undefined && !outside.has(`${write.step} ${write.element}`))
      getOrCreate(byStep, write.step, () => []).push(write);
  return byStep;
}

function amongWrites({ state }: PlanContext, id: string, writes: readonly PreviewedWrite[]): Found {
  const { source, tool } = state.plan.steps.get(id)!;
  const watch = new OutlierWatch(
    source,
    Object.keys(source.envelope ?? {}),
    quantitiesByTool([source])(tool),
  );
  for (const { element, args } of writes) watch.see(element! + 1, args);
  const rows = Array.from(watch.found(), ([row, text]) => ({ row, text }));
  return { rows, total: rows.length };
}

/** What a headline says of the rows that fit the plan and are unlike the others, in a known list or in the preview. */
export function outlierSentences(context: PlanContext, steps: readonly ReviewStep[]): string[] {
  const previewed = previewedRows(context);
  const found = steps.flatMap(({ id, batch }): (Found & { id: string })[] => {
    if (batch) return [{ id, rows: batch.outliers, total: batch.outlierCount }];
    const writes = previewed.get(id);
    return writes ? [{ id, ...amongWrites(context, id, writes) }] : [];
  });
  const named = found
    .flatMap(({ id, rows }) => rows.slice(0, MOST_NAMED).map((each) => ({ id, ...each })))
    .slice(0, MOST_NAMED)
    .map(({ id, row, text }) => `Row ${figure(row)} of ${id} stands out: ${text}.`);
  const rest = found.reduce((sum, { total }) => sum + total, 0) - named.length;
  return rest > 0 ? [...named, `${count(rest, "more row stands", "more rows stand")} out.`] : named;
}
