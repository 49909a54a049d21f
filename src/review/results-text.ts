import { Exact } from "../plan/expression-engine.js";
import { propertiesOf, schemasAt } from "../plan/json-schema.js";
import { guardedCell, resultTitles } from "../plan/result-columns.js";
import { decimalMarkIn } from "../plan/typed-text.js";
import type { DecimalMark } from "../plan/written-number.js";
import { InputError } from "../util/errors.js";
import { isObject, own, textOf, type Json, type JsonObject } from "../util/json.js";
import { visibleText } from "../util/visible-text.js";
import type { RowResult } from "./results.js";

// A batch's results as a file that a data file's reader takes back.

export const RESULT_FORMATS = ["csv", "jsonl"] as const;
export type ResultFormat = (typeof RESULT_FORMATS)[number];

const fieldsOf = ({ item }: RowResult): JsonObject => (isObject(item) ? item : { item });

/** 1.234 could be read as a thousand and more, so it gets a fourth decimal. */
function numberCell(value: number, mark: DecimalMark = "."): string {
  return new Exact(value)
    .toFixed()
    .replace(/\.\d{3}$/, "$&0")
    .replace(".", mark);
}

function cellOf(value: Json | undefined, mark?: DecimalMark): string {
  if (value === undefined || value === null) return "";
  if (typeof value === "boolean") return String(value);
  return typeof value === "number" ? numberCell(value, mark) : guardedCell(textOf(value));
}

function csvLine(cells: readonly string[]): string {
  return cells
    .map((cell) => (/[",;|\n]|^\s|\s$/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell))
    .join(",");
}

/** One line for each row. `all` gives the columns, and `schema` is the list's, if it is a parameter. */
export function resultsText(
  rows: readonly RowResult[],
  all: readonly RowResult[],
  format: ResultFormat,
  schema: JsonObject = {},
): string {
  const found = new Set<string>();
  for (const row of all) for (const name of Object.keys(fieldsOf(row))) found.add(name);
  const columns = [...found];
  const elementSchemas = schemasAt(schema, [0]);
  const titles = resultTitles([...columns, ...propertiesOf(elementSchemas)]);
  const taken = columns.find((name) => titles.includes(name.trim().toLowerCase()));
  if (taken) throw new InputError(`The rows have a column ${taken}, which is also one that results add.`);
  const inOrder = <T>(added: readonly T[], given: readonly T[]): T[] => added.toSpliced(2, 0, ...given);

  if (format === "jsonl") {
    const lines = rows.map((each) => {
      const { row, line = null, status, result = null, error = null } = each;
      const added = [row, line, status, result, error].map((value, at): [string, Json] => [
        titles[at]!,
        value,
      ]);
      return visibleText(JSON.stringify(Object.fromEntries(inOrder(added, Object.entries(fieldsOf(each))))));
    });
    return lines.map((line) => `${line}\n`).join("");
  }

  const marks = columns.map((name) =>
    decimalMarkIn([...schemasAt(schema, [0, name]), schema, ...elementSchemas]),
  );
  const lines = rows.map((each) => {
    const { row, line, status, result, error } = each;
    // On one line, so that a filter such as grep keeps a row whole.
    const told = [result, error].map((value) =>
      typeof value === "string" || typeof value === "object" ? value && visibleText(textOf(value)) : value,
    );
    const added = [row, line, status, ...told].map((value) => cellOf(value));
    const fields = fieldsOf(each);
    return inOrder(
      added,
      columns.map((name, at) => cellOf(own(fields, name), marks[at])),
    );
  });
  return [inOrder(titles, columns.map(guardedCell)), ...lines].map((cells) => `${csvLine(cells)}\n`).join("");
}
