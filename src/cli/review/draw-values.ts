import {
  count,
  truncate,
  type Json,
  type ReviewArgument,
  type ReviewChange,
  type ReviewFact,
} from "../../internal.js";
import { columnWidth, type Span } from "../layout.js";
import type { Page } from "./page.js";

const LONGEST_DESCRIPTION = 120;
/** Limits only the notes on where values came from. The values, and every alarm, are always shown. */
const MOST_NOTES = 3;

/** An author may choose an argument's name, so anything but a plain one is quoted. */
export const labelOf = (name: string): string => (/^[\w/.$@()-]+$/.test(name) ? name : JSON.stringify(name));

/** The lines of a value that reads better on several: a script, a letter, a large object. */
function linesOf(value: Json | undefined, room: number): string[] | undefined {
  if (typeof value === "string") return value.includes("\n") ? value.split("\n") : undefined;
  const isNested =
    typeof value === "object" &&
    value !== null &&
    (!Array.isArray(value) || value.some((each) => typeof each === "object"));
  return isNested && JSON.stringify(value).length > room
    ? JSON.stringify(value, undefined, 2).split("\n")
    : undefined;
}

function drawArgument(page: Page, indent: number, width: number, argument: ReviewArgument): void {
  const { name, value, text, flags, marks } = argument;
  const { cyan, red } = page.colors;
  const column = indent + width + 2;
  const lines = linesOf(value, page.width - column);
  const inline: Span[] = value === undefined || lines ? [] : [[JSON.stringify(value), cyan]];
  const shown = lines ? [count(lines.length, "line")] : inline;
  const words = text && shown.length > 0 ? ` (${text})` : text;
  page.labelled(indent, labelOf(name), width, [...shown, words, ...page.flags(flags)]);
  page.numbered(indent + 2, lines ?? []);
  for (const mark of marks) if (mark.alarm) page.line(indent + 2, [[`! ${mark.text}`, red]]);
  const notes = marks.filter(({ source, alarm }) => !alarm && source !== "request").map((mark) => mark.text);
  const more =
    notes.length > MOST_NOTES ? [`and ${count(notes.length - MOST_NOTES, "more value")} like these`] : [];
  for (const note of [...notes.slice(0, MOST_NOTES), ...more]) page.aside(indent + 2, `· ${note}`);
}

/** A call's arguments in full, and below them what else there is to say about it. */
export function drawDetails(
  page: Page,
  indent: number,
  args: readonly ReviewArgument[],
  facts: readonly ReviewFact[],
): void {
  const width = columnWidth([
    ...args.map(({ name }) => labelOf(name)),
    ...facts.map(({ label }) => `· ${label}`),
  ]);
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
  changes: readonly ReviewChange[],
  [was, is]: [string, string],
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

/** The start of a tool's own description, since its name may say little. */
export function toolWords(tool: string, description = ""): ReviewFact[] {
  const [sentence = ""] = description.trim().split(/(?<=\.)\s|\n/, 1);
  const text = truncate(sentence, LONGEST_DESCRIPTION);
  return text === "" || text === tool ? [] : [{ label: "tool", text }];
}

/** Words that a model or an agent wrote, quoted and named as theirs. */
export function quotedWords(whose: string, words: string | undefined): ReviewFact[] {
  return words === undefined ? [] : [{ label: `${whose} says`, text: JSON.stringify(words) }];
}
