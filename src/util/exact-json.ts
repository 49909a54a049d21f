import type { Json } from "./json.js";

const MAY_BE_INEXACT = /\d{16}|\d[eE]\+?\d/;
const TOKEN = /\\.|"|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/g;

/** Puts quotes around the numbers in JSON text that `picks`. */
export function quoteNumbers(text: string, picks: (value: number) => boolean): string {
  let inString = false;
  return text.replace(TOKEN, (token) => {
    if (token === '"') inString = !inString;
    return !inString && token !== '"' && picks(Number(token)) ? `"${token}"` : token;
  });
}

/** JSON.parse would round a number beyond 2^53. */
export function quoteLargeNumbers(text: string): string {
  const isLarge = (value: number): boolean => Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return MAY_BE_INEXACT.test(text) ? quoteNumbers(text, isLarge) : text;
}

/** JSON.parse, except that a number beyond 2^53 is kept as a string of its digits. */
export function parseExactJson(text: string): Json {
  return JSON.parse(quoteLargeNumbers(text)) as Json;
}

/** Text that holds a JSON object or list, as that value. Any other text stays text. */
export function dataOrText(text: string): Json {
  if (!/^\s*[[{]/.test(text)) return text;
  try {
    return parseExactJson(text);
  } catch {
    return text;
  }
}
