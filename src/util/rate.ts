import { z } from "zod/v4";
import { durationMs } from "./duration.js";

const RATE = /^([1-9]\d{0,8}) ?\/ ?([1-9]\d{0,5})?(s|m|min|h|d)$/;
const EXPECTED = "must be a number of calls in a time, such as 10/s, 100/m or 50/10s";

export const rateSchema = z.string({ error: EXPECTED }).regex(RATE, EXPECTED);

/** The time between two calls at a rate that fits `rateSchema`. */
export function intervalMs(rate: string): number {
  const [, calls, amount = "1", unit] = RATE.exec(rate)!;
  return durationMs(amount + unit![0]!) / Number(calls);
}
