import { dataOrText } from "../util/exact-json.js";
import { scalarsIn, stringsIn, type Json } from "../util/json.js";
import { addressesIn, spellingsOf } from "./addresses.js";
import { shownParts } from "./masked-text.js";
import { readableValues } from "./readable-values.js";
import { numbersIn, type WrittenNumber } from "./written-numbers.js";

// Whether a value stands whole in a result. A part of a longer word, address or number is another value.

/** Scripts in which a letter beside a value does not make it longer. */
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Hangul}`;
const LETTER = String.raw`(?:(?![${UNSPACED}])[\p{L}\p{N}\p{M}])`;
const JOINER = String.raw`[._+@/\\'’\-\p{Cf}]`;
const edge = (...forms: string[]): RegExp => new RegExp(forms.join("|"), "uy");

/** Each matches at an edge of a value, if the text beyond that edge goes on with it. */
const GOES_ON_BEFORE = edge(
  String.raw`(?<=${LETTER}${JOINER}{0,3}|[/\\])`,
  String.raw`(?<=\d:|(?<!\.)\.)(?=\d)`,
  String.raw`(?<=[.~])(?=\.?[/\\])`,
  String.raw`(?<=${LETTER}[&%])(?=[\w.+-]{1,64}@)`,
);
const GOES_ON_AFTER = edge(
  String.raw`(?!['’]s\b)${JOINER}{0,3}${LETTER}`,
  String.raw`(?<=\d):\d`,
  String.raw`(?:[/\\]|(?<=[/\\]))[*?{$%[~]`,
);
/** As in `USD120` and `No.4711`. */
const PREFIX = edge(String.raw`(?<=(?<![\w./@-])(?:[A-Z]{3}|[A-Z][a-z]{1,2}\.))(?=\d)`);
/** As in `98.70EUR` and `19.99/month`. */
const UNIT = edge(String.raw`[A-Z]{3}\b`, String.raw`/[a-z]+(?![\w./-]*\w)`);

function matchesAt(pattern: RegExp, text: string, at: number): boolean {
  pattern.lastIndex = at;
  return pattern.test(text);
}

function wholeNumbersIn(text: string): WrittenNumber[] {
  return [...numbersIn(text)].filter(
    ({ start, end }) =>
      (!matchesAt(GOES_ON_BEFORE, text, start) || matchesAt(PREFIX, text, start)) &&
      (!matchesAt(GOES_ON_AFTER, text, end) || matchesAt(UNIT, text, end)),
  );
}

function holdsText(text: string, value: string): boolean {
  for (let at = text.indexOf(value); at >= 0; at = text.indexOf(value, at + 1))
    if (!matchesAt(GOES_ON_BEFORE, text, at) && !matchesAt(GOES_ON_AFTER, text, at + value.length))
      return true;
  return false;
}

/** Tells whether a value stands in `result`, at any depth. Letter case counts. */
export function finderIn(result: Json): (value: Json) => boolean {
  const scalars = readableValues(result);
  const texts = scalars.filter((scalar) => typeof scalar === "string").flatMap(shownParts);
  const fields = new Set([...scalars, ...scalarsIn(result)].map(String));
  let numbers: Set<Json> | undefined;
  let addresses: Set<string> | undefined;
  return (value) => {
    if (typeof value !== "number" && (typeof value !== "string" || value.trim() === "")) return false;
    if (fields.has(String(value))) return true;
    if (typeof value === "number" || /^-?\d+([.,]\d+)*$/.test(value)) {
      numbers ??= new Set(texts.flatMap(wholeNumbersIn).flatMap(({ text, readings }) => [text, ...readings]));
      // To parse JSON is to forget how it wrote a number.
      const isWritten = (text: string): boolean => wholeNumbersIn(text).some((each) => each.text === value);
      return (
        numbers.has(value) || stringsIn(result).some((text) => dataOrText(text) !== text && isWritten(text))
      );
    }
    if (addressesIn(value)[0] !== value) return texts.some((text) => holdsText(text, value));
    addresses ??= new Set(texts.flatMap(addressesIn));
    return spellingsOf(value).some((spelling) => addresses!.has(spelling));
  };
}
