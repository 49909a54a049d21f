import type { CallStep } from "../divergence/compiled-plan.js";
import { Exact } from "../plan/expression-engine.js";
import { amountsIn, Sums, unitOf } from "../plan/quantities.js";
import { parseArgumentPath, valueAt } from "../util/pointer.js";
import { count, figure } from "../util/words.js";
import type { CallView } from "./arguments.js";
import { decimalsOf } from "./money.js";
import { isAmount, OutlierWatch } from "./outliers.js";
import type { RemainingWork } from "./remaining-work.js";
import type { ReviewBatch, ReviewRow, ReviewSum } from "./review.js";
import { argsOf, checkedRows, tableOf } from "./rows.js";
import { sumSentences } from "./sum-words.js";
import { fixedUnit, mostPerCall, type Amounts } from "./worst-case.js";

export const FIRST_ROWS = 50;
const MOST_OUTLIERS = 10;

export interface BatchFigures {
  batch: ReviewBatch;
  /** The rows that may be sent, the most that they add up to, and the most of any one of them. */
  calls: number;
  sums: ReviewSum[];
  largest: Amounts;
}

function countSentence({ rows, due, outside, sent, skipped }: ReviewBatch["counts"], unsure: number): string {
  const parts = [
    sent > 0 && `${figure(sent)} sent already${unsure > 0 ? ` (${figure(unsure)} with no success)` : ""}`,
    `${figure(due)} within the plan`,
    outside > 0 && `${figure(outside)} OUT OF BOUNDS`,
    skipped > 0 && `${figure(skipped)} left out`,
  ];
  return due === rows
    ? `${count(rows, "row")}, all within the plan.`
    : `${count(rows, "row")}: ${parts.filter(Boolean).join(", ")}.`;
}

/** Goes through a step's known list, keeping only the figures and a few rows. */
export function batchOf(
  work: RemainingWork,
  step: CallStep,
  view: CallView,
  quantities: ReadonlySet<string>,
  allRows = false,
): BatchFigures {
  const { columns, show } = tableOf(work, step);
  const most = allRows ? Infinity : FIRST_ROWS;
  const counts = { rows: 0, due: 0, outside: 0, sent: 0, skipped: 0 };
  const [rows, outside]: [ReviewRow[], ReviewRow[]] = [[], []];
  const [allowed, exact, held] = [new Sums(), new Sums(), new Sums()];
  const largest: Amounts = new Map();
  const watch = new OutlierWatch(step.source, columns, quantities);
  const amounts = columns
    .filter((name) => isAmount(step.source, name, quantities))
    .map((name) => ({ name, path: parseArgumentPath(name), decimals: 0 }));
  let calls = 0;
  let overLimit = 0;
  let unsure = 0;

  for (const checked of checkedRows(work, step)) {
    const { row, status, args, isAdmitted, isCrowdedOut } = checked;
    counts.rows++;
    counts[status]++;
    if (checked.isUnsure) unsure++;
    for (const column of amounts) column.decimals ||= decimalsOf(column.name, valueAt(args, column.path));
    if (rows.length < most) rows.push(show(checked));
    if (status === "outside" && outside.length < most) outside.push(show(checked));
    if (status !== "due" && status !== "outside") continue;
    for (const [name, amount] of amountsIn(args, quantities))
      (status === "due" ? exact : held).add(step.tool, name, unitOf(args), amount);
    if ((status === "outside" && !isCrowdedOut) || isAdmitted) continue;
    calls++;
    if (isCrowdedOut) overLimit++;
    const rowView = { ...view, bindings: work.progress.bindingsOf(step.block, row - 1), sentArgs: args };
    for (const [name, most] of mostPerCall(rowView, quantities)) {
      allowed.add(step.tool, name, fixedUnit(rowView), most);
      largest.set(name, Exact.max(most, largest.get(name) ?? 0));
    }
    if (status === "due") watch.see(row, args);
  }

  const odd = watch.found();
  const wanted = new Map([...odd].slice(0, allRows ? Infinity : MOST_OUTLIERS));
  const outliers: ReviewRow[] = [];
  for (const [row, text] of wanted)
    outliers.push({ ...show({ row, status: "due", args: argsOf(work, step, row - 1) }), text });
  const isSplit = counts.outside > 0;
  const summary = [
    countSentence(counts, unsure),
    ...sumSentences(exact.list(), isSplit ? " within the plan" : ""),
    ...sumSentences(held.list(), " in the rows that are out of bounds"),
    ...(odd.size > 0 ? [`${count(odd.size, "row stands", "rows stand")} out from the others.`] : []),
  ];
  return {
    batch: {
      columns,
      amounts: Object.fromEntries(amounts.map(({ name, decimals }) => [name, decimals])),
      counts,
      overLimit,
      summary,
      rows,
      outside,
      outliers,
      outlierCount: odd.size,
    },
    calls,
    sums: allowed.list(),
    largest,
  };
}
