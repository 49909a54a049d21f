import {
  count,
  linesOf,
  type OutlineArgument,
  type OutlineChanges,
  type OutlineEntry,
  type ReviewFact,
} from "../../internal.js";
import { columnWidth, type Span } from "../layout.js";
import type { Page } from "./page.js";

function drawArgument(page: Page, indent: number, width: number, argument: OutlineArgument): void {
  const { label, value, inline, text, flags, alarms, notes } = argument;
  const { cyan, red } = page.colors;
  const column = indent + width + 2;
  const lines = linesOf(value, page.width - column);
  const shown: Span[] = lines ? [count(lines.length, "line")] : inline === undefined ? [] : [[inline, cyan]];
  const words = text && shown.length > 0 ? ` ${text}` : text;
  page.labelled(indent, label, width, [...shown, words, ...page.flags(flags)]);
  page.numbered(indent + 2, lines ?? []);
  for (const alarm of alarms) page.line(indent + 2, [[`! ${alarm}`, red]]);
  for (const note of notes) page.aside(indent + 2, `· ${note}`);
}

/** A call's arguments in full, and below them what else there is to say about it. */
export function drawDetails(page: Page, indent: number, { arguments: args, facts }: OutlineEntry): void {
  const width = columnWidth([...args.map(({ label }) => label), ...facts.map(({ label }) => `· ${label}`)]);
  for (const argument of args) drawArgument(page, indent, width, argument);
  // No argument's label starts like this, so an argument cannot be mistaken for a fact.
  for (const { label, text } of facts) page.labelled(indent, [`· ${label}`, page.colors.dim], width, [text]);
}

export function drawFacts(page: Page, indent: number, facts: readonly ReviewFact[]): void {
  const width = columnWidth(facts.map(({ label }) => label));
  for (const { label, text } of facts) page.labelled(indent, [label, page.colors.dim], width, [text]);
}

export function drawChanges(
  page: Page,
  indent: number,
  { items: changes, sides: [was, is] }: OutlineChanges,
): void {
  const { bold, dim, yellow } = page.colors;
  const subjects = changes.map(({ subject }) => subject);
  const width = columnWidth(subjects, 36);
  for (const { subject, before, after } of changes) {
    const old: Span[] = [[`${was} `, dim], before];
    const fresh: Span[] = [
      [`${is} `, dim],
      [after, (text) => bold(yellow(text))],
    ];
    const fits = indent + width + `  ${was} ${before}   ${is} ${after}`.length <= page.width;
    page.labelled(indent, subject, width, fits ? [...old, "   ", ...fresh] : old);
    if (!fits) page.labelled(indent, "", width, fresh);
  }
}
