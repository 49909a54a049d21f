import { Duration } from "@marcbachmann/cel-js/evaluator";
import { DAY_MS } from "../util/duration.js";
import { excerpt } from "../util/json.js";

const MILLISECOND = 1_000_000n;
const SECOND = 1000n * MILLISECOND;
const [EARLIEST, LATEST] = [Date.parse("0001-01-01T00:00:00Z"), Date.parse("9999-12-31T23:59:59.999Z")];

/** Hours, and then perhaps minutes, seconds and a fraction. An offset may have them all too. */
const CLOCK = /^([01]\d|2[0-3])(?::?([0-5]\d)(?::?([0-5]\d)(?:[.,](\d{1,9}))?)?)?$/;
/** After the offset, Go writes the zone's name and the reading of its monotonic clock. */
const TIME =
  /^(\d{4}-\d\d-\d\d)(?:[T ]([\d:.,]+)(?: ?(Z|UTC|GMT|[+-][\d:.]+)| ([+-]\d{4}) [\w/+:-]+(?: m=[+-][\d.]+)?)?)?$/i;

/** The nanoseconds past a timestamp's last millisecond. The library takes no subclass of Date. */
const remainders = new WeakMap<Date, bigint>();

type Time = Date | Duration;

const isTime = (value: unknown): value is Time => value instanceof Date || value instanceof Duration;

function nanosOf(time: Time): bigint {
  if (time instanceof Date) return BigInt(time.getTime()) * MILLISECOND + (remainders.get(time) ?? 0n);
  return time.seconds * SECOND + BigInt(time.nanos);
}

function timestampAt(nanos: bigint): Date {
  const remainder = ((nanos % MILLISECOND) + MILLISECOND) % MILLISECOND;
  const date = new Date(Number((nanos - remainder) / MILLISECOND));
  remainders.set(date, remainder);
  return date;
}

function clockNanos(text: string): bigint | undefined {
  const [, hours, minutes = 0, seconds = 0, fraction = ""] = CLOCK.exec(text) ?? [];
  if (hours === undefined) return undefined;
  const whole = (BigInt(hours) * 60n + BigInt(minutes)) * 60n + BigInt(seconds);
  return whole * SECOND + BigInt(fraction.padEnd(9, "0"));
}

function offsetNanos(zone: string): bigint | undefined {
  if (!/^[+-]/.test(zone)) return 0n;
  const size = clockNanos(zone.slice(1));
  return size && zone.startsWith("-") ? -size : size;
}

/** The time that a text stands for, or what is wrong with it. `new Date` would guess a zone, and roll 30 February over. */
export function readTimestamp(text: string): Date | string {
  const [, date, time, plainZone, goZone] = TIME.exec(text) ?? [];
  if (date === undefined) {
    const httpDate = new Date(text);
    if (text.endsWith(" GMT") && httpDate.toUTCString() === text) return httpDate;
    return `${excerpt(text)} is not a time such as "2030-01-31T09:00:00Z" or "2030-01-31 09:00:00+01"`;
  }
  const zone = plainZone ?? goZone;
  if (zone === undefined)
    return `${excerpt(text)} has no time zone; if it is in UTC, add "${time ? "Z" : "T00:00:00Z"}" to it`;
  const [midnight, clock, offset] = [new Date(date), clockNanos(time!), offsetNanos(zone)];
  if (!midnight.toJSON()?.startsWith(date) || clock === undefined || offset === undefined)
    return `${excerpt(text)} is not a real date and time`;
  const read = timestampAt(nanosOf(midnight) + clock - offset);
  return +read >= EARLIEST && +read <= LATEST ? read : `${excerpt(text)} is outside the years 1 to 9999`;
}

/** The sign of `a - b`, if both are timestamps or both are durations. */
export function compareTimes(a: unknown, b: unknown): number | undefined {
  if (!isTime(a) || !isTime(b) || a.constructor !== b.constructor) return undefined;
  return Math.sign(Number(nanosOf(a) - nanosOf(b)));
}

/** `a + b` or `a - b`, if CEL has that for these values. The library would round it to milliseconds. */
export function addTimes(a: unknown, b: unknown, sign: 1n | -1n): Time | undefined {
  if (!isTime(a) || !isTime(b)) return undefined;
  // Each timestamp counts 1: what is left is a timestamp (1), a duration (0) or nothing at all.
  const timestamps = Number(a instanceof Date) + Number(sign) * Number(b instanceof Date);
  const nanos = nanosOf(a) + sign * nanosOf(b);
  if (timestamps === 1) return timestampAt(nanos);
  return timestamps === 0 ? new Duration(nanos / SECOND, Number(nanos % SECOND)) : undefined;
}

/** The time whose fields in UTC are this one's in the zone. The library goes through the machine's own zone. */
export function wallClock(time: Date, timeZone: string): Date {
  const written = time.toLocaleString("en-US", { timeZone, timeZoneName: "longOffset" });
  return timestampAt(nanosOf(time) + offsetNanos(written.split("GMT")[1]!.replace("−", "-"))!);
}

export function dayOfYear(time: Date): bigint {
  return BigInt(Math.floor((time.getTime() - new Date(time).setUTCMonth(0, 1)) / DAY_MS));
}
