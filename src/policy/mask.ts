import type { Json } from "../util/json.js";
import { quotedKeyValues } from "./mask-text/quoted-keys.js";
import { MASKED, replaceSpans } from "./mask-text/replace.js";
import type { Rule } from "./rule.js";

export const ANY_MASKED = /\[masked\]/i;

/** The lower-case names of the fields that these rules mask. */
export function fieldsMaskedBy(rules: readonly Rule[]): ReadonlySet<string> {
  return new Set(rules.flatMap(({ fields = [] }) => fields.map((field) => field.toLowerCase())));
}

/** Hides the values under the given lower-case key names, at any depth and inside text. Returns `value` itself if it has none. */
export function maskFields(value: Json, fields: ReadonlySet<string>): Json {
  if (fields.size === 0) return value;
  if (typeof value === "string") return replaceSpans(value, (text) => quotedKeyValues(text, fields));
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value);
  const masked = entries.map(([key, member]) =>
    fields.has(key.toLowerCase()) ? MASKED : maskFields(member, fields),
  );
  if (masked.every((member, index) => member === entries[index]![1])) return value;
  return Array.isArray(value)
    ? masked
    : Object.fromEntries(entries.map(([key], index) => [key, masked[index]!]));
}

/** The first match of `pattern` in any string or key of a value. It is tried only on text that holds a bracket. */
export function findStandIn(value: Json, pattern: RegExp): string | undefined {
  if (typeof value === "string") return value.includes("[") ? pattern.exec(value)?.[0] : undefined;
  if (typeof value !== "object" || value === null) return undefined;
  for (const [key, member] of Object.entries(value)) {
    const found = findStandIn(key, pattern) ?? findStandIn(member, pattern);
    if (found !== undefined) return found;
  }
  return undefined;
}
