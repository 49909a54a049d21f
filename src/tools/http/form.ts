import { own, textOf, type Json } from "../../util/json.js";
import type { RequestConfig } from "./config.js";

// Values as the name=value pairs of a query or a form.

const pair = (name: string, value: Json): string =>
  `${encodeURIComponent(name)}=${encodeURIComponent(textOf(value))}`;

/** An object's members are written name[key]. A server that reads those takes a list only as name[] or name[0]. */
function nestedPairs(name: string, value: Json, hasBrackets: boolean): string[] {
  if (value === null) return [];
  if (typeof value !== "object") return [pair(name, value)];
  if (Array.isArray(value)) {
    if (value.length === 0) return [pair(name, "")];
    if (value.every((element) => typeof element !== "object" || element === null)) {
      const repeated = hasBrackets && !name.endsWith("[]") ? `${name}[]` : name;
      return value.flatMap((element) => nestedPairs(repeated, element, true));
    }
  }
  return Object.entries(value).flatMap(([key, member]) => nestedPairs(`${name}[${key}]`, member, true));
}

export function pairsOf(name: string, value: Json, { separators, styles }: RequestConfig): string[] {
  const [separator, style] = [own(separators, name), own(styles, name)];
  if (separator && Array.isArray(value)) return [pair(name, value.map(textOf).join(separator))];
  return style === "json" && value !== null
    ? [pair(name, value)]
    : nestedPairs(name, value, style === "brackets");
}
