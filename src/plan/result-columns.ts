import { visibleText } from "../util/visible-text.js";

// What `results` adds to the rows of a data file, and how a data file's reader takes it off again.

const NAMES = ["row", "line", "status", "result", "error"] as const;
const PREFIXED = NAMES.map((name) => `asplanned_${name}`);

const keyOf = (title: string): string => title.trim().toLowerCase();

/** The titles of the added columns, in the order of `NAMES`. They get a prefix if the rows have such a column themselves. */
export function resultTitles(own: readonly string[]): readonly string[] {
  const isTaken = own.some((title) => NAMES.some((name) => name === keyOf(title)));
  return isTaken ? PREFIXED : NAMES;
}

/** The added columns among these titles: all of them, or none if it is no file of results. `known` are the schema's. */
export function resultTitlesIn(titles: readonly string[], known: readonly string[]): readonly string[] {
  const found = [PREFIXED, resultTitles(known)].map((set) =>
    set.flatMap((name) => titles.find((title) => keyOf(title) === name) ?? []),
  );
  return found.find(({ length }) => length === NAMES.length) ?? [];
}

const FORMULA = /^\s*[-+=@＋－＝＠]|^[\s']/;
/** A spreadsheet would make a number or a date of it, and lose zeros or digits. A short whole number comes back as it was. */
const CONVERTED = /^(?![1-9]\d{0,10}$)(?=.*\d)[\d\s.,:/%()$€£+-]*(?:e[+-]?\d+)?$|^(?:true|false)$/i;
/** The same for a date with a month's name, and a time of day. */
const NAMED_DATE =
  /^(?=.*\d)[\d\s.,:/-]*(?:(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}[\d\s.,:/-]*(?:[ap]m)?|\s[ap]m?)$/i;

/** Text as a cell that a spreadsheet leaves as text. One with hidden characters becomes a JSON string after the mark. */
export function guardedCell(text: string): string {
  const unbroken = text.replaceAll("\n", "");
  if (visibleText(unbroken) !== unbroken || /^"[^]*\n/.test(text))
    return `'${visibleText(JSON.stringify(text))}`;
  return [FORMULA, CONVERTED, NAMED_DATE].some((form) => form.test(text)) ? `'${text}` : text;
}

/** A reference or an account number, which no apostrophe is a part of, as it is of `'90s` or `'t Hart`. */
const CODE = /^(?=.*\d)[\dA-Z][\dA-Z ./-]*$/;

/** The added columns may have been deleted, so a mark that can be nothing else comes off in any file. */
export function unguardedCell(cell: string, isInResults: boolean): string {
  if (!cell.startsWith("'")) return cell;
  const rest = cell.slice(1);
  const isJson = /^"(?:[^"\\\p{Cc}]|\\["\\bfnrt]|\\u[\da-f]{4})*"$/u.test(rest);
  const text = isJson ? (JSON.parse(rest) as string) : rest;
  return isInResults || CODE.test(rest) || guardedCell(text) === cell ? text : cell;
}
