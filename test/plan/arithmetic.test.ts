import fc from "fast-check";
import { expect, test } from "vitest";
import { Expression, ExpressionError, NO_BINDINGS } from "../../dist/plan/expression.js";

const item = {
  total: 100,
  fee: 20,
  price: 19.99,
  rate: 0.075,
  debt: -2.5,
  zero: 0,
  two: 2,
  most: 2 ** 53 - 1,
};
const data = { ...item, list: [10, 20, 30], text: "abcdef", map: { 2: "b" } };
const evaluate = (source, given = data) => new Expression(source).evaluate({ ...NO_BINDINGS, item: given });

// The oracle: a rational is [numerator, denominator] in lowest terms, or undefined after a division by zero.
const size = (n) => (n < 0n ? -n : n);
const gcd = (a, b) => (b === 0n ? a : gcd(b, a % b));

function ratio(n, d) {
  if (d === 0n) return undefined;
  const divisor = gcd(size(n), size(d)) * (d < 0n ? -1n : 1n);
  return [n / divisor, d / divisor];
}

function decimal(text) {
  const [digits, exponent = 0] = text.split("e");
  const power = Number(exponent) - (digits.split(".")[1]?.length ?? 0);
  return ratio(
    BigInt(digits.replace(".", "") + "0".repeat(Math.max(power, 0))),
    10n ** BigInt(Math.max(-power, 0)),
  );
}

/** Long division to 120 places, which JavaScript then reads to the nearest double. */
const toNumber = ([n, d]) => Number(`${(n * 10n ** 120n) / d}e-120`);

const BINARY = {
  "+": ([a, b], [c, d]) => ratio(a * d + c * b, b * d),
  "-": ([a, b], [c, d]) => ratio(a * d - c * b, b * d),
  "*": ([a, b], [c, d]) => ratio(a * c, b * d),
  "/": ([a, b], [c, d]) => ratio(a * d, b * c),
  "%": ([a, b], [c, d]) => (c === 0n ? undefined : ratio((a * d) % (c * b), b * d)),
};

function toCents([n, d]) {
  const [cents, left] = [(size(n) * 100n) / d, (size(n) * 100n) % d];
  return ratio((n < 0n ? -1n : 1n) * (left * 2n >= d ? cents + 1n : cents), 100n);
}

const WRAPPERS = [
  [(x) => `-(${x})`, ([n, d]) => [-n, d]],
  [(x) => `round(${x}, 2)`, toCents],
  [(x) => `sum([${x}, 0.1, 1])`, (x) => BINARY["+"](x, [11n, 10n])],
  [(x) => `[${x}].map(each, each / 3)[0]`, (x) => BINARY["/"](x, [3n, 1n])],
  [(x) => `(item.two > 1 ? ${x} : 0.5)`, (x) => x],
  [(x) => `item.?absent.orValue(${x})`, (x) => x],
  [(x) => `double(${x})`, (x) => x],
];

const literal = (text) => ({ text, rank: 3, value: decimal(text) });
const field = (name) => ({ ...literal(String(item[name])), text: `item.${name}` });
const everyday = fc.oneof(
  fc.integer({ min: -20, max: 120 }).map((n) => literal(String(n))),
  fc.tuple(fc.nat(999), fc.nat(9999)).map((parts) => literal(parts.join("."))),
  fc.constantFrom("total", "fee", "price", "rate", "debt", "zero").map(field),
);
const extreme = fc.constantFrom(
  field("most"),
  ...["9007199254740993", "1e21", "1.5e-12", "0.00001234567", "90071992547409.91"].map(literal),
);

/** Written with only the parentheses that it needs. */
function joined([left, operator, right]) {
  const rank = "+-".includes(operator) ? 1 : 2;
  const side = (part, least) => (part.rank < least ? `(${part.text})` : part.text);
  const value = left.value && right.value && BINARY[operator](left.value, right.value);
  return { text: `${side(left, rank)} ${operator} ${side(right, rank + 1)}`, rank, value };
}

function formulas(leaf, depth) {
  if (depth === 0) return leaf;
  const part = formulas(leaf, depth - 1);
  const binary = fc.tuple(part, fc.constantFrom(...Object.keys(BINARY)), part).map(joined);
  const wrapped = fc.tuple(part, fc.constantFrom(...WRAPPERS)).map(([{ text, value }, [write, apply]]) => ({
    text: write(text),
    rank: 3,
    value: value && apply(value),
  }));
  return fc.oneof(leaf, wrapped, { arbitrary: binary, weight: 5 });
}

function failureOf(value) {
  if (!value) return /by zero/;
  const [n, d] = BINARY["-"](value, decimal(String(toNumber(value))));
  return size(n) * 1000n >= d ? /too large/ : undefined;
}

function expectExact({ text, value }) {
  const failure = failureOf(value);
  if (failure) expect(() => evaluate(text), text).toThrow(failure);
  else expect(evaluate(text) + 0, text).toBe(toNumber(value));
}

test("a generated formula gives the number nearest to its exact value", () => {
  fc.assert(fc.property(formulas(everyday, 3), expectExact), { numRuns: 1500 });
});

test("with huge and tiny numbers too, and it fails where that number is off by a thousandth", () => {
  // Doubles, since ints have a range of their own.
  const leaf = fc.oneof(everyday, extreme).map((each) => ({ ...each, text: `double(${each.text})` }));
  fc.assert(fc.property(formulas(leaf, 2), expectExact), { numRuns: 700 });
});

test("generated formulas compare as the numbers that they give", () => {
  const formula = formulas(everyday, 2).filter(({ value }) => value && Math.abs(toNumber(value)) < 1e12);
  const agrees = (left, right) => {
    const [a, b, x, y] = [toNumber(left.value), toNumber(right.value), left.text, right.text];
    const source = `[${x} < ${y}, ${x} >= ${y}, ${x} == ${y}, ${x} == ${a}, ${b} in [${y}]]`;
    expect(evaluate(source), source).toEqual([a < b, a >= b, a === b, true, true]);
  };
  fc.assert(fc.property(formula, formula, agrees), { numRuns: 200 });
});

test.each([
  ["item.total - (5 + item.fee)", 75],
  ["5 - (2 - 5)", 8],
  ["100 * (1 + 19 / 100)", 119],
  ["0.1 + 0.2 == 0.3", true],
  ["1 / 3 * 3 - 1", 0],
  ["int(1 / 3 * 3)", 1],
  ["sum([1, 1, 1].map(n, n / 3))", 1],
  ["-7 % 2", -1],
  ["19u / 100u", 0.19],
  ["[round(1.005, 2), round(-2.5, 0), round(1234567890123.456, 3)]", [1.01, -3, 1234567890123.456]],
  ["1e-400 * 1e300 * 1e100", 1],
  ["9007199254740993.0 - item.most", 2],
  ["double('9007199254740993') > 9007199254740992", true],
  ["item.most + 2 > item.most + 1", true],
  ["string(int('9007199254740993') + 2)", "9007199254740995"],
  ["[type(4 / 2) == int, type(1 + 1.0) == double, type(item.two) == double]", [true, true, true]],
  ["'😀 ' + string(1 / 4)", "😀 0.25"],
  ["(1 < 2) == (2 < 1 == false) && 1 + 1 == 2", true],
  // A whole number, wherever an int is wanted.
  [
    "[item.list[item.two], item.list[4 / item.two], [1, 2][round(0.6, 0)], item.list[?1.0].value()]",
    [30, 30, 2, 20],
  ],
  ["[item.text.substring(item.two, item.two * 2), 'abc'.substring(1.0)]", ["cd", "bc"]],
  ["[item.text.indexOf('c', item.two), 'a,b,c'.split(',', item.two)]", [2, ["a", "b,c"]]],
  ["round(2.345, item.two)", 2.35],
  ["[item.map[item.two], {2: 'b'}[1.5 + 0.5], item.two in {2: 0}, 2.0 in [1, 2]]", ["b", "b", true, true]],
  ["timestamp(item.total)", "1970-01-01T00:01:40.000Z"],
  // Ints and decimals, wherever two types meet.
  ["[1] + [2.5] == [1.0, 5 / 2]", true],
  ["optional.of(1).orValue(0.5)", 1],
  ["item.two > 1 ? {'a': [1]} : {'a': [0.5]}", { a: [1] }],
  ["item.two > 2 ? (item.two > 3 ? 1 : 0.5) : null", null],
  ["item.two > 2 ? item.two + 1 : null", null],
])("%s is %j", (source, value) => {
  expect(evaluate(source)).toEqual(value);
});

test.each([
  ["item.total / item.zero > 5", /by zero/],
  ["1.5 % 0.0 < 5", /by zero/],
  ["item.most + 2", /too large/],
  ["string(item.most + 2)", /too large/],
  ["90071992547409.91 + 0.02", /too large/],
  ["9223372036854775807 + 1", /overflow/],
  ["1e308 * 10", /too large/],
  ["1e-200 * 1e-200", /too small/],
  [`[1.1]${".map(n, n * n)".repeat(40)}`, /too large/],
  [`[0.1]${".map(n, n * n)".repeat(40)}`, /too small/],
  ["double('1e999999999')", /in range/],
  ["int('')", /digits/],
  ["round(1.5, 0.5)", /whole number/],
  ["item.text.substring(3 / 2)", /no matching overload/],
  ["item.list[1 / 2]", /No such key/],
  ["dyn(0.5).top", /No such key/],
  ["{[0.5]: 1}", /as a key/],
  ["{'__proto__': 1}", /as a key/],
  ["sum([1, '2'])", /number is needed/],
])("%s fails", (source, reason) => {
  expect(() => evaluate(source)).toThrow(reason);
});

test.each([
  "'Total: ' + item.price * 1.5",
  "1 == 1.0 && 'a' - 1 > 0",
  "(item.two > 1 ? 1 : 0.5) + size(5)",
  "(item.two > 1 ? (item.two > 2 ? 1 : 0.5) : null) == unknown",
  "round(1.5, '2')",
])("%s is refused before it runs", (source) => {
  expect(() => new Expression(source)).toThrow(ExpressionError);
});

test("a sum of thousands of unlike quotients stays right", () => {
  // 1/(1*2) + 1/(2*3) + … + 1/(n*(n+1)) is n/(n+1).
  const numbers = Array.from({ length: 4999 }, (_, index) => index + 1);
  expect(evaluate("sum(item.map(n, 1 / (n * (n + 1))))", numbers)).toBe(0.9998);
});
