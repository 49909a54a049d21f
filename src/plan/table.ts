import { messageOf, type Problem } from "../util/errors.js";
import { excerpt, type Json, type JsonObject } from "../util/json.js";
import { LIMITS } from "../util/limits.js";
import { defaultAt, propertiesOf, schemasAt } from "./json-schema.js";
import { resultTitlesIn, unguardedCell } from "./result-columns.js";
import { unusableFile } from "./source-file.js";
import { columnKey, findLayout, forEachRow, type Layout, type Row } from "./table-layout.js";
import { decimalMarkIn, TextReader } from "./typed-text.js";
import { SHORTENED } from "./written-number.js";

interface Column {
  name: string;
  reader: TextReader;
  isRequired: boolean;
}

interface Table extends Layout {
  /** One for each cell of the header, and undefined where that is empty. */
  columns: (Column | undefined)[];
  /** The positions of the columns that `results` added, if it wrote the file. */
  added: number[];
}

const MAX_PROBLEMS = 50;
const TOTAL = /^(?:(?:grand |sub-?)?totals?|sum|summe|gesamt(?:summe)?|totaal|totale)\s*:?$/i;
/** Exports write `="007"` to keep a spreadsheet from dropping leading zeros. */
const TEXT_FORMULA = /^="([^"]*)"$/;

/** Finds the header, and matches its titles to the schema's properties. Throws InputError if they do not fit. */
function tableOf(file: string, data: Buffer, schema: JsonObject, separator: string | undefined): Table {
  const elementSchemas = schemasAt(schema, [0]);
  const known = propertiesOf(elementSchemas);
  // What only one of several alternatives requires is left to the schema's own check.
  const required = elementSchemas.some(({ anyOf, oneOf }) => anyOf ?? oneOf)
    ? []
    : elementSchemas.flatMap((part) => (part.required ?? []) as string[]);
  const needed = required.filter((name) => defaultAt(schema, [0, name]) === undefined);
  const names = [...known, ...needed];
  const { delimiter, header } = findLayout(file, data, names, separator);
  const mark = decimalMarkIn([schema, ...elementSchemas]);
  const added = resultTitlesIn(header.cells, names).map((title) => header.cells.indexOf(title));
  const columns = header.cells.map((cell, index) => {
    const title = unguardedCell(cell, added.length > 0);
    if (title.trim() === "" || added.includes(index)) return undefined;
    const name = names.includes(title)
      ? title
      : (names.find((candidate) => columnKey(candidate) === columnKey(title)) ?? title.trim());
    const reader = new TextReader(schemasAt(schema, [0, name]), mark);
    return { name, reader, isRequired: needed.includes(name) };
  });

  const problems: Problem[] = [];
  const report = (message: string): number => problems.push({ line: header.line, message });
  const found = columns.flatMap((column) => column?.name ?? []);
  const missing = needed.filter((name) => !found.includes(name));
  if (missing.length > 0 || (known.length > 0 && !found.some((name) => known.includes(name)))) {
    const wanted = missing.length > 0 ? missing.join(", ") : known.join(" or ");
    report(`there is no column ${wanted}; the header is ${excerpt(header.cells, 200)}`);
  }
  const isClosed = elementSchemas.some(({ additionalProperties }) => additionalProperties === false);
  for (const [index, name] of found.entries()) {
    if (problems.length === MAX_PROBLEMS) break;
    if (found.indexOf(name) < index) report(`two columns are ${excerpt(name)}`);
    else if (name === "__proto__" || (isClosed && !known.includes(name)))
      report(`the schema allows no column ${excerpt(name)}`);
  }
  if (problems.length > 0) throw unusableFile(file, problems);
  return { delimiter, header, columns, added };
}

/** A cell too many or too few would move the values after it into other columns. */
function shapeFault({ columns, delimiter, added }: Table, cells: string[]): string | undefined {
  // A first column with no name is the row number that data tools write.
  const hasStray = cells.some(
    (cell, index) => index > 0 && cell !== "" && !columns[index] && !added.includes(index),
  );
  if (cells.length > columns.length && (hasStray || delimiter === ",")) {
    const hint = `put quotes around a value with ${excerpt(delimiter)} in it`;
    return `the row has ${cells.length} cells and the header has ${columns.length}; ${hint}`;
  }
  if (hasStray) return "a value stands in a column that has no name in the header";
  return columns.some((column, index) => column && index >= cells.length)
    ? `the row has ${cells.length} cells and the header has ${columns.length}; complete or delete it`
    : undefined;
}

/** Reads delimited text as a list of objects, and gives the line of each. `schema` is the list's. */
export function readTable(
  file: string,
  text: string,
  schema: JsonObject,
): { value: Json[]; lines: number[] } {
  const [declaration = "", separator] = /^"?sep=(.)"?[,;\t]*(?=[\r\n])/i.exec(text) ?? [];
  const data = Buffer.from(text.slice(declaration.length).replace(/\r\n?/g, "\n"));
  const table = tableOf(file, data, schema, separator);
  const rows: JsonObject[] = [];
  const lines: number[] = [];
  const problems: Problem[] = [];
  const ambiguous: (() => void)[] = [];
  let total: Problem | undefined;

  function fail(): never {
    problems.sort((one, other) => one.line! - other.line!);
    throw unusableFile(file, problems);
  }

  function report(problem: Problem): void {
    if (problems.push(problem) >= MAX_PROBLEMS) fail();
  }

  function objectOf({ line, cells }: Row): JsonObject {
    const row: JsonObject = {};
    const set = (field: string, cell: string, read: () => Json | (() => Json)): void => {
      try {
        const value = read();
        if (typeof value === "function") ambiguous.push(() => set(field, cell, value));
        // An ambiguous value keeps its place among the keys.
        row[field] = typeof value === "function" ? null : value;
      } catch (error) {
        report({ line, field, message: `${excerpt(cell)} ${messageOf(error)}` });
      }
    };
    for (const [index, column] of table.columns.entries()) {
      if (!column) continue;
      const { name, reader, isRequired } = column;
      const written = cells[index]!.replace(TEXT_FORMULA, "$1");
      const cell = unguardedCell(written, table.added.length > 0);
      // A spreadsheet has not shortened what was marked as text.
      if (cell !== written && SHORTENED.test(cell) && reader.types.has("string")) row[name] = cell;
      else if (cell !== "") set(name, cell, () => reader.read(cell));
      else if (reader.types.has("null")) row[name] = null;
      else if (isRequired) report({ line, field: name, message: "is empty, and is required" });
      else if (reader.types.size === 0) row[name] = "";
    }
    return row;
  }

  const openQuote = forEachRow(data, table.delimiter, ({ line, cells }) => {
    if (line <= table.header.line) return;
    // Files that were joined repeat their header.
    if (cells.length > 1 && cells.every((cell, index) => cell === table.header.cells[index])) return;
    const label = cells.find((cell) => cell !== "")!;
    total = TOTAL.test(label)
      ? { line, message: `${excerpt(label)} looks like a row of totals, which is not an item; delete it` }
      : undefined;
    const fault = shapeFault(table, cells);
    if (total && (fault || cells.includes(""))) {
      report(total);
      total = undefined;
    } else if (fault) report({ line, message: fault });
    else if (rows.length < LIMITS.elements) {
      rows.push(objectOf({ line, cells }));
      lines.push(line);
    } else throw unusableFile(file, [{ line, message: `the limit is ${LIMITS.elements} rows` }]);
  });
  if (openQuote) report(openQuote);
  if (total) report(total);
  for (const settle of ambiguous) settle();
  if (problems.length > 0) fail();
  return { value: rows, lines };
}
