import { visibleText } from "../internal.js";

/** Text from a model, a tool or a file as one line, with every hidden character shown escaped. */
export function terminalText(text: string): string {
  return visibleText(text);
}

/** Like `terminalText`, but line breaks stay. */
export function terminalLines(text: string): string {
  return text.split("\n").map(terminalText).join("\n");
}

/** JSON that is safe to look at. It parses to the same value as `JSON.stringify(value)`. */
export function terminalJson(value: unknown, indent?: number): string {
  return terminalLines(JSON.stringify(value, undefined, indent) ?? "null");
}
