import { dataOrText } from "../util/exact-json.js";
import { scalarsIn, type Json } from "../util/json.js";
import lazy from "../util/lazy-modules.cjs";

const JSON_STRING = /"(?:[^"\\\p{Cc}]|\\["\\/bfnrt]|\\u[\da-fA-F]{4}){0,4096}"/gu;

/** For JSON that stands among other text, as in JSON Lines or a page's script. */
function withoutEscapes(text: string): string {
  if (!text.includes("\\") || !text.includes('":')) return text;
  return text.replace(JSON_STRING, (string) => `"${JSON.parse(string) as string}"`);
}

/** The decoder is loaded late, since its table is large. */
export function withoutEntities(text: string): string {
  if (!/&#?\w+;/.test(text)) return text;
  return lazy.entities().decodeHTMLStrict(text);
}

/** The values of a result as a person would read them: with JSON in text parsed, and HTML's entities decoded. */
export function readableValues(result: Json | undefined): Json[] {
  return [...scalarsIn(result)].flatMap((scalar) => {
    if (typeof scalar !== "string") return [scalar];
    const data = dataOrText(scalar);
    return data === scalar ? [withoutEntities(withoutEscapes(scalar))] : readableValues(data);
  });
}
