import { NothingHappenedError } from "../../util/errors.js";
import { own, textOf, type Json } from "../../util/json.js";
import type { RequestConfig } from "./config.js";

// Values as the name=value pairs of a query or a form.

const pair = (name: string, value: Json): string =>
  `${encodeURIComponent(name)}=${encodeURIComponent(textOf(value))}`;

function ambiguous(name: string, what: string): Error {
  return new NothingHappenedError(`${name} holds ${what}, so the service would read another value`, {
    retry: false,
  });
}

/** An object's members are written name[key]. A server that reads those takes a list only as name[] or name[0]. */
function nestedPairs(name: string, value: Json, hasBrackets: boolean): string[] {
  if (value === null) return [];
  if (typeof value !== "object") return [pair(name, value)];
  if (Array.isArray(value)) {
    if (value.length === 0) return [pair(name, "")];
    if (value.includes(null)) throw ambiguous(name, "a null in a list");
    if (value.every((element) => typeof element !== "object")) {
      const repeated = hasBrackets && !name.endsWith("[]") ? `${name}[]` : name;
      return value.flatMap((element) => nestedPairs(repeated, element, true));
    }
  }
  if (Object.keys(value).some((key) => /[[\]]/.test(key))) throw ambiguous(name, "a key with a bracket");
  return Object.entries(value).flatMap(([key, member]) => nestedPairs(`${name}[${key}]`, member, true));
}

export function pairsOf(name: string, value: Json, { separators, styles }: RequestConfig): string[] {
  const [separator, style] = [own(separators, name), own(styles, name)];
  if (separator && Array.isArray(value)) {
    if (value.some((element) => element === null || textOf(element).includes(separator)))
      throw ambiguous(name, `a null, or an element with "${separator}" in it`);
    return [pair(name, value.map(textOf).join(separator))];
  }
  if (style === "jsonEach" && Array.isArray(value) && value.length > 0 && !value.includes(null))
    return value.map((element) => pair(name, element));
  return style === "json" && value !== null
    ? [pair(name, value)]
    : nestedPairs(name, value, style === "brackets");
}
