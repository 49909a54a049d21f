import type { Review } from "../../internal.js";
import { drawCall, drawPreview, drawSection } from "./draw-calls.js";
import { drawChanges, drawFacts } from "./draw-values.js";
import { Page, type PageOptions } from "./page.js";

/** A long goal must not push the totals off the screen. It is prose, and decides nothing. */
const LONGEST_GOAL = 240;

/** A review as text for a terminal, without a final line break. */
export function renderReview(review: Review, options: PageOptions = {}): string {
  const page = new Page(options);
  const { bold, red, yellow } = page.colors;
  const { title, revision, goal, reasons, changes, preview, facts, digest } = review;
  const shownGoal =
    goal.length > LONGEST_GOAL && !page.allRows
      ? `${JSON.stringify(goal.slice(0, LONGEST_GOAL))}…`
      : JSON.stringify(goal);
  page.line(0, [[`${title}${revision > 1 ? `, revision ${revision}` : ""}: `, bold], shownGoal]);
  for (const sentence of review.headline) page.line(0, [[sentence, bold]]);

  page.gap();
  for (const { level, text } of review.warnings)
    page.line(0, [level === "danger" ? [`!! ${text}`, red] : [`!  ${text}`, yellow]], 3);
  if (reasons.length > 0) page.heading("Why you are asked");
  for (const reason of reasons) page.line(2, [`- ${reason}`]);
  if (changes.length > 0) page.heading("Changed from the last revision");
  drawChanges(page, 2, changes, ["was", "now"]);

  page.gap();
  for (const call of review.calls) drawCall(page, call);
  for (const section of review.sections) {
    // A plan's main steps need no heading, except where they are what is left after skipping.
    if (section.key === "steps" && review.type !== "skip") page.gap();
    else page.heading(section.title);
    drawSection(page, section);
  }
  page.gap();
  drawFacts(page, 0, review.progress);
  if (preview) drawPreview(page, preview);
  page.gap();
  drawFacts(page, 0, [...facts, ...(digest === undefined ? [] : [{ label: "Digest", text: digest }])]);
  return page.toString();
}
