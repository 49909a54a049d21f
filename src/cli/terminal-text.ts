import { visibleText } from "../internal.js";

/** Like `visibleText`, but line breaks stay. */
export function terminalLines(text: string): string {
  return text.replace(/[^\n]+/g, (line) => visibleText(line));
}

/** JSON that is safe to look at. It parses to the same value as `JSON.stringify(value)`. */
export function terminalJson(value: unknown, indent?: number): string {
  return terminalLines(JSON.stringify(value, undefined, indent) ?? "null");
}
