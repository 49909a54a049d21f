import type { z } from "zod/v4";
import type { Problem } from "../util/errors.js";
import { excerpt, type Json, type Path } from "../util/json.js";
import { valueAt } from "../util/pointer.js";

/** What to say when YAML made a number or a boolean of something that had to be text. */
export function wrongType(expected: string, found: Json | undefined): string {
  if (found === undefined) return "is required";
  const retyped = expected.includes("string") && (typeof found === "number" || typeof found === "boolean");
  return `must be ${expected}, not ${excerpt(found)}${retyped ? "; put it in quotes" : ""}`;
}

/** A zod error as one problem per key. */
export function problemsOf(error: z.core.$ZodError, input: unknown, prefix: Path = []): Problem[] {
  return error.issues.flatMap((issue): Problem[] => {
    const at = issue.path.map((key) => (typeof key === "number" ? key : String(key)));
    const path = [...prefix, ...at];
    if (issue.code === "unrecognized_keys") {
      return issue.keys.map((key) => ({ path: [...path, key], message: `unknown key "${key}"` }));
    }
    if (issue.code === "invalid_type" && issue.message.startsWith("Invalid input")) {
      const expected = { record: "object", int: "integer" }[issue.expected as string] ?? issue.expected;
      return [{ path, message: wrongType(expected, valueAt(input as Json, at)) }];
    }
    return [{ path, message: issue.message }];
  });
}

/** Names the place of each problem by its dotted path. */
export function withFields(problems: readonly Problem[]): Problem[] {
  return problems.map((problem) => ({ field: problem.path?.join(".") || undefined, ...problem }));
}

/** What is wrong with a call's arguments, on one line. */
export function describeProblems(problems: readonly Problem[]): string {
  return problems.map(({ path = [], message }) => `${path.join(".")} ${message}`.trim()).join("; ");
}
