import { own } from "../../util/json.js";
import { count } from "../../util/words.js";
import { valueText } from "../money.js";
import type { ReviewBatch, ReviewRow } from "../review.js";
import { labelOf } from "./outline-values.js";
import type { OutlineBatch, OutlineRow } from "./outline.js";

/** A batch this short is shown whole. Of a longer one, only a sample is shown. */
const SHORT = 20;
const SAMPLE = 5;

const REMARKS = { due: undefined, outside: "outside", sent: "sent", skipped: "left out" };

const cellOf = ({ values }: ReviewRow, column: string, { amounts }: ReviewBatch): string =>
  Object.hasOwn(values, column) ? valueText(values[column]!, own(amounts, column)) : "-";

function rowOf(row: ReviewRow, batch: ReviewBatch): OutlineRow {
  return {
    cells: [String(row.row), ...batch.columns.map((column) => cellOf(row, column, batch))],
    isOutside: row.status === "outside",
    remark: row.text ?? REMARKS[row.status],
  };
}

export function outlineBatch(batch: ReviewBatch, isWhole: boolean): OutlineBatch {
  const { columns, counts, summary, rows, outside, outliers } = batch;
  if (counts.rows === 0) return { summary };
  const isShort = counts.rows <= SHORT;
  const isPlain = outliers.length === 0 && rows.every(({ status, text }) => status === "due" && !text);
  if (isShort && isPlain && columns.length === 1) {
    const values = rows.map((row) => cellOf(row, columns[0]!, batch)).join(", ");
    return { summary, list: { label: labelOf(columns[0]!), values } };
  }
  const sample = rows.filter(({ status }) => status === "due").slice(0, SAMPLE);
  const picked = isWhole || isShort ? [...outside, ...rows] : [...sample, ...outside.slice(0, SHORT)];
  const byNumber = new Map([...picked, ...outliers].map((row) => [row.row, row]));
  const shown = [...byNumber.values()].sort((one, other) => one.row - other.row);
  const hidden = counts.rows - shown.length;
  return {
    summary,
    table: { head: ["row", ...columns.map(labelOf)], rows: shown.map((row) => rowOf(row, batch)) },
    omitted: hidden > 0 ? `and ${count(hidden, "more row")}` : undefined,
  };
}
