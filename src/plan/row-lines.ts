import type { Json } from "../util/json.js";

// The line of its file that each row of a list parameter stood on.

/** Each entry is a row, from 0, and its line. The rows up to the next entry follow on the next lines. */
export type LineRuns = [row: number, line: number][];

/** Kept beside a list, so that a parameter stays plain data. `rows` is the list as it was read. */
const read = new WeakMap<object, { rows: readonly Json[]; lines: readonly number[] }>();

export function rememberLines(list: Json[], lines: readonly number[]): void {
  read.set(list, { rows: [...list], lines });
}

/** By parameter, the lines of each list that is still as it was read from a file. */
export function linesOfParams(
  params: Record<string, unknown> | undefined,
): Record<string, LineRuns> | undefined {
  const entries = Object.entries(params ?? {}).flatMap(([name, list]) => {
    if (!Array.isArray(list)) return [];
    const { rows, lines = [] } = read.get(list) ?? {};
    if (rows?.length !== list.length || rows.some((row, index) => row !== list[index])) return [];
    const runs = lines.flatMap((line, row): LineRuns => (line - 1 === lines[row - 1] ? [] : [[row, line]]));
    return [[name, runs] as const];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

export function expandLines(runs: LineRuns, rows: number): number[] {
  return runs.flatMap(([row, line], index) =>
    Array.from({ length: (runs[index + 1]?.[0] ?? rows) - row }, (_, offset) => line + offset),
  );
}
