import type { Span } from "./replace.js";
import { valueSpan, type ValueSyntax } from "./value-span.js";

// The ways in which errors name a field without quoting it. Results are not read like this, since in a document
// "phone: " is as likely to be prose.

/** Long enough not to be the house number of an address. */
const NUMBER = /[+(]{0,2}\d[\d ()./-]{4,64}\d(?=[,.;:]? [a-z])/y;
/** A value may hold spaces and commas, so it runs to the next key or the end of the line. */
const PROSE: ValueSyntax = {
  goesOnAfterBrackets: true,
  stop: /[\]})\r\n]|["'](?![\p{L}\p{N}])|\\["'nr]|(?:[,;&]\s{0,64}| )["']?[a-z_][\w.-]{0,64}["']?(?:=|:\s)|,\r?\n/iuy,
  number: NUMBER,
};
const QUERY: ValueSyntax = { stop: /[&#\r\n]| (?![\d(])|["'](?![\p{L}\p{N}])|\\["'nr]/uy, number: NUMBER };

/** Calls `spanAt` for each match of a global pattern that is not inside an earlier span. */
function spansAfter(
  text: string,
  pattern: RegExp,
  spanAt: (match: RegExpExecArray, end: number) => Span | undefined,
): Span[] {
  const spans: Span[] = [];
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    const span = spanAt(match, pattern.lastIndex);
    if (!span) continue;
    spans.push(span);
    pattern.lastIndex = span.end;
  }
  return spans;
}

/** From `start` to the closing mark that balances it. `marks` is global, and captures a group only when it closes. */
function balanced(text: string, start: number, marks: RegExp): Span {
  marks.lastIndex = start;
  for (let depth = 1, mark = marks.exec(text); mark; mark = marks.exec(text)) {
    depth += mark[1] ? -1 : 1;
    if (depth === 0) return { start, end: mark.index };
  }
  return { start, end: text.length };
}

/** `phone=…`, `phone: …`, `?user[phone]=…` and `"phone" = …`. */
function assignments(text: string, name: string): Span[] {
  const key = new RegExp(
    String.raw`(?:(?<![\p{L}\p{N}_])|(?<=%[\da-f]{2}))${name}(?:(?:(?:\[|%5B)[\w$]{0,32}|\]|%5D){0,5}(?:(?:\.\w{1,32}){1,4}(?==))?[ \t]*(?:=>|=+|:(?!:)|%3D)|["'\x60][ \t]*=+(?![=>]))`,
    "giu",
  );
  return spansAfter(text, key, ({ index }, end) => {
    const isQuery = /[?&][^\s=]*$/.test(text.slice(Math.max(index - 64, 0), index)) && text[end - 1] !== ":";
    return valueSpan(text, end, isQuery ? QUERY : PROSE);
  });
}

function elements(text: string, name: string): Span[] {
  const tag = (tagName: string): string => String.raw`(?:[\w.-]{1,64}:)?(?:${tagName})(?:\s[^<>]*)?(?<!/)>`;
  return spansAfter(text, new RegExp(`<${tag(name)}`, "giu"), (_, end) =>
    balanced(text, end, new RegExp(`<(/)?${tag(name)}`, "giu")),
  );
}

/** Postgres's `Key (phone)=(…)`, and its failing row, which holds every column and names none. */
function postgresRows(text: string, name: string): Span[] {
  const column = new RegExp(String.raw`(?<![\p{L}\p{N}_])${name}(?![\p{L}\p{N}_])`, "iu");
  return spansAfter(text, /\bkey \(([^=\n]{1,512})\)=\(|Failing row contains \(/gi, ([, columns], end) =>
    columns === undefined || column.test(columns) ? balanced(text, end, /\(|(\))/g) : undefined,
  );
}

/** MySQL's `Duplicate entry '…' for key 'users.phone'`. A key's name often holds its column's. */
function mysqlEntries(text: string, name: string): Span[] {
  const entry = new RegExp(
    String.raw`(?<=Duplicate entry ').{0,512}?(?=' for key '[^']{0,128}${name})`,
    "giu",
  );
  return Array.from(text.matchAll(entry), ({ 0: value, index }) => ({
    start: index,
    end: index + value.length,
  }));
}

export function unquotedKeyValues(text: string, fields: ReadonlySet<string>): Span[] {
  const name = `(?:${Array.from(fields, (field) => field.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|")})`;
  return [assignments, elements, postgresRows, mysqlEntries].flatMap((find) => find(text, name));
}
