import { outlineOf, type OutlineBlock, type Review } from "../../internal.js";
import { drawCall, drawSteps } from "./draw-calls.js";
import { drawChanges, drawFacts } from "./draw-values.js";
import { Page, type PageOptions } from "./page.js";

interface RenderOptions extends PageOptions {
  /** Unfolds the reads, and lists every row that the review holds. */
  allRows?: boolean | undefined;
}

function drawBlock(page: Page, block: OutlineBlock): void {
  const { red, yellow } = page.colors;
  switch (block.kind) {
    case "warnings":
      for (const { level, text } of block.items)
        page.line(0, [level === "danger" ? [`!! ${text}`, red] : [`!  ${text}`, yellow]], 3);
      return;
    case "reasons":
    case "sentences":
      for (const text of block.items) page.line(2, [block.kind === "reasons" ? `- ${text}` : text]);
      return;
    case "changes":
      return drawChanges(page, 2, block);
    case "calls":
      for (const call of block.items) drawCall(page, call);
      if (block.omitted) page.aside(4, `${block.omitted}, which \`--all\` lists`);
      return;
    case "steps":
      drawSteps(page, block.items);
      if (block.folded) page.aside(4, block.folded);
      return;
    case "facts":
      return drawFacts(page, 0, block.items);
  }
}

/** A review as text for a terminal, without a final line break. */
export function renderReview(review: Review, options: RenderOptions = {}): string {
  const page = new Page(options);
  const { bold } = page.colors;
  const { title, goal, headline, parts } = outlineOf(review, options.allRows ?? false);
  page.line(0, [[`${title}: `, bold], goal]);
  for (const sentence of headline) page.line(0, [[sentence, bold]]);
  for (const { heading, isPlain, blocks } of parts) {
    if (isPlain) page.gap();
    else page.heading(heading);
    for (const block of blocks) drawBlock(page, block);
  }
  return page.toString();
}
