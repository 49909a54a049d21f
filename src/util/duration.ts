import { z } from "zod/v4";
import { InputError } from "./errors.js";

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: HOUR_MS, d: DAY_MS, w: 7 * DAY_MS };
const DURATION = /^([1-9]\d{0,5}|\d{1,6}\.\d{1,3})(ms|s|m|h|d|w)$/;
const EXPECTED = "must be a length of time such as 500ms, 30s, 15m, 24h or 30d";

export const durationSchema = z.string({ error: EXPECTED }).regex(DURATION, EXPECTED);

export function durationMs(text: string): number {
  const [, amount, unit] = DURATION.exec(text) ?? [];
  if (unit === undefined) throw new InputError(`${JSON.stringify(text)} ${EXPECTED}`);
  return Math.round(Number(amount) * UNIT_MS[unit]!);
}
