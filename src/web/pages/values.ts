import {
  valueText,
  type Json,
  type ReviewArgument,
  type ReviewChange,
  type ReviewFlag,
} from "../../internal.js";
import { html, type Content, type Html } from "../html.js";
import { plainTable, tableRow } from "./table.js";

const LONGEST_INLINE = 80;

const CAUTIONS: ReadonlySet<ReviewFlag> = new Set([
  "CHOSEN AT RUN TIME",
  "FREE TEXT",
  "OUT OF BOUNDS",
] as const);

export function flags(all: readonly ReviewFlag[]): Content {
  return all.map(
    (flag) => html` <span class="flag ${CAUTIONS.has(flag) ? "caution" : "danger"}">${flag}</span>`,
  );
}

/** A whole value, never cut. Its frame and quotes keep it from being mistaken for the page's own text. */
export function value(given: Json, decimals?: number): Html {
  if (typeof given === "string" && given.includes("\n"))
    return html`<code class="value tall">${given}</code>`;
  const text = valueText(given, decimals);
  return typeof given === "object" && text.length > LONGEST_INLINE
    ? html`<code class="value tall">${JSON.stringify(given, undefined, 2)}</code>`
    : html`<code class="value">${text}</code>`;
}

/** Text as it will be sent, with its blanks marked. */
function withBlanks(template: string): Html {
  const parts = template
    .split(/(‹[^›]*›)/)
    .map((part, index) => (index % 2 === 1 ? html`<var>${part}</var>` : part));
  return html`<code class="value tall">${parts}</code>`;
}

export function argument({
  value: given,
  decimals,
  template,
  text,
  flags: own,
  marks,
}: ReviewArgument): Html {
  const sources = marks.map(
    ({ alarm, text }) => html`<span class="source hint ${alarm && "alarm"}">${text}</span>`,
  );
  const shown = given === undefined ? template !== undefined && withBlanks(template) : value(given, decimals);
  return html`${shown} <span class="${shown && "soft"}">${text}</span>${flags(own)}${sources}`;
}

export function argumentList(all: readonly ReviewArgument[]): Content {
  return factList(all.map((each) => ({ label: html`<code>${each.name}</code>`, text: argument(each) })));
}

export function factList(facts: readonly { label: Content; text: Content }[], look = "pairs"): Content {
  const rows = facts.map(
    ({ label, text }) =>
      html`<dt>${label}</dt>
        <dd>${text}</dd>`,
  );
  return facts.length > 0 && html`<dl class="${look}">${rows}</dl>`;
}

export const oldValue = (text: string): Html => html`<span class="before">${text}</span>`;
export const newValue = (text: string): Html => html`<span class="after">${text}</span>`;

export function changeTable(changes: readonly ReviewChange[], sides: readonly [string, string]): Content {
  const rows = changes.map(({ subject, before, after }) =>
    tableRow(html`<code>${subject}</code>`, oldValue(before), newValue(after)),
  );
  return changes.length > 0 && plainTable("changes", ["What", ...sides], rows);
}

/** Words that a model may have written, marked as such. */
export function quotation(who: string, text: string | undefined): Content {
  return (
    text !== undefined && html`<p class="quote small"><span class="soft">${who}</span> <q>${text}</q></p>`
  );
}
