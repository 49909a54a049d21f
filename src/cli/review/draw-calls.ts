import {
  count,
  type Reversibility,
  type ReviewCall,
  type ReviewPreview,
  type ReviewSection,
  type ReviewStep,
} from "../../internal.js";
import { columnWidth, padding, type Span } from "../layout.js";
import { drawBatch } from "./draw-batch.js";
import { drawChanges, drawDetails, labelOf, quotedWords, toolWords } from "./draw-values.js";
import type { Page } from "./page.js";

const DETAILS = 6;
const FIRST_WRITES = 20;

/** The symbol repeats the colour, for a terminal or a reader without one. */
function symbolOf({ colors }: Page, reversibility: Reversibility | undefined): Span {
  if (reversibility === "irreversible") return ["! ", colors.red];
  return reversibility === "undoable" ? ["~ ", colors.yellow] : ["- ", colors.dim];
}

function drawStep(page: Page, step: ReviewStep, idWidth: number, toolWidth: number): void {
  const { bold, dim } = page.colors;
  const classWords = step.reversibility === "undoable" ? "can be undone" : "read-only";
  const isIrreversible = step.reversibility === "irreversible";
  const classNote: Span[] = isIrreversible ? [] : ["  ", [classWords, dim]];
  page.line(2, [
    symbolOf(page, step.reversibility),
    [step.id + padding(step.id, idWidth), bold],
    `  ${step.tool}${padding(step.tool, toolWidth)}  ${step.times}`,
    ...page.flags(step.flags),
    ...classNote,
  ]);
  drawDetails(page, DETAILS, step.arguments, [
    ...(isIrreversible ? toolWords(step.tool, step.description) : []),
    ...step.conditions,
    ...quotedWords("author", step.why),
  ]);
  if (step.batch) drawBatch(page, DETAILS, step.batch);
}

export function drawSection(page: Page, { steps, folded }: ReviewSection): void {
  const shown = steps.filter((step) => page.allRows || !step.folded);
  const ids = shown.map(({ id }) => id);
  const tools = shown.map(({ tool }) => tool);
  const [idWidth, toolWidth] = [columnWidth(ids), columnWidth(tools, 28)];
  for (const step of shown) drawStep(page, step, idWidth, toolWidth);
  if (folded && !page.allRows) page.aside(4, folded);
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
    ...quotedWords("agent", call.note),
  ]);
  if (call.effect) page.line(4, [`→ ${call.effect}`]);
}

export function drawPreview(page: Page, { summary, outside, writes, total }: ReviewPreview): void {
  const most = page.allRows ? Infinity : FIRST_WRITES;
  page.heading("With today's data");
  for (const sentence of summary) page.line(2, [sentence]);
  const shown = writes.slice(0, most);
  for (const write of shown) drawCall(page, write);
  if (total > shown.length)
    page.aside(4, `and ${count(total - shown.length, "more write")}, which \`--all\` lists`);
  if (outside.length > 0) page.heading("Out of bounds");
  for (const call of outside.slice(0, most)) drawCall(page, call);
}
