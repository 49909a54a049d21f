import type { Reversibility, ToolPin } from "../plan/tool-contract.js";
import { excerpt, type Json, type JsonObject } from "../util/json.js";
import type { ReviewFact, ReviewFlag } from "./review.js";

export const ANSWER_LABEL = "The model's answer";

/** A whole value as JSON. The quotes keep a string from being mistaken for the review's own text. */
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

export function classFlags(reversibility: Reversibility | undefined, pin: ToolPin | undefined): ReviewFlag[] {
  if (reversibility !== "irreversible") return [];
  return pin?.externallyVisible ? ["CANNOT BE UNDONE", "SEEN OUTSIDE"] : ["CANNOT BE UNDONE"];
}

/** The entries whose text is not empty, as facts. */
export function factsOf(entries: [label: string, text: string | false | undefined][]): ReviewFact[] {
  return entries.flatMap(([label, text]) => (text ? [{ label, text }] : []));
}
