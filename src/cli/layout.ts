import { stripVTControlCharacters } from "node:util";
import { colors } from "./output.js";

const widthOf = (cell: string): number => stripVTControlCharacters(cell).length;

/** Aligns rows in columns, under a header if there is one. Cells must already be safe for a terminal. */
export function table(rows: readonly (readonly string[])[], header?: readonly string[]): string {
  const all = header ? [header.map((title) => colors.dim(title)), ...rows] : rows;
  const widths: number[] = [];
  for (const row of all)
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, widthOf(cell));
  const pad = (cell: string, column: number): string => cell + " ".repeat(widths[column]! - widthOf(cell));
  return all.map((row) => row.map(pad).join("  ").trimEnd()).join("\n");
}

/** Joins the parts that there are, one a line. */
export function lines(...parts: (string | false | undefined)[]): string {
  return parts.filter((part) => typeof part === "string").join("\n");
}
