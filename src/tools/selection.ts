import picomatch from "picomatch";
import { InputError } from "../util/errors.js";

export interface Selection {
  include?: string[];
  exclude?: string[];
  tools?: Record<string, unknown>;
}

function matches(name: string, pattern: string): boolean {
  return name === pattern || picomatch.isMatch(name, pattern, { bash: true, dot: true, nonegate: true });
}

/** Why the operator's lists leave a tool out, if they do. */
export function exclusionOf(name: string, { include, exclude }: Selection): string | undefined {
  const excluding = exclude?.find((pattern) => matches(name, pattern));
  if (excluding !== undefined) return `exclude lists ${excluding}`;
  return include?.some((pattern) => matches(name, pattern)) === false
    ? "include does not list it"
    : undefined;
}

/** A misspelt name would leave the real tool exposed or unclassed, so it is an error. */
export function checkSelection(owner: string, offered: readonly string[], selection: Selection): void {
  const named = {
    include: selection.include ?? [],
    exclude: selection.exclude?.filter((pattern) => !pattern.includes("*")) ?? [],
  };
  const problems = [
    ...Object.entries(named).flatMap(([field, patterns]) =>
      patterns
        .filter((pattern) => !offered.some((name) => matches(name, pattern)))
        .map((pattern) => ({ field, message: `there is no tool ${pattern}` })),
    ),
    ...Object.keys(selection.tools ?? {})
      .filter((name) => !offered.includes(name))
      .map((name) => ({ field: "tools", message: `there is no tool ${name}` })),
  ];
  if (problems.length > 0) {
    throw new InputError(`${owner} offers ${offered.join(", ") || "no tools"}`, problems);
  }
}
