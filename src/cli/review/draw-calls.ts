import {
  count,
  type Reversibility,
  type ReviewCall,
  type ReviewPreview,
  type ReviewSection,
  type ReviewStep,
} from "../../internal.js";
import { drawBatch } from "./draw-batch.js";
import { drawChanges, drawDetails, labelOf, theirWords, toolWords } from "./draw-values.js";
import { columnWidth, padded, type Page, type Span } from "./page.js";

const DETAILS = 6;
const FIRST_WRITES = 20;

/** The symbol repeats the colour, for a terminal or a reader without one. */
function symbolOf({ colors }: Page, reversibility: Reversibility | undefined): Span {
  if (reversibility === "irreversible") return ["! ", colors.red];
  return reversibility === "undoable" ? ["~ ", colors.yellow] : ["- ", colors.dim];
}

function drawStep(page: Page, step: ReviewStep, [idWidth, toolWidth]: number[], allRows: boolean): void {
  const { bold, dim } = page.colors;
  const standing: Span[] =
    step.reversibility === "irreversible"
      ? []
      : ["  ", [step.reversibility === "undoable" ? "can be undone" : "read-only", dim]];
  page.line(2, [
    symbolOf(page, step.reversibility),
    [padded(step.id, idWidth!), bold],
    `  ${padded(step.tool, toolWidth!)}  ${step.times}`,
    ...page.flags(step.flags),
    ...standing,
  ]);
  drawDetails(page, DETAILS, step.arguments, [
    ...(step.reversibility === "irreversible" ? toolWords(step.tool, step.description) : []),
    ...step.conditions,
    ...theirWords("author", step.why),
  ]);
  if (step.batch) drawBatch(page, DETAILS, step.batch, allRows);
}

export function drawSection(
  page: Page,
  { key, title, steps, folded }: ReviewSection,
  allRows: boolean,
): void {
  if (key === "steps" && title === "Steps") page.gap();
  else page.heading(title);
  const shown = steps.filter((step) => allRows || !step.folded);
  const widths = [
    columnWidth(shown.map(({ id }) => id)),
    columnWidth(
      shown.map(({ tool }) => tool),
      28,
    ),
  ];
  for (const step of shown) drawStep(page, step, widths, allRows);
  if (folded && !allRows) page.line(4, [[folded, page.colors.dim]]);
}

export function drawCall(page: Page, call: ReviewCall): void {
  const number = call.call === undefined ? "" : `  call ${call.call}`;
  page.line(2, [
    symbolOf(page, call.reversibility),
    [call.title, page.colors.bold],
    `${call.tool && `  ${labelOf(call.tool)}`}${number}`,
    ...page.flags(call.flags),
  ]);
  if (call.problem) page.line(4, [[`× ${call.problem}`, page.colors.yellow]]);
  drawChanges(page, 4, call.differences, ["approved", "proposed"]);
  drawDetails(page, DETAILS, call.arguments, [
    ...(call.kind && call.step === undefined ? toolWords(call.tool, call.description) : []),
    ...theirWords("agent", call.note),
  ]);
  if (call.effect) page.line(4, [`→ ${call.effect}`]);
}

export function drawPreview(
  page: Page,
  { summary, outside, writes, total }: ReviewPreview,
  allRows: boolean,
): void {
  const most = allRows ? Infinity : FIRST_WRITES;
  page.heading("Dry run");
  for (const sentence of summary) page.line(2, [sentence]);
  const shown = writes.slice(0, most);
  for (const write of shown) drawCall(page, write);
  if (total > shown.length)
    page.line(4, [
      [`and ${count(total - shown.length, "more write")}, which \`--all\` lists`, page.colors.dim],
    ]);
  if (outside.length > 0) page.heading("It would halt at");
  for (const call of outside.slice(0, most)) drawCall(page, call);
}
