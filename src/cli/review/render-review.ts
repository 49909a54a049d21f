import type { Review } from "../../internal.js";
import { drawCall, drawPreview, drawSection } from "./draw-calls.js";
import { drawChanges, drawFacts } from "./draw-values.js";
import { Page } from "./page.js";

export interface RenderOptions {
  color?: boolean | undefined;
  /** The terminal's columns. Default 100. */
  width?: number | undefined;
  /** Unfolds the reads, and lists every row that the review holds. */
  allRows?: boolean | undefined;
}

/** A long goal must not push the totals off the screen. It is prose, and decides nothing. */
const LONGEST_GOAL = 240;

/** A review as text for a terminal, without a final line break. */
export function renderReview(
  review: Review,
  { color = false, width = 100, allRows = false }: RenderOptions = {},
): string {
  const page = new Page(color, width);
  const { bold, red, yellow } = page.colors;
  const {
    title,
    revision,
    goal,
    headline,
    warnings,
    reasons,
    changes,
    calls,
    sections,
    progress,
    preview,
    facts,
    digest,
  } = review;
  const shownGoal =
    goal.length > LONGEST_GOAL && !allRows
      ? `${JSON.stringify(goal.slice(0, LONGEST_GOAL))}…`
      : JSON.stringify(goal);
  page.line(0, [[`${title}${revision > 1 ? `, revision ${revision}` : ""}: `, bold], shownGoal]);
  for (const sentence of headline) page.line(0, [[sentence, bold]]);

  page.gap();
  for (const { level, text } of warnings)
    page.line(0, [level === "danger" ? [`!! ${text}`, red] : [`!  ${text}`, yellow]], 3);
  if (reasons.length > 0) page.heading("Why you are asked");
  for (const reason of reasons) page.line(2, [`- ${reason}`]);
  if (changes.length > 0) page.heading("Changed from the last revision");
  drawChanges(page, 2, changes, ["was", "now"]);

  page.gap();
  for (const call of calls) drawCall(page, call);
  for (const section of sections) drawSection(page, section, allRows);
  page.gap();
  drawFacts(page, 0, progress);
  if (preview) drawPreview(page, preview, allRows);
  page.gap();
  drawFacts(page, 0, [...facts, ...(digest === undefined ? [] : [{ label: "Digest", text: digest }])]);
  return page.toString();
}
