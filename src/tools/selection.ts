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
  const { include = [], exclude = [], tools = {} } = selection;
  const matchesNone = (pattern: string): boolean => !offered.some((name) => matches(name, pattern));
  const unknown = {
    include: include.filter(matchesNone),
    exclude: exclude.filter((pattern) => !pattern.includes("*") && matchesNone(pattern)),
    tools: Object.keys(tools).filter((name) => !offered.includes(name)),
  };
  const problems = Object.entries(unknown).flatMap(([field, names]) =>
    names.map((name) => ({ field, message: `there is no tool ${name}` })),
  );
  if (problems.length > 0) {
    throw new InputError(`${owner} offers ${offered.join(", ") || "no tools"}`, problems);
  }
}
