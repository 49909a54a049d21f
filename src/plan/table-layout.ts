import { CsvError, parse } from "csv-parse/sync";
import type { Problem } from "../util/errors.js";
import { unusableFile } from "./source-file.js";

export interface Row {
  line: number;
  cells: string[];
}

export interface Layout {
  delimiter: string;
  header: Row;
}

const DELIMITERS = [",", ";", "\t", "|"];
const SAMPLE_ROWS = 30;
/** A cell that looks like a number, a date or an address is data, and cannot be a column's name. */
const VALUE = /^-?\d[\d.,/-]*$|\w@\w/;

/** `Order ID`, `order_id` and `orderId` name one column. */
export function columnKey(name: string): string {
  return name
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, "");
}

/** Visits each row that is not empty, with the line that it starts on. Stops at an open quote, and gives that problem. */
export function forEachRow(
  data: Buffer,
  delimiter: string,
  visit: (row: Row) => void,
  to = -1,
): Problem | undefined {
  let line = 1;
  const onRecord = (cells: string[], { lines }: { lines: number }): null => {
    // A row whose quote was left open runs on into the next rows.
    if (lines > line && cells.some((cell) => cell.startsWith('"') && cell.includes("\n"))) {
      throw new CsvError("CSV_QUOTE_NOT_CLOSED", "a cell runs on");
    }
    if (cells.some((cell) => cell.trim() !== "")) visit({ line, cells });
    line = lines + 1;
    return null;
  };
  try {
    parse(data, {
      delimiter,
      record_delimiter: "\n",
      relax_column_count: true,
      relax_quotes: true,
      trim: true,
      to,
      on_record: onRecord,
    });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    return { line, message: 'a quote opens here and is not closed; inside a quoted cell, write " as ""' };
  }
}

function filled({ cells }: Row): number {
  return cells.filter((cell) => cell !== "").length;
}

/**
 * Finds the delimiter and the header. The header is the row that names most of the known columns or,
 * where none are known, the first row with more than a title in it.
 */
export function findLayout(file: string, data: Buffer, known: string[], stated?: string): Layout {
  const keys = new Set(known.map(columnKey));
  const named = ({ cells }: Row): number => new Set(cells.map(columnKey).filter((key) => keys.has(key))).size;
  const candidates = (stated ? [stated] : DELIMITERS).flatMap((delimiter) => {
    const rows: Row[] = [];
    // Quotes look wrong under the wrong delimiter. Under the right one, reading the rows reports them.
    forEachRow(data, delimiter, (row) => rows.push(row), SAMPLE_ROWS);
    const most = Math.max(0, ...rows.map(named));
    const header = rows.find((row) => (most > 0 ? named(row) === most : filled(row) > 1)) ?? rows[0];
    if (!header) return [];
    const width = header.cells.length;
    const even = width > 1 ? rows.filter(({ cells }) => cells.length === width).length : 0;
    // With one column, a comma in a later row is part of a value, and that row is no header.
    const isLate = most === 0 && rows.indexOf(header) >= Math.max(even, 2);
    return [{ delimiter, header, rows, most, even: isLate ? -1 : even }];
  });
  const [best] = candidates.sort(
    (one, other) =>
      other.most - one.most || other.even - one.even || other.header.cells.length - one.header.cells.length,
  );
  if (!best || (best.most === 0 && best.header.cells.some((cell) => VALUE.test(cell)))) {
    const message = "there is no header row that names the columns; add one above the data";
    throw unusableFile(file, [{ line: best?.header.line ?? 1, message }]);
  }
  const { header, rows } = best;
  // Above the header, a row of one or two cells is a title or a label. A fuller one may be data that sorting has moved.
  const stray = rows.find((row) => row.line < header.line && filled(row) >= Math.min(filled(header), 3));
  if (stray) {
    const message = `this row may be data, but it is above the header on line ${header.line}; move or delete it`;
    throw unusableFile(file, [{ line: stray.line, message }]);
  }
  return best;
}
