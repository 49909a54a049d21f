import { isObject, parseSource, PHASES } from "../../internal.js";
import { isPlanFunction } from "./function-specs.js";

/** A plan may come as text. What cannot be read here is refused when it is validated. */
async function toolsNamedIn(part: unknown): Promise<string[]> {
  if (typeof part === "string") {
    const value = (await parseSource(part).catch(() => undefined))?.value;
    return isObject(value) ? toolsNamedIn(value) : [];
  }
  if (!isObject(part)) return [];
  const parts = ["plan", "calls", ...PHASES].flatMap((key) => part[key] ?? []);
  return [
    ...(typeof part.tool === "string" ? [part.tool] : []),
    ...(await Promise.all(parts.map(toolsNamedIn))).flat(),
  ];
}

/** The hidden tools that a call would use, now or through a plan. A plan's clean-up runs with nobody to refuse it. */
export async function hiddenToolsIn(
  name: string,
  args: unknown,
  hidden: readonly string[] = [],
): Promise<string[]> {
  if (hidden.length === 0) return [];
  const named = [name, ...(isPlanFunction(name) ? await toolsNamedIn(args) : [])];
  return hidden.filter((tool) => named.includes(tool));
}
