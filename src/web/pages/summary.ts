import { count, figure, type Outcome, type Review } from "../../internal.js";
import { html, type Content, type Html } from "../html.js";
import { itemList, tiles, type Tile } from "./layout.js";
import { factList } from "./values.js";

const MOST_SUMS = 3;
const MOST_REASONS = 3;

const upTo = (amount: string): Html => html`<small class="hint">up to</small> ${amount}`;

function totalTiles({ irreversible, seenOutside, undoable, sums }: Review["totals"]): Content {
  const calls = (number: number, what: string, tone?: Tile["tone"]): Tile[] =>
    number > 0
      ? [{ value: upTo(figure(number)), label: `${number === 1 ? "call" : "calls"} ${what}`, tone }]
      : [];
  const amounts = sums.map(({ tool, argument, unit, most }): Tile => ({
    value: most === undefined ? "No limit" : upTo(`${figure(most)}${unit === undefined ? "" : ` ${unit}`}`),
    label: html`<code>${argument}</code> of <code>${tool}</code>`,
    tone: most === undefined ? "danger" : undefined,
  }));
  const all = [
    ...calls(irreversible, "that cannot be undone", "danger"),
    ...calls(seenOutside, "seen outside", "danger"),
    // Showing only some of the sums would mislead, so with too many there are no tiles. The headline lists them all.
    ...(amounts.length <= MOST_SUMS ? amounts : []),
    ...calls(undoable, "that can be undone"),
  ];
  return all.length > 0 && tiles(all);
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
  return html`<div class="card summary stack">
      ${(type === "plan" || type === "scope") && totalTiles(totals)}
      <div class="headline">${headline.map((sentence) => html`<p>${sentence}</p>`)}</div>
      ${status === "running" && progressBar(review, plan!)} ${factList(progress, "pairs conditions")}
    </div>
    ${warnings.map(({ level, text }) => html`<p class="note ${level}">${text}</p>`)} ${reasonNote(reasons)}`;
}
