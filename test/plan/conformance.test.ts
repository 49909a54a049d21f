import { readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { tests } from "@bufbuild/cel-spec/testdata/conformance.js";
import { UnsignedInt } from "@marcbachmann/cel-js/evaluator";
import { expect, test } from "vitest";
import { compileProgram } from "../../dist/plan/expression-engine.js";
import { asDouble, isMap } from "../../dist/plan/expression-operations.js";

const CASES = tests.suites.flatMap((file) =>
  (file.suites ?? []).flatMap((section) =>
    (section.tests ?? []).map(({ original }) => ({
      ...original,
      id: `${file.name}/${section.name}/${original.name}`,
    })),
  ),
);

const READERS = {
  int64Value: BigInt,
  uint64Value: (digits) => new UnsignedInt(BigInt(digits)),
  doubleValue: Number,
  bytesValue: (base64) => Buffer.from(base64, "base64"),
  nullValue: () => null,
  typeValue: (name) => ({ type: name.replace("null_type", "null") }),
  listValue: ({ values = [] }) => values.map(read),
  mapValue: ({ entries = [] }) =>
    Object.fromEntries(entries.map(({ key, value }) => [read(key), read(value)])),
};

function read(value) {
  const [[kind, content]] = Object.entries(value);
  return READERS[kind] ? READERS[kind](content) : content;
}

/** Keeps ints, uints and doubles apart. JSON has one zero. */
function comparable(given) {
  const value = asDouble(given);
  if (Array.isArray(value)) return value.map(comparable);
  if (isMap(value))
    return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, comparable(each)]));
  if (value instanceof Uint8Array) return { bytes: [...value] };
  if (value instanceof UnsignedInt) return { uint: value.value };
  if (value?.constructor.name === "Type") return { type: value.name };
  return value === 0 ? 0 : value;
}

function passes({ expr, bindings = {}, checkOnly, evalError, value, typedResult }) {
  // A plan's variables are fixed, so a loop over one element gives each of the case's its name.
  const source = Object.keys(bindings)
    .filter((name) => !["true", "false", "null"].includes(name))
    .reduce((inner, name) => `[item["${name}"]].map(${name}, ${inner})[0]`, expr);
  const item = Object.fromEntries(Object.entries(bindings).map(([name, bound]) => [name, read(bound.value)]));
  let result;
  try {
    const program = compileProgram(source);
    if (checkOnly) return true;
    result = comparable(program.run({ item }));
  } catch {
    return evalError !== undefined;
  }
  const expected = read(value ?? typedResult?.result ?? { boolValue: true });
  return !evalError && isDeepStrictEqual(result, comparable(expected));
}

const named =
  (...patterns) =>
  ({ id }) =>
    patterns.some((pattern) => pattern.test(id));

/** What is absent is refused, which meets a case that expects an error. */
const absent = (pattern) => (each) => !each.evalError && pattern.test(each.expr);

const either =
  (...kinds) =>
  (each) =>
    kinds.some((kind) => kind(each));

/** Node reads an offset as a time zone from version 22. */
function hasUnknownZone({ id, expr }) {
  if (!id.startsWith("timestamps/timestamp_selectors_tz/")) return false;
  try {
    new Date(0).toLocaleString("en-US", { timeZone: /'([^']*)'\)$/.exec(expr)[1] });
    return false;
  } catch {
    return true;
  }
}

/** Under the names that docs/expressions.md gives them. Every case that one of these picks must fail. */
const DIFFERENCES = {
  "Exact numbers": named(
    /\/(not_lt|gte)_dyn_int_big_lossy_double$/,
    /\/(not_gt|lte)_dyn_int_small_lossy_double$/,
    /\/(not_lt|gte)_dyn_small_double_int$/,
    /\/(not_gt|lte)_dyn_big_double_int$/,
    /^conversions\/(double\/u?int_range|u?int\/double_big_precision|int\/double_int_m(ax|in)_range)$/,
    /\/(mod_not_support|int64_min_negate(_div)?)$/,
  ),
  "No infinity or NaN from arithmetic": named(
    /^comparisons\/.*_double_nan$/,
    /^fp_math\/.*\/(divide_zero|fp_overflow_.*|fp_underflow)$/,
  ),
  "No unbounded work": absent(/\.matches\(|cel\.bind\(/),
  "Types are always checked": named(
    /\/unbound_is_runtime_error$/,
    /^parse\/receiver_function_names\//,
    /^logic\/.*\/(mixed_type|short_circuit_type_.*)$/,
    /\/(not_eq_list_length|ne_mixed_types|add_time_to_duration)$/,
    /^macros\/all\/list_empty$/,
    /\/(map_undefined_entry_hasValue|optional_chaining_5|optional_none_opt(select|index)_hasValue)$/,
    /\/unconstrained_type_var_as_dyn$/,
  ),
  "No messages or declarations": either(
    absent(
      /TestAllTypes|TestRequired|GlobalEnum|(Value|Any|Struct|Duration|Timestamp)\{|NullValue|\bmsg\.|\bfn\(|\btuple\(/,
    ),
    ({ bindings = {}, value }) =>
      value && /"(object|enum)Value"|"\w+(\.\w+)+":/.test(JSON.stringify(bindings)),
  ),
  "No extensions": either(
    absent(/\b(math|base64|strings|proto)\.\w+\(|cel\.(block|iterVar)\(|\.(charAt|replace|format)\(/),
    absent(/\.(existsOne|transformList|transformMap)\(|\.(all|exists)\(\w+, \w+, /),
    absent(/ofNonZeroValue|\.opt(Flat)?Map\(|optional_type|[[{]\?(optional|['{])[^\]]*(: |, \?)/),
  ),
  "Map keys are text": named(
    /\/map_(key_float|key_null|value_repeat_key.*)$/,
    /^macros\/exists_one\/map_one$/,
  ),
  "Optional values": either(
    absent(/has\((\{|optional)/),
    named(/\/optional_(eq|ne)_/, /\/(map_null_entry_no_such_key|map_present_key_invalid_field)$/),
  ),
  "Text and bytes": named(
    /\/(self_eval_bytes_escape|eq_bytes|not_ne_bytes|bytes_invalid)$/,
    /^comparisons\/([lg]te?_literal\/.*_bytes|bound\/bytes_gt)/,
    /^string_ext\/(ascii_casing\/(lowerascii_unicode|upperascii_unicode$)|trim\/unicode_(space_chars_1|no_trim))/,
  ),
  Time: either(
    hasUnknownZone,
    named(
      /^conversions\/(int|identity)\/(timestamp|duration)$/,
      /^timestamps\/.*\/to(Int|String)_/,
      /^timestamps\/(duration_range\/|timestamp_range\/(add|sub)_)/,
    ),
  ),
  Syntax: absent(/^\.\d|^b[rR]['"]|\.`/),
};

const failing = new Set(CASES.filter((each) => !passes(each)));
const idsOf = (cases) => cases.map(({ id }) => id);

test("every case of CEL's conformance suite passes, or falls under a named difference", () => {
  const isExplained = either(...Object.values(DIFFERENCES));
  expect(idsOf([...failing].filter((each) => !isExplained(each)))).toEqual([]);
  expect(CASES.length - failing.size).toBeGreaterThan(1000);
});

test.each(Object.entries(DIFFERENCES))("%s: is documented, and none of its cases passes", (name, picks) => {
  const cases = CASES.filter(picks);
  expect(cases).not.toEqual([]);
  expect(idsOf(cases.filter((each) => !failing.has(each)))).toEqual([]);
  expect(readFileSync("docs/expressions.md", "utf8")).toContain(`| ${name} |`);
});
