import { excerpt, type Json, type JsonObject } from "../util/json.js";
import type { Reversibility, ToolPin } from "../plan/tool-contract.js";
import type { ReviewFact, ReviewFlag } from "./review.js";

/** A count or an exact decimal, with its thousands apart. */
export function figure(number: number | string): string {
  return String(number).replace(/^-?\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
}

export function count(number: number, one: string, many = `${one}s`): string {
  return `${figure(number)} ${number === 1 ? one : many}`;
}

export function listed(names: readonly string[], most = Infinity): string {
  const parts =
    names.length > most ? [...names.slice(0, most), `${figure(names.length - most)} more`] : names;
  return parts.length > 1 ? `${parts.slice(0, -1).join(", ")} and ${parts.at(-1)}` : (parts[0] ?? "");
}

/** A whole value. Quotes keep a string from passing for the review's own words. */
export function literal(value: Json | undefined): string {
  return excerpt(value, Infinity);
}

/** An author may choose an argument's name, so anything but a plain one is quoted. */
export function plainName(name: string): string {
  return /^[\w/.$@-]+$/.test(name) ? name : JSON.stringify(name);
}

/** A read with its arguments, such as `read_file(path: "bill.txt")`. */
export function readWords(tool: string, args: JsonObject = {}): string {
  const given = Object.entries(args).filter(([, value]) => value !== null);
  const shown = given.map(([name, value]) => `${plainName(name)}: ${excerpt(value)}`);
  return shown.length > 0 ? `${tool}(${shown.join(", ")})` : tool;
}

export function span(ms: number): string {
  const minutes = Math.max(Math.round(ms / 60_000), 1);
  if (minutes < 120) return count(minutes, "minute");
  return minutes < 72 * 60
    ? count(Math.round(minutes / 60), "hour")
    : count(Math.round(minutes / 1440), "day");
}

export function moment(at: number, now: number): string {
  const time = new Date(at).toISOString().replace(/T(\d\d:\d\d).*/, " $1 UTC");
  return `${time} (${at > now ? `in ${span(at - now)}` : `${span(now - at)} ago`})`;
}

export function classFlags(reversibility: Reversibility | undefined, pin: ToolPin | undefined): ReviewFlag[] {
  if (reversibility !== "irreversible") return [];
  return pin?.externallyVisible ? ["CANNOT BE UNDONE", "SEEN OUTSIDE"] : ["CANNOT BE UNDONE"];
}

/** The facts that have something to say. */
export function factsOf(entries: [label: string, text: string | false | undefined][]): ReviewFact[] {
  return entries.flatMap(([label, text]) => (text ? [{ label, text }] : []));
}
