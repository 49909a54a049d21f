import { DAY_MS } from "./duration.js";

const ISO = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?)(Z|[+-]\d\d(?::?\d\d)?)?)?$/;

/** The first and last millisecond that a real ISO date or date-time stands for. No zone means UTC. */
export function parseIsoTime(value: unknown): { start: number; end: number } | undefined {
  const [, date, time, zone = "Z"] = (typeof value === "string" && ISO.exec(value)) || [];
  if (date === undefined) return undefined;
  const midnight = Date.parse(date);
  // Date rolls 30 February over into March.
  if (Number.isNaN(midnight) || !new Date(midnight).toISOString().startsWith(date)) return undefined;
  if (time === undefined) return { start: midnight, end: midnight + DAY_MS - 1 };
  const instant = Date.parse(`${date}T${time}${zone.length === 3 ? `${zone}:00` : zone}`);
  return Number.isNaN(instant) ? undefined : { start: instant, end: instant };
}

/** In a date bound, anything that does not start like a date is an expression. */
export function looksLikeDate(text: string): boolean {
  return /^\d{1,4}[-/.]\d/.test(text);
}
