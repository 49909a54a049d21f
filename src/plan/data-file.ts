import { extname } from "node:path";
import { InputError, messageOf, type Problem } from "../util/errors.js";
import { parseExactJson } from "../util/exact-json.js";
import {
  copyJson,
  excerpt,
  isObject,
  NotJsonError,
  type Json,
  type JsonObject,
  type Path,
} from "../util/json.js";
import { LIMITS } from "../util/limits.js";
import { compileJsonSchema, propertiesOf, schemasAt } from "./json-schema.js";
import { resultTitlesIn, unguardedCell } from "./result-columns.js";
import { rememberLines } from "./row-lines.js";
import { parseSource, readText, unusableFile } from "./source-file.js";
import { TextReader, typesIn } from "./typed-text.js";

/** A file's value and, where it is a list of rows, the line of each. */
interface Data {
  value: Json;
  lines?: number[];
}

const WORKBOOKS = new Set([".xlsx", ".xlsm", ".xls", ".ods", ".numbers"]);
/** Finding a value's line in JSON takes a much slower parser. */
const LOCATABLE_LENGTH = 1024 * 1024;

/** JSON.parse gives a position, or else quotes the text from ten characters before the fault. */
function faultOffset(text: string, message: string): number {
  const position = /at position (\d+)/.exec(message)?.[1];
  if (position !== undefined) return Number(position);
  const [, token, cut, quoted] =
    /^Unexpected token '(.+?)', (\.{3})?"(.*)"(?:\.{3})? is/s.exec(message) ?? [];
  if (quoted === undefined) return text.trimEnd().length;
  return cut ? text.indexOf(quoted) + 10 : text.indexOf(token!);
}

function parseJson(file: string, text: string, line?: number): Json {
  try {
    return copyJson(parseExactJson(text));
  } catch (error) {
    if (error instanceof NotJsonError) {
      throw unusableFile(file, [{ line, field: error.path.slice(0, 8).join("."), message: error.message }]);
    }
    line ??= text.slice(0, faultOffset(text, messageOf(error))).split("\n").length;
    throw unusableFile(file, [{ line, message: `this is not JSON: ${excerpt(messageOf(error), 200)}` }]);
  }
}

function linesOf(text: string): { line: number; text: string }[] {
  return text
    .split(/\r\n?|\n/)
    .map((content, index) => ({ line: index + 1, text: content.trim() }))
    .filter((entry) => entry.text !== "");
}

function parseJsonLines(file: string, text: string): { line: number; value: Json }[] {
  return linesOf(text).map((entry) => ({ line: entry.line, value: parseJson(file, entry.text, entry.line) }));
}

/** One JSON value for each line that is not empty. */
export async function readJsonLines(file: string): Promise<{ line: number; value: Json }[]> {
  const text = await readText(file, LIMITS.dataFileBytes);
  if (/^\s*[[{]\s*[\r\n]/.test(text)) {
    throw unusableFile(file, [{ message: "this is one JSON value over many lines; write one value a line" }]);
  }
  return parseJsonLines(file, text);
}

function readValue(reader: TextReader, text: string): Json {
  const value = reader.read(text);
  return typeof value === "function" ? value() : value;
}

function listOf(entries: { line: number; value: Json }[]): Data {
  return { value: entries.map(({ value }) => value), lines: entries.map(({ line }) => line) };
}

/** A line that `results` wrote, as the row that was submitted. */
function withoutResults(value: Json, known: readonly string[]): Json {
  const added = isObject(value) ? resultTitlesIn(Object.keys(value), known) : [];
  if (added.length === 0) return value;
  return Object.fromEntries(Object.entries(value as JsonObject).filter(([key]) => !added.includes(key)));
}

function parseValueLines(file: string, text: string, reader: TextReader): { line: number; value: Json }[] {
  const atLine = <T>({ line, text: content }: { line: number; text: string }, read: () => T): T => {
    try {
      return read();
    } catch (error) {
      throw unusableFile(file, [{ line, message: `${excerpt(content)} ${messageOf(error)}` }]);
    }
  };
  // Every line is read before an ambiguous one is settled, since a later line may show how they are written.
  return linesOf(text)
    .map((entry) => ({ entry, value: atLine(entry, () => reader.read(unguardedCell(entry.text, false))) }))
    .map(({ entry, value }) => ({
      line: entry.line,
      value: typeof value === "function" ? atLine(entry, value) : value,
    }));
}

async function parseData(file: string, text: string, schema: JsonObject): Promise<Data> {
  const extension = extname(file).toLowerCase();
  const types = typesIn(schemasAt(schema, []));
  if (types.has("string") && types.size === 1) return { value: text };
  if (text.trim() === "") throw unusableFile(file, [{ line: 1, message: "the file is empty" }]);
  const isTable = extension === ".csv" || extension === ".tsv";
  const opening = isTable ? undefined : /^\s*([[{])/.exec(text)?.[1];
  // Exports often put JSON Lines in a file that is called .json.
  if (extension === ".jsonl" || extension === ".ndjson" || (opening && /^\s*\{.*\} *[\r\n]+\{/.test(text))) {
    const known = propertiesOf(schemasAt(schema, [0]));
    return listOf(
      parseJsonLines(file, text).map(({ line, value }) => ({ line, value: withoutResults(value, known) })),
    );
  }
  if (extension === ".json" || opening) return { value: parseJson(file, text) };
  if (types.size > 0 && !types.has("array")) return { value: parseParamText(text.trim(), schema) };

  const element = new TextReader(schemasAt(schema, [0]));
  if (element.types.size > 0 && !element.types.has("object")) {
    if (!isTable) return listOf(parseValueLines(file, text, element));
    const message =
      "a table gives objects, and this list holds plain values; use a .txt file, one value a line";
    throw unusableFile(file, [{ message }]);
  }
  return (await import("./table.js")).readTable(file, text, schema);
}

async function locate(
  file: string,
  text: string,
  { value, lines }: Data,
  problems: Problem[],
): Promise<Problem[]> {
  const field = (path: Path): string | undefined => path.join(".") || undefined;
  const placed = problems.map(({ path = [], message }) => ({
    path,
    message,
    ...(lines ? { line: lines[Number(path[0])], field: field(path.slice(1)) } : { field: field(path) }),
  }));
  if (lines || text.length > LOCATABLE_LENGTH || typeof value !== "object") return placed;
  return parseSource(text, file).then(
    (source) => source.locate(placed),
    () => placed,
  );
}

/**
 * Reads a parameter's value from CSV, TSV, JSON, JSON Lines or plain text, and checks it against `schema`,
 * the parameter's JSON Schema. Throws InputError, with file and line.
 */
export async function readDataFile(file: string, schema: JsonObject = {}): Promise<Json> {
  if (WORKBOOKS.has(extname(file).toLowerCase())) {
    throw new InputError(`${file} is a workbook. Save its sheet as "CSV UTF-8", and pass that file`);
  }
  const text = await readText(file, LIMITS.dataFileBytes);
  const data = await parseData(file, text, schema);
  const problems =
    Object.keys(schema).length > 0 ? compileJsonSchema(schema, { quoteValues: true })(data.value) : [];
  if (problems.length > 0) throw unusableFile(file, await locate(file, text, data, problems));
  if (data.lines) rememberLines(data.value as Json[], data.lines);
  return data.value;
}

/** The value of `--param name=text`, typed by its schema. With no type it stays text. Throws InputError. */
export function parseParamText(text: string, schema: JsonObject = {}): Json {
  try {
    return readValue(new TextReader(schemasAt(schema, [])), text);
  } catch (cause) {
    throw new InputError(`${excerpt(text)} ${messageOf(cause)}`, [], { cause });
  }
}
