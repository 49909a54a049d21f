import type { Json } from "../util/json.js";
import type { Rule } from "./rule.js";

export const MASKED = "[masked]";

/** The lower-case names of the fields that these rules mask. */
export function fieldsMaskedBy(rules: readonly Rule[]): ReadonlySet<string> {
  return new Set(rules.flatMap(({ fields = [] }) => fields.map((field) => field.toLowerCase())));
}

/** Hides the values under the given lower-case key names, at any depth. Returns `value` itself if it has none. */
export function maskFields(value: Json, fields: ReadonlySet<string>): Json {
  if (fields.size === 0) return value;
  if (typeof value === "string") return maskJsonText(value, fields);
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

/** Masks JSON inside text: a whole document, one record a line, or a fragment within prose. */
function maskJsonText(text: string, fields: ReadonlySet<string>): string {
  if (!/^\s*[[{]/.test(text)) return maskQuoted(text, fields);
  let parsed: Json;
  try {
    parsed = JSON.parse(text) as Json;
  } catch {
    const lines = text.split("\n");
    const isRecords = lines.length > 1 && lines.every((line) => /^(\{.*\})?\s*$/.test(line));
    return isRecords ? lines.map((line) => maskJsonText(line, fields)).join("\n") : maskQuoted(text, fields);
  }
  const masked = maskFields(parsed, fields);
  return masked === parsed ? text : JSON.stringify(masked);
}

/**
 * Cuts text at the first quoted key that is masked. The value's end cannot be found reliably, so all the rest is
 * dropped.
 */
export function maskQuoted(text: string, fields: ReadonlySet<string>): string {
  if (fields.size === 0) return text;
  for (const { 0: whole, 1: key, index } of text.matchAll(/["']([^"'\\]+)\\*["']\s*:/g)) {
    if (fields.has(key!.toLowerCase())) return `${text.slice(0, index + whole.length)} ${MASKED}`;
  }
  return text;
}
