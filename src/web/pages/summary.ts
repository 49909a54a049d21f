import { count, figure, sumText, type Outcome, type Review } from "../../internal.js";
import { html, type Content, type Html } from "../html.js";
import { itemList } from "./layout.js";
import { factList } from "./values.js";

const MOST_REASONS = 3;

/** A sentence of the headline, with the figures of the worst case set large. */
function withFigures(sentence: string, { irreversible, undoable, sums }: Review["totals"]): Content {
  // Only the review's own words may stand out, and an author's or a tool's are in quotes.
  if (sentence.includes('"') || !/at most/i.test(sentence)) return sentence;
  const figures = new Set([
    count(irreversible, "call"),
    count(undoable, "change"),
    ...sums.filter(({ most }) => most !== undefined).map(sumText),
  ]);
  return sentence
    .split(/(?<= )(\d[\d,.]*(?: calls?| changes?| [A-Z]{3})?)(?= )|(CANNOT BE UNDONE|SEEN OUTSIDE)/)
    .map((part: string | undefined, index) => {
      if (part === undefined || index % 3 === 0) return part;
      if (index % 3 === 2) return html`<strong class="danger">${part}</strong>`;
      return figures.has(part) ? html`<strong class="figure">${part}</strong>` : part;
    });
}

function progressBar({ totals }: Review, { calls }: Outcome): Html {
  const made = calls.irreversible + calls.undoable;
  const left = totals.irreversible + totals.undoable;
  return html`<label class="hint"
    ><progress value="${made}" max="${made + left || 1}"></progress> ${count(made, "write")} made,
    ${figure(left)} more at most</label
  >`;
}

function reasonNote(reasons: readonly string[]): Content {
  if (reasons.length === 0) return undefined;
  const rest = reasons.slice(MOST_REASONS);
  const folded = html`<details>
    <summary>${count(rest.length, "more reason")}</summary>
    ${itemList(rest)}
  </details>`;
  return html`<div class="note">
    <strong>Why you are asked</strong> ${itemList(reasons.slice(0, MOST_REASONS))}
    ${rest.length > 0 && folded}
  </div>`;
}

/** Totals and the worst case, then whatever must not be missed. */
export function summary(review: Review, plan: Outcome | undefined): Html {
  const { type, status, totals, headline, warnings, reasons, progress } = review;
  const sentences =
    type === "plan" || type === "scope"
      ? headline.map((sentence) => withFigures(sentence, totals))
      : headline;
  return html`<div class="card summary stack">
      <div class="headline">${sentences.map((sentence) => html`<p>${sentence}</p>`)}</div>
      ${status === "running" && progressBar(review, plan!)} ${factList(progress, "pairs conditions")}
    </div>
    ${warnings.map(({ level, text }) => html`<p class="note ${level}">${text}</p>`)} ${reasonNote(reasons)}`;
}
