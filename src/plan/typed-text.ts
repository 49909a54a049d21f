import { parseExactJson } from "../util/exact-json.js";
import { copyJson, own, type Json, type JsonObject } from "../util/json.js";
import { getOrCreate } from "../util/maps.js";
import { readWrittenDate, type DateOrder } from "./written-date.js";
import { readWrittenNumber, SHORTENED, SHORTENED_HINT, type DecimalMark } from "./written-number.js";

const BOOLEANS: Record<string, boolean> = {
  true: true,
  yes: true,
  1: true,
  false: false,
  no: false,
  0: false,
};

function typeOf(value: Json): string {
  return value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
}

/** The types that any of these schemas allows. Empty when none says. */
export function typesIn(schemas: readonly JsonObject[]): Set<string> {
  return new Set(
    schemas.flatMap(({ type, enum: members, const: only, items, properties }) => {
      if (type !== undefined) return [type].flat() as string[];
      if (Array.isArray(members)) return members.map(typeOf);
      if (only !== undefined) return [typeOf(only)];
      return items ? ["array"] : properties ? ["object"] : [];
    }),
  );
}

export function decimalMarkIn(schemas: readonly JsonObject[]): DecimalMark | undefined {
  return schemas.map(({ decimalMark }) => decimalMark).find((mark) => mark === "." || mark === ",");
}

/**
 * A value such as 1.234 or 03/04/2027, which depends on how the column is written. Call it once every text has been
 * read: the others may show which mark is the decimal one, or whether the day comes first.
 */
type Ambiguous<Value> = () => Value;

/**
 * Turns the texts of one column or parameter into values of its schema's type. Text with no type stays text.
 * Error messages leave out the text itself, as in "is not a number", for the caller to put in front.
 */
export class TextReader {
  readonly types: Set<string>;
  readonly #isDate: boolean;
  readonly #stated: DecimalMark | undefined;
  readonly #marksSeen = new Set<DecimalMark>();
  /** By separator, since 28.03.2027 says nothing about 03/04/2027. */
  readonly #ordersSeen = new Map<string | undefined, Set<DateOrder>>();
  #currency: string | undefined;

  constructor(schemas: readonly JsonObject[], decimalMark?: DecimalMark) {
    this.types = typesIn(schemas);
    this.#isDate = schemas.some(({ format }) => format === "date");
    this.#stated = decimalMarkIn(schemas) ?? decimalMark;
  }

  read(text: string): Json | Ambiguous<Json> {
    const { types } = this;
    if (types.size === 0 || types.has("string")) return this.#isDate ? this.#date(text.trim()) : textOf(text);
    const word = text.trim();
    if (types.has("null") && word.toLowerCase() === "null") return null;
    const isNumeric = types.has("number") || types.has("integer");
    if (types.has("boolean") && !(isNumeric && /\d/.test(word))) {
      const value = own(BOOLEANS, word.toLowerCase());
      if (value !== undefined) return value;
      if (!isNumeric) throw new Error("is not true or false");
    }
    if (isNumeric) return this.#number(word);
    try {
      return copyJson(parseExactJson(word));
    } catch {
      throw new Error(`is not JSON; write ${types.has("array") ? '["a", "b"]' : '{"key": "value"}'}`);
    }
  }

  #date(text: string): string | Ambiguous<string> {
    const { readings, separator } = readWrittenDate(text);
    const { dayFirst, monthFirst } = readings;
    if (dayFirst === monthFirst) return dayFirst!;
    const seen = getOrCreate(this.#ordersSeen, separator, () => new Set());
    if (!dayFirst || !monthFirst) {
      seen.add(dayFirst ? "dayFirst" : "monthFirst");
      return (dayFirst ?? monthFirst)!;
    }
    return () => {
      const [order, other] = seen;
      if (order && !other) return readings[order]!;
      const why = other ? "the other dates show both orders" : "no other date shows the order";
      throw new Error(`may be ${dayFirst} or ${monthFirst}, and ${why}; write it as YYYY-MM-DD`);
    };
  }

  #number(text: string): number | Ambiguous<number> {
    const { readings, currency } = readWrittenNumber(text);
    if (currency !== undefined) {
      if (!this.types.has("number")) {
        throw new Error("has a currency, but whole numbers may count cents; write the number alone");
      }
      if ((this.#currency ??= currency) !== currency) {
        throw new Error(`is in ${currency}, and an earlier amount is in ${this.#currency}`);
      }
    }
    const { ".": withPoint, ",": withComma } = readings;
    if (withPoint === withComma) return withPoint!;
    if (this.#stated) {
      const value = readings[this.#stated];
      if (value === undefined) throw new Error(`is not a number with the decimal mark "${this.#stated}"`);
      return value;
    }
    if (withPoint !== undefined && withComma !== undefined) return () => this.#choose(withPoint, withComma);
    this.#marksSeen.add(withPoint === undefined ? "," : ".");
    return (withPoint ?? withComma)!;
  }

  #choose(withPoint: number, withComma: number): number {
    const [mark, other] = this.#marksSeen;
    if (mark && !other) return mark === "." ? withPoint : withComma;
    const [small, large] = [withPoint, withComma].sort((one, two) => Math.abs(one) - Math.abs(two));
    throw new Error(
      `may be ${large} or ${small}; write ${large} or ${small!.toFixed(4)}, ` +
        `or give the parameter's schema a decimalMark of "." or ","`,
    );
  }
}

function textOf(text: string): string {
  if (SHORTENED.test(text)) throw new Error(SHORTENED_HINT);
  return text;
}
