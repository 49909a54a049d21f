import { stripVTControlCharacters } from "node:util";
import { MASKED } from "../plan/masked-text.js";
import type { ToolContract } from "../plan/tool-contract.js";
import { maskMessage } from "../policy/mask-message.js";
import { maskFields } from "../policy/mask.js";
import { neverConnected } from "../tools/http/network-failure.js";
import { StatusError, statusMeaning, throttleIn, type Throttle } from "../tools/http/statuses.js";
import { OmittedOutput } from "../tools/omitted-output.js";
import type { Secrets } from "../tools/secrets.js";
import { ServerDownError } from "../tools/tool-source.js";
import { causesOf, messageOf, type NothingHappenedError, STDERR_HEADING } from "../util/errors.js";
import type { Json, JsonObject } from "../util/json.js";
import { JsonCopier, type Concealer } from "./stored-value.js";

/** What came of calling a handler, with secrets and masked fields taken out. */
export type ToolResult =
  | {
      status: "done";
      result: Json;
      /** The result as the handler gave it, where something had to be taken out. */
      raw?: Json;
      /** Why the result could not be kept. */
      omitted?: string;
      /** The handler returned nothing. */
      isVoid?: true;
      content?: JsonObject[];
    }
  | Failure;

export interface Failure {
  status: "failed" | "unknown" | "not-done";
  error: string;
  mayStillArrive?: true;
  /** The service asks its caller to slow down. */
  throttle?: Throttle | undefined;
  /** The tool or its service turned this very call down. A `definite` refusal is not worth a retry. */
  refusal?: "plain" | "definite" | undefined;
}

/** The handler has not returned in time, and may yet act. */
export class TimeoutError extends Error {
  override readonly name = "TimeoutError";
}

const LONGEST_ERROR = 4000;
const PRINTED_BYTES = /<Buffer [^<>]*>|Uint8Array\(\d+\) \[[^[\]]*\]/g;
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
  return new JsonCopier().copy(value);
}

/** What must be kept out of all that one call gives back. */
export interface Hidden {
  masked: ReadonlySet<string>;
  secrets: Secrets;
  /** The call's arguments, whose masked values a message may repeat. */
  args: JsonObject;
}

/** A handler's error or progress message, as it may be stored and shown. */
export function shownMessage(text: string, { masked, secrets, args }: Hidden): string {
  // Nothing could be found between colour codes, or in bytes, which are printed as numbers and cut short.
  const readable =
    masked.size > 0 || secrets.areKnown
      ? stripVTControlCharacters(text).replace(PRINTED_BYTES, "[bytes]")
      : text;
  return maskMessage(secrets.hideIn(readable), masked, args);
}

function concealerOf(hidden: Hidden): Concealer {
  return {
    errorText: (text) => shownMessage(text, hidden),
    text: (text) => maskFields(hidden.secrets.hideIn(text), hidden.masked) as string,
    pairValue: (key, value) =>
      typeof key === "string" && hidden.masked.has(key.toLowerCase()) ? MASKED : value,
  };
}

/** Never throws: whatever is wrong with a result, the call has run. */
export function successOf(value: unknown, hidden: Hidden, content?: JsonObject[]): ToolResult {
  const { masked, secrets } = hidden;
  if (value === undefined && !content) return { status: "done", result: null, isVoid: true };
  if (value instanceof OmittedOutput) {
    const omitted = shortened(shownMessage(value.outputOmitted, hidden));
    return { status: "done", result: { outputOmitted: omitted }, omitted };
  }
  try {
    const copier = new JsonCopier();
    const raw = copier.copy(value);
    const shown =
      copier.needsConcealer && (masked.size > 0 || secrets.areKnown)
        ? new JsonCopier(concealerOf(hidden)).copy(value)
        : raw;
    const result = secrets.hide(maskFields(shown, masked));
    if (result !== raw) return { status: "done", result, raw };
    return content && masked.size === 0
      ? { status: "done", result, content: secrets.hide(content) as JsonObject[] }
      : { status: "done", result };
  } catch (error) {
    return { status: "done", result: null, omitted: shownMessage(messageOf(error), hidden).split("\n")[0] };
  }
}

function isAnswerLost(error: unknown): boolean {
  return (causesOf(error) as Partial<NodeJS.ErrnoException>[]).some(
    (cause) =>
      ["OutcomeUnknownError", "TimeoutError", "AbortError"].includes(cause?.name ?? "") ||
      LOST_CONNECTION.has(cause?.code ?? ""),
  );
}

/** An error is cut only here, after what it hides has been found in the whole of it. Its cause may stand at either end. */
function shortened(text: string): string {
  const second = text.indexOf(STDERR_HEADING);
  if (second < 0) return endsOf(text, LONGEST_ERROR);
  const first = endsOf(
    text.slice(0, second),
    Math.max(LONGEST_ERROR / 2, LONGEST_ERROR - text.length + second),
  );
  return first + endsOf(text.slice(second), LONGEST_ERROR - first.length);
}

function endsOf(text: string, length: number): string {
  const half = Math.floor(length / 2);
  return (text.length > length ? `${text.slice(0, half - 1)}…${text.slice(-half)}` : text).toWellFormed();
}

/** What an error says of its call's effect. Errors are told apart by name, since a tool may come with its own copy of this package. */
function meaningOf(error: unknown, isWrite: boolean, { statuses }: ToolContract): Omit<Failure, "error"> {
  if (error instanceof Error && error.name === "NothingHappenedError") {
    const [{ retry }, throttle] = [error as NothingHappenedError, throttleIn(error)];
    if (throttle) return { status: "not-done", throttle };
    if (neverConnected(error) || error.cause instanceof ServerDownError) return { status: "not-done" };
    return { status: "not-done", refusal: retry === false ? "definite" : "plain" };
  }
  if (isAnswerLost(error)) return { status: "unknown" };
  const { status = 0, list, throttle } = statusMeaning(error, statuses) ?? {};
  // A handler may have made other requests before the one that was refused, unless its tool says otherwise.
  const coversCall = error instanceof StatusError || statuses !== undefined || !isWrite;
  if (list !== "refused" || !coversCall) return { status: list === "unknown" ? list : "failed", throttle };
  // A service that is down, or has run out of time, has not judged the call.
  const mayPass = throttle !== undefined || status >= 500 || status === 408 || (error as StatusError).mayPass;
  return { status: "not-done", throttle, refusal: mayPass ? undefined : "definite" };
}

export function failureOf(error: unknown, isWrite: boolean, tool: ToolContract, hidden: Hidden): Failure {
  let text: string;
  try {
    text = shortened(shownMessage(messageOf(error), hidden));
  } catch {
    text = "it threw a value that cannot be shown";
  }
  if (isWrite && error instanceof TimeoutError)
    return { status: "unknown", error: text, mayStillArrive: true };
  return { ...meaningOf(error, isWrite, tool), ...(!isWrite && { status: "not-done" }), error: text };
}
