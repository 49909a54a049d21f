import { hasMoneyName } from "../plan/quantity-name.js";
import type { Json } from "../util/json.js";
import { parseArgumentPath } from "../util/pointer.js";
import { figure } from "../util/words.js";

const MONEY_DECIMALS = 2;

/** How many decimals this value is written with, at least. A whole amount gets none, since it may be in cents. */
export function decimalsOf(name: string, value: Json | undefined): number {
  const hasFraction = typeof value === "number" && !Number.isInteger(value);
  return hasFraction && hasMoneyName(parseArgumentPath(name)) ? MONEY_DECIMALS : 0;
}

/** Only adds zeros, so that no digit that is signed is rounded away. */
function padded(digits: string, decimals: number): string {
  if (decimals === 0 || !/^-?\d+(\.\d+)?$/.test(digits)) return digits;
  const [whole, fraction = ""] = digits.split(".");
  return `${whole}.${fraction.padEnd(decimals, "0")}`;
}

/** A value as JSON, and a number with at least these decimals. */
export function valueText(value: Json, decimals = 0): string {
  return padded(JSON.stringify(value), decimals);
}

/** An argument's number or exact decimal within a sentence, such as `4,800.50`. */
export function amountText(name: string, amount: number | string): string {
  return figure(padded(String(amount), decimalsOf(name, Number(amount))));
}
