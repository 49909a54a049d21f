import type { RequestConfig } from "../http/config.js";
import { UnsupportedError } from "./document.js";

type Encoding = NonNullable<RequestConfig["encoding"]>;

/** Best first. A strategic merge patch is what kubectl sends: a plain one would replace each list that it touches. */
const ENCODINGS: readonly (readonly [RegExp, Encoding])[] = [
  [/^application\/json\s*(;|$)/i, "json"],
  [/^application\/strategic-merge-patch\+json\b/i, "json"],
  [/^application\/(?!json-patch\+)[\w.-]+\+json\b/i, "json"],
  [/^application\/json-patch\+json\b/i, "json"],
  [/^application\/x-www-form-urlencoded\b/i, "form"],
  [/^text\//i, "text"],
  // JSON is YAML too.
  [/^application\/([\w.-]+\+|x-)?yaml\b/i, "json"],
];

/** What is sent where the document gives a range. */
const FOR_RANGE: Record<string, string> = {
  "*/*": "application/json",
  "application/*": "application/json",
  "application/*+json": "application/json",
  "text/*": "text/plain",
};

export interface MediaType {
  /** The document's key for it. */
  key: string;
  type: string;
  encoding: Encoding;
}

const essenceOf = (type: string): string => type.split(";")[0]!.trim().toLowerCase();

function covers(key: string, type: string): boolean {
  const [start, end] = essenceOf(key).replace("*/*", "*").split("*") as [string, string?];
  return end === undefined
    ? start === essenceOf(type)
    : essenceOf(type).startsWith(start) && essenceOf(type).endsWith(end);
}

/** The one of a body's media types to send. Throws UnsupportedError. */
export function chooseMediaType(keys: readonly string[], wanted: string | undefined): MediaType {
  const offers = keys
    .filter((key) => wanted === undefined || covers(key, wanted))
    .map((key) => ({ key, type: wanted ?? FOR_RANGE[essenceOf(key)] ?? key }));
  if (offers.length === 0) throw new UnsupportedError(`its body is ${keys.join(" or ")}, not ${wanted}`);
  // A type that the document names goes before a guess for a range.
  for (const group of [offers.filter(({ key }) => !key.includes("*")), offers])
    for (const [pattern, encoding] of ENCODINGS) {
      const offer = group.find(({ type }) => pattern.test(type));
      if (offer) return { ...offer, encoding };
    }
  throw new UnsupportedError(`its body is ${wanted ?? keys.join(" or ")}, not JSON, a form or text`);
}
