import { Optional, type DefinitionsResult } from "@marcbachmann/cel-js";
import { UnsignedInt } from "@marcbachmann/cel-js/evaluator";
import { getOrCreate } from "../util/maps.js";
import { DECIMAL, Fraction } from "./expression-fraction.js";
import { addTimes, compareTimes, dayOfYear, readTimestamp, wallClock } from "./expression-time.js";
import { environments } from "./expression-types.js";
import { matchesIn } from "./extract.js";
import { holdsMask, mayEqual, shownParts } from "./masked-text.js";
import { isUnstored } from "./unstored-text.js";
import { ANY_SECRET_PLACEHOLDER } from "./secret-reference.js";

/** An operator or a function, applied to values. A method's receiver comes first. */
export type Operation = (a?: unknown, b?: unknown, c?: unknown) => unknown;
type Numeric = number | bigint | Fraction | UnsignedInt;

export function fail(message: string): never {
  throw new Error(message);
}

const parsedForms = new Map<string, (variables: object) => unknown>();

/** Applies one of the library's operations, written over the variables a, b and c. */
function library(form: string, a: unknown, b?: unknown, c?: unknown): unknown {
  return getOrCreate(parsedForms, form, () => environments().library.parse(form))({ a, b, c });
}

export function isMap(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}

const isUnsigned = (value: unknown): value is UnsignedInt => value instanceof UnsignedInt;

function isNumeric(value: unknown): value is Numeric {
  if (typeof value === "object") return value instanceof Fraction || isUnsigned(value);
  return typeof value === "number" || typeof value === "bigint";
}

function exact(value: unknown): Fraction {
  if (!isNumeric(value)) fail("a number is needed");
  return Fraction.of(isUnsigned(value) ? value.value : value);
}

/** A fraction as JSON holds it, and any other value as it is. */
export function asDouble(value: unknown): unknown {
  if (!(value instanceof Fraction)) return value;
  return value.nearest() ?? fail("a number is too large or too small to be exact");
}

/** A whole number of any type as an int, and any other value as JSON holds it. */
export function asInt(value: unknown): unknown {
  const plain = isUnsigned(value) ? value.value : asDouble(value);
  return Number.isInteger(plain) ? exact(plain).top : plain;
}

/** Compares numbers as they would be sent, so that `args.amount == total / 3` holds for that `from`. */
function compare(left: Numeric, right: Numeric): number {
  const a = left instanceof Fraction ? (left.nearest() ?? left) : left;
  const b = right instanceof Fraction ? (right.nearest() ?? right) : right;
  const [x, y] = [Number(a), Number(b)];
  // Doubles settle it unless they tie past 2^53, or one side is a fraction that no double holds.
  if (!(a instanceof Fraction || b instanceof Fraction)) {
    if (x !== y) return x - y;
    if (Math.abs(x) < 2 ** 53 || Math.abs(x) === Infinity) return 0;
  }
  return Number(exact(a).minus(exact(b)).top);
}

/** Expressions see results as they are stored, so an answer that rests on a stand-in could be wrong. */
function unmasked(value: unknown): unknown {
  if (value instanceof Optional && value.hasValue()) unmasked(value.value());
  if (isUnstored(value))
    fail(`it depends on ${value}, which JSON cannot hold; have the tool return plain data`);
  if (holdsMask(value)) fail("it depends on a value that the policy masks");
  return holdsSecret(value) ? fail("it depends on the value of a secret") : value;
}

const holdsSecret = (value: unknown): value is string =>
  typeof value === "string" && ANY_SECRET_PLACEHOLDER.test(value);
const isNumeral = (value: unknown): value is string => typeof value === "string" && DECIMAL.test(value);
const standsForNumber = (value: unknown): value is string =>
  isNumeral(value) || value === "NaN" || value === "Infinity" || value === "-Infinity";

/** Fails where text may stand for the value that it is compared with, since `!=` would then pass wrongly. */
function checkComparable(text: unknown, other: unknown): void {
  if (typeof text !== "string") return;
  if (isUnstored(text) || (holdsMask(text) && mayEqual(text, other))) unmasked(text);
  if (isNumeric(other) && isNumeral(text) && compare(Fraction.parse(text), other) === 0)
    fail(`it compares the text "${text}" with a number; use double() or string()`);
  if (other instanceof Date && [Date.parse(text), readTimestamp(text).valueOf()].includes(other.getTime()))
    fail(`it compares the text "${text}" with a timestamp; use timestamp()`);
}

function equal(a: unknown, b: unknown): boolean {
  if (isNumeric(a) && isNumeric(b)) return compare(a, b) === 0;
  if (a instanceof Optional && b instanceof Optional && a.hasValue() && b.hasValue())
    return equal(a.value(), b.value());
  checkComparable(a, b);
  checkComparable(b, a);
  if (a === b || typeof a !== "object" || typeof b !== "object") return a === b;
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((element, at) => equal(element, b[at]));
  if (!isMap(a) || !isMap(b)) {
    const order = compareTimes(a, b);
    return order === undefined ? library("a == b", a, b) === true : order === 0;
  }
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => equal(a[key], member(b, key)));
}

function member(target: unknown, key: unknown): unknown {
  return typeof key === "string" && isMap(target) && Object.hasOwn(target, key) ? target[key] : undefined;
}

function arithmetic(form: string, method: "plus" | "minus" | "times" | "over" | "remainder"): Operation {
  return (a, b) => {
    if (!isNumeric(a) || !isNumeric(b)) {
      const sign = method === "plus" ? 1n : method === "minus" ? -1n : undefined;
      return (sign && addTimes(a, b, sign)) ?? library(form, asDouble(a), asDouble(b));
    }
    const result = exact(a)[method](exact(b));
    const areInts = typeof a === "bigint" ? typeof b === "bigint" : isUnsigned(a) && isUnsigned(b);
    // The library keeps an integer's type and checks its range, but would cut a quotient short.
    return areInts && result.top % result.bottom === 0n ? library(form, a, b) : result;
  };
}

function ordering(form: string, holds: (difference: number) => boolean): Operation {
  return (a, b) => {
    if (isNumeric(a) && isNumeric(b)) return holds(compare(a, b));
    const order = compareTimes(a, b);
    if (order !== undefined) return holds(order);
    const answer = library(form, asDouble(unmasked(a)), asDouble(unmasked(b)));
    // As text, "9" is more than "100".
    if (!standsForNumber(a) || !standsForNumber(b)) return answer;
    if (!isNumeral(a) || !isNumeral(b) || answer !== holds(compare(Fraction.parse(a), Fraction.parse(b))))
      fail(`it compares "${a}" with "${b}" as text; use double()`);
    return answer;
  };
}

/** `+` where the expression does not show that either side is meant as text. "100" and "50" must not make "10050". */
export function plusOfData(a: unknown, b: unknown): unknown {
  if (isNumeral(a) && isNumeral(b))
    fail(`it joins "${a}" and "${b}" as text; use double() to add them, or string() to join them`);
  return OPERATORS["+"](a, b);
}

export const OPERATORS = {
  "+": arithmetic("a + b", "plus"),
  "-": arithmetic("a - b", "minus"),
  "*": arithmetic("a * b", "times"),
  "/": arithmetic("a / b", "over"),
  "%": arithmetic("a % b", "remainder"),
  "<": ordering("a < b", (difference) => difference < 0),
  "<=": ordering("a <= b", (difference) => difference <= 0),
  ">": ordering("a > b", (difference) => difference > 0),
  ">=": ordering("a >= b", (difference) => difference >= 0),
  "==": equal,
  "!=": (a, b) => !equal(a, b),
  in: (a, b) =>
    Array.isArray(b) ? b.some((element) => equal(a, element)) : library("a in b", asInt(unmasked(a)), b),
  "-_": (a) => (a instanceof Fraction ? new Fraction(-a.top, a.bottom) : library("-a", a)),
  "!_": (a) => library("!a", a),
  "[]": (a, b) => member(a, b) ?? library("a[b]", a instanceof Optional ? unmasked(a) : a, asInt(b)),
  "[?]": (a, b) => library("a[?b]", unmasked(a), asInt(unmasked(b))),
} satisfies Record<string, Operation>;

/** The library's own conversions go through binary, and read "" as 0. */
function truncating(form: string): Operation {
  return (a) => {
    if (typeof a === "string" && !/^[-+]?\d+$/.test(a)) fail("a text of digits is needed");
    return library(form, isNumeric(a) ? String(exact(a).truncated()) : a);
  };
}

/** A timestamp's getter that is given a time zone. */
function inZone(get: Operation): Operation {
  return (a, b) =>
    a instanceof Date && typeof b === "string"
      ? get(wallClock(a, unmasked(b) as string))
      : fail("a timestamp and the name of a time zone are needed");
}

const getDayOfYear: Operation = (a) => (a instanceof Date ? dayOfYear(a) : fail("a timestamp is needed"));

/** The functions that are worked out here, and not by the library. */
const FUNCTIONS: Record<string, Operation> = {
  "int(a)": truncating("int(a)"),
  "uint(a)": truncating("uint(a)"),
  // "NaN" is refused, since it would pass every comparison in a deny rule.
  "double(a)": (a) => {
    if (typeof a === "string") return Fraction.parse(a);
    return typeof a !== "number" && isNumeric(a) ? exact(a) : library("double(a)", a);
  },
  "round(a, b)": (a, b) => {
    const places = asInt(b);
    if (typeof places === "bigint" && places >= 0n) return exact(a).rounded(places);
    return fail("round() needs a whole number of places, from 0 up");
  },
  "a.contains(b)": (a, b) =>
    ((holdsMask(a) || holdsSecret(a)) && shownParts(a).some((part) => library("a.contains(b)", part, b))) ||
    library("a.contains(b)", unmasked(a), unmasked(b)),
  "timestamp(a)": (a) => {
    if (typeof unmasked(a) !== "string") return library("timestamp(a)", asInt(a));
    const read = readTimestamp(a as string);
    return read instanceof Date ? read : fail(read);
  },
  "a.getDayOfYear()": getDayOfYear,
  "a.getDayOfYear(b)": inZone(getDayOfYear),
  ...Object.fromEntries(
    ["FullYear", "Month", "Date", "DayOfMonth", "DayOfWeek", "Hours", "Minutes", "Seconds"].map((field) => [
      `a.get${field}(b)`,
      inZone((a) => library(`a.get${field}()`, a)),
    ]),
  ),
  "string(a)": (a) => library("string(a)", asDouble(a)),
  "a.split(b)": (a, b) =>
    typeof a === "string" && b === ""
      ? Array.from(unmasked(a) as string)
      : library("a.split(b)", unmasked(a), unmasked(b)),
  "a.extract(b)": (a, b) => {
    const [first] = matchesIn(unmasked(a), b);
    return first ?? fail("the pattern does not match");
  },
  "a.extractAll(b)": (a, b) => [...matchesIn(unmasked(a), b)],
  "sum(a)": (a) =>
    Array.isArray(a)
      ? a.reduce<Fraction>((total, each) => total.plus(exact(each)), exact(0))
      : fail("sum() needs a list"),
};

export function optional(value: unknown): Optional {
  return value instanceof Optional ? value : fail("an optional value is needed");
}

let definitions: DefinitionsResult | undefined;

/** The declared function of that name, with each number given to it as the type that it takes. */
export function functionOf(name: string, isMethod: boolean, count: number): Operation {
  const overloads = (definitions ??= environments().library.getDefinitions()).functions
    .filter((each) => each.name === name && Boolean(each.receiverType) === isMethod)
    .map(({ receiverType, params }) => [
      ...(receiverType ? [receiverType] : []),
      ...params.map((p) => p.type),
    ])
    .filter((types) => types.length === count);
  if (overloads.length === 0) fail(`found no matching overload for '${name}'`);
  const names = ["a", "b", "c"].slice(0, count);
  const form = `${isMethod ? `${names.shift()}.` : ""}${name}(${names.join(", ")})`;
  const [first, second, third] = [0, 1, 2].map((at): Operation => {
    const takes = (type: string): boolean => overloads.some((types) => types[at] === type);
    return takes("double") ? asDouble : takes("int") ? asInt : (value) => value;
  });
  return (
    FUNCTIONS[form] ??
    ((a, b, c) => library(form, first!(unmasked(a)), second!(unmasked(b)), third!(unmasked(c))))
  );
}
