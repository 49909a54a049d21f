import { durationMs, durationSchema } from "./duration.js";
import { InputError } from "./errors.js";
import { parseIsoTime } from "./iso-time.js";

/** A length of time before now such as `24h`, an ISO date or date-time, or milliseconds since 1970. */
export type TimeFilter = string | number;

/** A date stands for its whole day, so `until` gives that day's end. Throws InputError. */
export function timeOf(key: "since" | "until", given: TimeFilter, now: number): number {
  const isDuration = durationSchema.safeParse(given).success;
  const edge = key === "since" ? "start" : "end";
  const time =
    typeof given === "number" ? given : isDuration ? now - durationMs(given) : parseIsoTime(given)?.[edge];
  if (time === undefined || !Number.isFinite(time))
    throw new InputError(
      `${key} must be a length of time such as 24h or 30d, or an ISO date such as 2026-03-01, not ${JSON.stringify(given)}.`,
    );
  return Math.min(Math.max(Math.floor(time), 0), Number.MAX_SAFE_INTEGER);
}
