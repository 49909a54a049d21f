import { figure, shortened, visibleText, type ReviewStep } from "../../internal.js";
import { html, type Content, type Html } from "../html.js";
import { MOST_CARDS } from "./steps.js";

const [WIDTH, HEIGHT, GAP_X, GAP_Y, MARGIN] = [172, 52, 40, 18, 8];
const LONGEST_NAME = 19;

const SYMBOLS = { reversible: "", undoable: "↺ ", irreversible: "! " };

interface Box {
  step: ReviewStep;
  column: number;
  x: number;
  y: number;
  /** The boxes that an arrow comes from. */
  sources: Box[];
  ancestors: Set<Box>;
}

/** Puts each step one column after the last that it waits for. An arrow that others imply is left out. */
function arrange(steps: readonly ReviewStep[]): Box[] {
  const boxes = new Map<string, Box>();
  const heights: number[] = [];
  for (const step of steps) {
    const earlier = step.follows.flatMap((id) => boxes.get(id) ?? []);
    const implied = new Set(earlier.flatMap(({ ancestors }) => [...ancestors]));
    const column = Math.max(-1, ...earlier.map((box) => box.column)) + 1;
    const row = heights[column] ?? 0;
    heights[column] = row + 1;
    boxes.set(step.id, {
      step,
      column,
      x: MARGIN + column * (WIDTH + GAP_X),
      y: MARGIN + row * (HEIGHT + GAP_Y),
      sources: earlier.filter((box) => !implied.has(box)),
      ancestors: new Set([...implied, ...earlier]),
    });
  }
  return [...boxes.values()];
}

function arrow(from: Box, to: Box): Html {
  const [x1, y1, x2, y2] = [from.x + WIDTH, from.y + HEIGHT / 2, to.x - 2, to.y + HEIGHT / 2];
  const bend = x2 - GAP_X / 2;
  return html`<path
    d="M${x1} ${y1} H${x2 - GAP_X + 6} C${bend} ${y1} ${bend} ${y2} ${x2 - 6} ${y2} H${x2} m-5 -4 l5 4 l-5 4"
  />`;
}

function drawing({ step: { id, tool, reversibility, calls, done }, x, y }: Box): Html {
  const times = [
    done > 0 && `✓${done > 1 || calls > 0 ? figure(done) : ""}`,
    calls > (done > 0 ? 0 : 1) && `×${figure(calls)}`,
  ]
    .filter(Boolean)
    .join(" ");
  const frame = (offset: number): Html =>
    html`<rect x="${x + offset}" y="${y + offset}" width="${WIDTH}" height="${HEIGHT}" rx="8" />`;
  return html`<g class="${reversibility}">
    ${calls + done > 1 && frame(4)} ${frame(0)}
    <text class="name" x="${x + 12}" y="${y + 22}"
      >${SYMBOLS[reversibility]}${shortened(visibleText(id), Math.max(LONGEST_NAME - 3 - times.length, 3))}</text
    >
    <text x="${x + WIDTH - 12}" y="${y + 22}" text-anchor="end">${times}</text>
    <text class="tool" x="${x + 12}" y="${y + 40}">${shortened(visibleText(tool), LONGEST_NAME)}</text>
  </g>`;
}

/** The order of the steps at a glance. The cards under it say everything in full. */
export function picture(steps: readonly ReviewStep[]): Content {
  if (steps.length < 2 || steps.length > MOST_CARDS) return undefined;
  const boxes = arrange(steps);
  const width = Math.max(...boxes.map(({ x }) => x)) + WIDTH + MARGIN;
  const height = Math.max(...boxes.map(({ y }) => y)) + HEIGHT + MARGIN;
  const order = boxes.map(({ step, sources }) =>
    [step.id, ...sources.map((source) => source.step.id)].join(" after "),
  );
  return html`<div class="picture scroll" tabindex="0" role="group" aria-label="Order of the steps">
    <svg width="${width}" height="${height}" role="img" aria-label="${order.join("; ")}">
      ${boxes.map((box) => box.sources.map((source) => arrow(source, box)))} ${boxes.map(drawing)}
    </svg>
  </div>`;
}
