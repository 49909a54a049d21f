import { z } from "zod/v4";
import type { Problem } from "../util/errors.js";
import { copyJson, isObject, NotJsonError, type Json, type Path } from "../util/json.js";
import { valueAt } from "../util/pointer.js";
import { PHASES } from "./document.js";
import { problemsOf } from "./schema-problems.js";

export interface ParsedDocument<T> {
  /** With the faulty keys cut out, so that the rest can still be checked. Undefined if nothing is left. */
  document?: T;
  problems: Problem[];
  /** The document as it was written, if it is JSON. */
  written?: Json;
}

function cut(root: Json, path: Path): boolean {
  const holder = valueAt(root, path.slice(0, -1));
  const key = path.at(-1);
  if (key === undefined) return false;
  if (isObject(holder) && key in holder) return delete holder[key];
  if (!Array.isArray(holder) || !PHASES.some((phase) => phase === path.at(-2)))
    return cut(root, path.slice(0, -1));
  // A placeholder step keeps the indexes of later steps the same in messages.
  holder[Number(key)] = { id: `_unreadable_${path.join("_")}` };
  return true;
}

/** Where only one branch of a union takes this type of value, that branch's issues say what is wrong. */
function narrowed(issue: z.core.$ZodIssue): z.core.$ZodIssue[] {
  if (issue.code !== "invalid_union") return [issue];
  const [branch, another] = issue.errors.filter(
    (issues) => !issues.some(({ code, path }) => code === "invalid_type" && path.length === 0),
  );
  if (!branch || another) return [issue];
  return branch.flatMap((inner) => narrowed({ ...inner, path: [...issue.path, ...inner.path] }));
}

function problemsIn({ issues }: z.ZodError, input: Json): Problem[] {
  return problemsOf(new z.ZodError(issues.flatMap(narrowed)), input);
}

/** Reads a document against its schema, and keeps as much of it as is sound. */
export function parseDocument<T>(
  schema: z.ZodType<T>,
  input: unknown,
  placeholders: Record<string, Json> = {},
): ParsedDocument<T> {
  let written: Json;
  try {
    written = copyJson(input ?? null);
  } catch (error) {
    if (!(error instanceof NotJsonError)) throw error;
    return { problems: [{ path: error.path.slice(0, 12), message: error.message }] };
  }
  if (!isObject(written)) {
    const message =
      written === null ? "the document is empty" : "the document must be an object of keys and values";
    return { written, problems: [{ path: [], message }] };
  }
  let parsed = schema.safeParse(written);
  if (parsed.success) return { document: parsed.data, written, problems: [] };

  const problems = problemsIn(parsed.error, written);
  let rest = structuredClone(written);
  for (let round = 0; round < 4 && !parsed.success; round++) {
    for (const { path = [] } of problemsIn(parsed.error, rest)) cut(rest, path);
    rest = { ...placeholders, ...rest };
    parsed = schema.safeParse(rest);
  }
  return { document: parsed.data, written, problems };
}
