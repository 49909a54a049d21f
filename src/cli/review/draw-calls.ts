import type { OutlineCall, OutlineStep, Reversibility } from "../../internal.js";
import { columnWidth, padding, type Span } from "../layout.js";
import { drawBatch } from "./draw-batch.js";
import { drawChanges, drawDetails } from "./draw-values.js";
import type { Page } from "./page.js";

const DETAILS = 6;

/** The symbol repeats the colour, for a terminal or a reader without one. */
function symbolOf({ colors }: Page, reversibility: Reversibility | undefined): Span {
  if (reversibility === "irreversible") return ["! ", colors.red];
  return reversibility === "undoable" ? ["~ ", colors.yellow] : ["- ", colors.dim];
}

function drawStep(page: Page, step: OutlineStep, idWidth: number, toolWidth: number): void {
  const { bold, dim } = page.colors;
  const classNote: Span[] = step.classWords ? ["  ", [step.classWords, dim]] : [];
  page.line(2, [
    symbolOf(page, step.reversibility),
    [step.title + padding(step.title, idWidth), bold],
    `  ${step.tool}${padding(step.tool, toolWidth)}  ${step.times}`,
    ...page.flags(step.flags),
    ...classNote,
  ]);
  drawDetails(page, DETAILS, step);
  if (step.batch) drawBatch(page, DETAILS, step.batch);
}

export function drawSteps(page: Page, steps: readonly OutlineStep[]): void {
  const ids = steps.map(({ title }) => title);
  const tools = steps.map(({ tool }) => tool);
  const [idWidth, toolWidth] = [columnWidth(ids), columnWidth(tools, 28)];
  for (const step of steps) drawStep(page, step, idWidth, toolWidth);
}

export function drawCall(page: Page, call: OutlineCall): void {
  page.line(2, [
    symbolOf(page, call.reversibility),
    [call.title, page.colors.bold],
    ...[call.tool, call.number].flatMap((words) => (words ? `  ${words}` : [])),
    ...page.flags(call.flags),
  ]);
  if (call.problem) page.line(4, [[`× ${call.problem}`, page.colors.yellow]]);
  drawChanges(page, 4, call.differences);
  drawDetails(page, DETAILS, call);
  if (call.effect) page.line(4, [`→ ${call.effect}`]);
}
