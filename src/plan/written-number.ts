import { Exact } from "./expression-engine.js";

export type DecimalMark = "." | ",";

interface WrittenNumber {
  /** Its value under each decimal mark with which it is well formed. */
  readings: Partial<Record<DecimalMark, number>>;
  currency?: string;
}

const PLAIN = /^-?(?:0|[1-9]\d{0,11})(\.\d\d?)?$/;
/** Sign, currency and brackets may stand on either side of the digits. */
const PARTS = /^(\D*?)([.,]?\d(?:[\d.,'’ ]*\d)?)(e-\d{1,2})?(\D*)$/i;
const CURRENCY_SIGN = /^(?:[A-Z]{0,2}(?!¢)\p{Sc}|kr\.?|zł|Kč|Ft)$/u;
const SIGNS: Record<string, number> = { "|": 1, "+|": 1, "-|": -1, "|-": -1, "(|)": -1 };
export const SHORTENED = /^-?\d(?:[.,]\d+)?E\+\d{2,3}$/i;
export const SHORTENED_HINT =
  "is how a spreadsheet shortens a long number, and digits may be lost; format the column as text and save again";

let currencyCodes: Set<string> | undefined;

function isCurrency(text: string): boolean {
  return (
    CURRENCY_SIGN.test(text) || (currencyCodes ??= new Set(Intl.supportedValuesOf("currency"))).has(text)
  );
}

/** Groups are of three digits, or of two before the last three, as in India. */
const WHOLE = /^(?:\d*|[1-9]\d{0,2}([.,'’ ])(?:\d{3}\1)*\d{3}|[1-9]\d?(?:,\d\d)+,\d{3})$/;

function read(digits: string, mark: DecimalMark, exponent: string): number | undefined {
  const [whole = "", fraction = "0", ...more] = digits.split(mark);
  if (more.length > 0 || !WHOLE.test(whole) || !/^\d+$/.test(fraction)) return undefined;
  const plain = `${whole.replace(/\D/g, "") || "0"}.${fraction}${exponent}`;
  const value = Number(plain);
  if (plain.length > 16 && (value > Number.MAX_SAFE_INTEGER || !new Exact(plain).eq(value))) {
    throw new Error("has more digits than a number can hold exactly; if it is an id, declare it as a string");
  }
  return value;
}

/** Reads a number as people and spreadsheets write it. Error messages leave out the text, as in "is not a number". */
export function readWrittenNumber(text: string): WrittenNumber {
  const plain = PLAIN.exec(text);
  if (plain) {
    const value = Number(text) || 0;
    return { readings: plain[1] ? { ".": value } : { ".": value, ",": value } };
  }
  if (SHORTENED.test(text)) throw new Error(SHORTENED_HINT);
  const tidy = text.length > 100 ? "" : text.replace(/\s/g, " ").replaceAll("−", "-");
  const [, before = "", digits, exponent = "", after = ""] = PARTS.exec(tidy) ?? [];
  const signsIn = (side: string): string => side.replace(/[^-+()]/g, "");
  const sign = SIGNS[`${signsIn(before)}|${signsIn(after)}`];
  const [currency, ...others] = `${before} ${after}`.split(/[-+() ]+/).filter(Boolean);
  if (digits === undefined || !sign || others.length > 0 || (currency && !isCurrency(currency))) {
    throw new Error("is not a number");
  }
  // The full stop of "kr.50" is no decimal mark.
  if (/^[.,]/.test(digits) && /\p{L}$/u.test(before)) throw new Error("is not a number");
  const readings: WrittenNumber["readings"] = {};
  for (const mark of [".", ","] as const) {
    const value = read(digits, mark, exponent);
    if (value !== undefined) readings[mark] = sign * value || 0;
  }
  if (Object.keys(readings).length === 0) throw new Error("is not a number");
  return { readings, currency };
}
