import { maskFields, maskQuoted } from "../policy/mask.js";
import type { Secrets } from "../tools/secrets.js";
import { causesOf, messageOf } from "../util/errors.js";
import type { Json, JsonObject } from "../util/json.js";
import { LIMITS } from "../util/limits.js";

/** What came of calling a handler, with secrets and masked fields taken out. */
export type ToolResult =
  | {
      status: "done";
      result: Json;
      /** The result as the handler gave it, where something had to be taken out. */
      raw?: Json;
      /** Why the result could not be kept. */
      omitted?: string;
      content?: JsonObject[];
    }
  | { status: "failed" | "unknown" | "not-done"; error: string; mayStillArrive?: true };

/** The handler has not returned in time, and may yet act. */
export class TimeoutError extends Error {
  override readonly name = "TimeoutError";
}

const DEEPEST_RESULT = 500;
const LONGEST_ERROR = 4000;
const LOST_CONNECTION = new Set([
  "ECONNRESET",
  "EPIPE",
  "ETIMEDOUT",
  "UND_ERR_SOCKET",
  "UND_ERR_HEADERS_TIMEOUT",
  "UND_ERR_BODY_TIMEOUT",
]);

/** The value as it will read back from the journal, so that a resumed run sees what a live one saw. */
export function asStored(value: unknown): Json {
  let text: string | undefined;
  try {
    text = JSON.stringify(value);
  } catch {
    text = JSON.stringify(value, (_, part: unknown) => (typeof part === "bigint" ? part.toString() : part));
  }
  if (text === undefined) return null;
  if (text.length > LIMITS.resultBytes) throw new Error(`it is larger than ${LIMITS.resultBytes >> 20} MB`);
  const stored = JSON.parse(text) as Json;
  if (text.length > 2 * DEEPEST_RESULT && isDeeperThan(stored, DEEPEST_RESULT))
    throw new Error(`it is nested more than ${DEEPEST_RESULT} levels deep`);
  return stored;
}

function isDeeperThan(value: Json, levels: number): boolean {
  return (
    typeof value === "object" &&
    value !== null &&
    (levels === 0 || Object.values(value).some((member) => isDeeperThan(member, levels - 1)))
  );
}

/** Never throws: whatever is wrong with a result, the call has run. */
export function successOf(
  value: unknown,
  masked: ReadonlySet<string>,
  secrets: Secrets,
  content?: JsonObject[],
): ToolResult {
  try {
    const raw = asStored(value);
    const result = secrets.hide(maskFields(raw, masked));
    if (result !== raw) return { status: "done", result, raw };
    return content && masked.size === 0
      ? { status: "done", result, content: secrets.hide(content) as JsonObject[] }
      : { status: "done", result };
  } catch (error) {
    return { status: "done", result: null, omitted: secrets.hideIn(messageOf(error)).split("\n")[0] };
  }
}

function isAnswerLost(error: unknown): boolean {
  return (causesOf(error) as Partial<NodeJS.ErrnoException>[]).some(
    (cause) =>
      ["OutcomeUnknownError", "TimeoutError", "AbortError"].includes(cause?.name ?? "") ||
      LOST_CONNECTION.has(cause?.code ?? ""),
  );
}

/** Errors are told apart by name, since a tool may come with its own copy of this package. */
export function failureOf(
  error: unknown,
  isWrite: boolean,
  masked: ReadonlySet<string>,
  secrets: Secrets,
): ToolResult {
  let text: string;
  try {
    text = maskQuoted(secrets.hideIn(messageOf(error)).slice(0, LONGEST_ERROR), masked).toWellFormed();
  } catch {
    text = "it threw a value that cannot be shown";
  }
  const isHarmless = !isWrite || (error instanceof Error && error.name === "NothingHappenedError");
  if (isWrite && error instanceof TimeoutError)
    return { status: "unknown", error: text, mayStillArrive: true };
  return { status: isHarmless ? "not-done" : isAnswerLost(error) ? "unknown" : "failed", error: text };
}
