import { ANY_SECRET_PLACEHOLDER } from "./secret-reference.js";

/** What stands for a value that the policy hides. */
export const MASKED = "[masked]";

export const holdsMask = (value: unknown): value is string =>
  typeof value === "string" && value.includes(MASKED);

/** The parts of a text that stand between its masks and secrets. */
export function shownParts(text: string): string[] {
  return text.split(MASKED).flatMap((part) => part.split(ANY_SECRET_PLACEHOLDER));
}

/** Whether a value could equal this text, whatever its masked parts hide. */
export function mayEqual(masked: string, other: unknown): boolean {
  if (masked === MASKED || holdsMask(other)) return true;
  const parts = masked.split(MASKED);
  // A mask puts quotation marks around a value that had none.
  const [start, end] = [parts[0]!.replace(/\\*["']$/, ""), parts.at(-1)!.replace(/^\\*["']/, "")];
  return typeof other === "string" && other !== "" && other.startsWith(start) && other.endsWith(end);
}
