import { visibleText } from "../internal.js";
import { colors } from "./output.js";

/** A piece of a line, in one colour. Whatever lays it out escapes its text. */
export type Span = string | [text: string, paint: (text: string) => string];

const WIDE =
  /[\p{sc=Han}\p{sc=Hangul}\p{sc=Hiragana}\p{sc=Katakana}\p{Emoji_Presentation}\u3000-\u303f\uff01-\uff60]/u;

export function widthOf(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length;
  let width = 0;
  for (const character of text) width += WIDE.test(character) ? 2 : 1;
  return width;
}

const spanWidth = (span: Span): number => widthOf(visibleText(typeof span === "string" ? span : span[0]));

/** The width of a column of labels. One long label does not push the others out. */
export function columnWidth(labels: readonly Span[], most = 20): number {
  return labels.reduce((widest, label) => Math.max(widest, Math.min(spanWidth(label), most)), 0);
}

/** The spaces that fill a column after `span`. */
export const padding = (span: Span, width: number): string =>
  " ".repeat(Math.max(width - spanWidth(span), 0));

const drawn = (span: Span): string =>
  typeof span === "string" ? visibleText(span) : span[1](visibleText(span[0]));

/** Each row as a line, with its cells escaped and in columns. */
export function aligned(rows: readonly (readonly Span[])[], most = Infinity): string[] {
  const cellsAt = (column: number): Span[] => rows.map((row) => row[column]!);
  const widths = (rows[0] ?? []).map((_, column) => columnWidth(cellsAt(column), most));
  return rows.map((row) =>
    row.map((cell, column) => drawn(cell) + padding(cell, widths[column]!)).join("  "),
  );
}

export function table(rows: readonly (readonly Span[])[], header?: readonly string[]): string {
  const all = header ? [header.map((title): Span => [title, colors.dim]), ...rows] : rows;
  const trimmed = aligned(all).map((line) => line.trimEnd());
  return trimmed.join("\n");
}

/** Joins the parts that there are, one a line. */
export function lines(...parts: (string | false | undefined)[]): string {
  return parts.filter((part) => typeof part === "string").join("\n");
}
