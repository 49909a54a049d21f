import { messageOf, type Problem } from "../util/errors.js";
import { excerpt, type Json, type JsonObject } from "../util/json.js";
import { LIMITS } from "../util/limits.js";
import { unusableFile } from "./data-file-error.js";
import { defaultAt, propertiesOf, schemasAt } from "./json-schema.js";
import { columnKey, findLayout, forEachRow, OpenQuoteError, type Row } from "./table-layout.js";
import { decimalMarkIn, TextReader, AmbiguousNumber } from "./typed-text.js";

interface Column {
  name: string;
  reader: TextReader;
  isRequired: boolean;
}

const MAX_PROBLEMS = 50;
const TOTAL = /^(?:(?:grand |sub-?)?totals?|sum|summe|gesamt(?:summe)?|totaal|totale)\s*:?$/i;
/** Exports write `="007"` to keep a spreadsheet from dropping leading zeros. */
const TEXT_FORMULA = /^="([^"]*)"$/;

/** Builds one object for each row under the header. */
class Table {
  readonly rows: JsonObject[] = [];
  readonly lines: number[] = [];
  readonly #problems: Problem[] = [];
  readonly #ambiguous: { index: number; column: Column; text: string; value: AmbiguousNumber }[] = [];
  readonly #file: string;
  readonly #header: Row;
  readonly #delimiter: string;
  readonly #columns: (Column | undefined)[];
  #total: Problem | undefined;

  constructor(file: string, data: Buffer, schema: JsonObject, separator: string | undefined) {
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
    this.#file = file;
    this.#header = header;
    this.#delimiter = delimiter;
    this.#columns = header.cells.map((title) => {
      if (title.trim() === "") return undefined;
      const name = names.includes(title)
        ? title
        : (names.find((candidate) => columnKey(candidate) === columnKey(title)) ?? title.trim());
      const reader = new TextReader(schemasAt(schema, [0, name]), mark);
      return { name, reader, isRequired: needed.includes(name) };
    });
    this.#checkHeader(
      known,
      needed,
      elementSchemas.some(({ additionalProperties }) => additionalProperties === false),
    );
    try {
      forEachRow(data, delimiter, (row) => this.#add(row));
    } catch (error) {
      if (!(error instanceof OpenQuoteError)) throw error;
      this.#report({ line: error.line, message: error.message });
    }
    this.#finish();
  }

  #report(problem: Problem): void {
    if (this.#problems.push(problem) >= MAX_PROBLEMS) this.#throwProblems();
  }

  #throwProblems(): void {
    if (this.#problems.length === 0) return;
    this.#problems.sort((one, other) => one.line! - other.line!);
    throw unusableFile(this.#file, this.#problems);
  }

  #checkHeader(known: string[], needed: string[], isClosed: boolean): void {
    const { line, cells } = this.#header;
    const names = this.#columns.flatMap((column) => column?.name ?? []);
    const missing = needed.filter((name) => !names.includes(name));
    if (missing.length > 0 || (known.length > 0 && !names.some((name) => known.includes(name)))) {
      const wanted = missing.length > 0 ? missing.join(", ") : known.join(" or ");
      this.#report({ line, message: `there is no column ${wanted}; the header is ${excerpt(cells, 200)}` });
    }
    for (const [index, name] of names.entries()) {
      if (names.indexOf(name) < index) this.#report({ line, message: `two columns are ${excerpt(name)}` });
      else if (name === "__proto__" || (isClosed && !known.includes(name))) {
        this.#report({ line, message: `the schema allows no column ${excerpt(name)}` });
      }
    }
    this.#throwProblems();
  }

  /** A cell too many or too few would move the values after it into other columns. */
  #shapeFault(cells: string[]): string | undefined {
    const columns = this.#columns;
    const isComma = this.#delimiter === ",";
    // A first column with no name is the row number that data tools write.
    const hasStray = cells.some((cell, index) => index > 0 && cell !== "" && !columns[index]);
    if (cells.length > columns.length && (hasStray || isComma)) {
      const hint = `put quotes around a value with ${excerpt(this.#delimiter)} in it`;
      return `the row has ${cells.length} cells and the header has ${columns.length}; ${hint}`;
    }
    if (hasStray) return "a value stands in a column that has no name in the header";
    return columns.some((column, index) => column && index >= cells.length)
      ? `the row has ${cells.length} cells and the header has ${columns.length}; complete or delete it`
      : undefined;
  }

  #add({ line, cells }: Row): void {
    if (line <= this.#header.line) return;
    // Files that were joined repeat their header.
    if (cells.length > 1 && cells.every((cell, index) => cell === this.#header.cells[index])) return;
    const label = cells.find((cell) => cell !== "")!;
    this.#total = TOTAL.test(label)
      ? { line, message: `${excerpt(label)} looks like a row of totals, which is not an item; delete it` }
      : undefined;
    const fault = this.#shapeFault(cells);
    if (this.#total && (fault || cells.includes(""))) {
      this.#report(this.#total);
      this.#total = undefined;
    } else if (fault) this.#report({ line, message: fault });
    else if (this.rows.length < LIMITS.elements) this.#addCells(line, cells);
    else throw unusableFile(this.#file, [{ line, message: `the limit is ${LIMITS.elements} rows` }]);
  }

  #addCells(line: number, cells: string[]): void {
    const row: JsonObject = {};
    for (const [index, column] of this.#columns.entries()) {
      if (!column) continue;
      const { name, reader, isRequired } = column;
      const text = cells[index]!.replace(TEXT_FORMULA, "$1");
      if (text !== "") {
        this.#attempt(line, name, text, () => {
          const value = reader.read(text);
          if (value instanceof AmbiguousNumber)
            this.#ambiguous.push({ index: this.rows.length, column, text, value });
          row[name] = value as Json;
        });
      } else if (reader.types.has("null")) row[name] = null;
      else if (isRequired) this.#report({ line, field: name, message: "is empty, and is required" });
      else if (reader.types.size === 0) row[name] = "";
    }
    this.rows.push(row);
    this.lines.push(line);
  }

  #attempt(line: number, field: string, text: string, read: () => void): void {
    try {
      read();
    } catch (error) {
      this.#report({ line, field, message: `${excerpt(text)} ${messageOf(error)}` });
    }
  }

  #finish(): void {
    if (this.#total) this.#report(this.#total);
    for (const { index, column, text, value } of this.#ambiguous) {
      this.#attempt(this.lines[index]!, column.name, text, () => {
        this.rows[index]![column.name] = column.reader.disambiguate(value);
      });
    }
    this.#throwProblems();
  }
}

/** Reads delimited text as a list of objects, and gives the line of each. `schema` is the list's. */
export function readTable(file: string, text: string, schema: JsonObject): Pick<Table, "rows" | "lines"> {
  const [declaration = "", separator] = /^"?sep=(.)"?[,;\t]*(?=[\r\n])/i.exec(text) ?? [];
  const data = Buffer.from(text.slice(declaration.length).replace(/\r\n?/g, "\n"));
  return new Table(file, data, schema, separator);
}
