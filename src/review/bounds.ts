import { posix } from "node:path";
import { describeConstraint } from "../plan/constraint-words.js";
import { expressionsIn, hasLiteralBound } from "../plan/constraint.js";
import type { Constraint } from "../plan/document.js";
import { expressionOf, unlessFaulty, type Bindings } from "../plan/expression.js";
import { looksLikeDate } from "../util/iso-time.js";
import { isObject, type Json } from "../util/json.js";
import { re2 } from "../util/re2.js";
import { decimalsOf, valueText } from "./money.js";
import { expressionWords } from "./sources.js";

const LONGEST_KNOWN_LIST = 200;
/** A pattern that lets this through lets through any address, path or command. */
const ANYTHING = "Zq9@x.example/../;$(é)";

export function knownValue(source: string, bindings: Bindings): Json | undefined {
  const expression = expressionOf(source);
  return expression.isKnown(bindings) ? unlessFaulty(() => expression.evaluate(bindings)) : undefined;
}

function asOperand(key: string, value: Json | undefined): Json | undefined {
  if (key === "foundIn") return undefined;
  if (key === "in") {
    const members = isObject(value) ? Object.keys(value) : value;
    return Array.isArray(members) && members.length <= LONGEST_KNOWN_LIST ? members : undefined;
  }
  const fits = key.startsWith("not")
    ? typeof value === "string" && looksLikeDate(value)
    : typeof value === "number";
  return fits ? value : undefined;
}

/** A constraint without its `from`, and with each expression that can be told already replaced by its value. */
export function knownBounds({ from: _from, each, ...bounds }: Constraint, bindings: Bindings): Constraint {
  for (const [key, source] of expressionsIn(bounds))
    Object.assign(bounds, { [key]: asOperand(key, knownValue(source, bindings)) ?? source });
  return each ? { ...bounds, each: { ...each, ...knownBounds(each, bindings) } } : bounds;
}

/** A folder, a domain or a pattern could otherwise go on as though it were the next bound. */
const quoted = (text: string): string => (/[\s"]/.test(text) ? JSON.stringify(text) : text);

function forReading(constraint: Constraint, name: string): Constraint {
  const shown = { ...constraint };
  for (const key of ["min", "max"] as const) {
    const bound = shown[key];
    if (typeof bound === "number") shown[key] = valueText(bound, decimalsOf(name, bound));
  }
  for (const key of ["pattern", "pathUnder"] as const) shown[key] &&= quoted(shown[key]);
  for (const key of ["links", "urlUnder", "emailAt"] as const) shown[key] &&= shown[key].map(quoted);
  for (const [key, source] of expressionsIn({ ...constraint, each: undefined }))
    if (!["from", "in", "foundIn"].includes(key)) Object.assign(shown, { [key]: expressionWords(source) });
  shown.each &&= forReading(shown.each, name);
  return shown;
}

/** `name` is that of the argument. */
export function boundWords(constraint: Constraint, name = ""): string {
  return describeConstraint(forReading(constraint, name), expressionWords);
}

/** Whether whoever supplies the value may choose nearly anything, as under `any`, a lone `min` or `.*`. */
export function leavesAll({ pattern, pathUnder, each, ...rest }: Constraint): boolean {
  return !(
    (["from", "in", "foundIn", "max", "notAfter", "sameItems"] as const).some((key) => key in rest) ||
    hasLiteralBound(rest) ||
    (pattern !== undefined && !re2().compile(pattern).testExact(ANYTHING)) ||
    (pathUnder !== undefined && !/^\/+$/.test(posix.normalize(pathUnder.replaceAll("\\", "/")))) ||
    (each !== undefined && !leavesAll(each))
  );
}
