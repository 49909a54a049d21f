import { ProtocolError, ProtocolErrorCode, SdkHttpError } from "@modelcontextprotocol/client";
import { NothingHappenedError, OutcomeUnknownError } from "../../util/errors.js";
import { neverConnected, reasonOf } from "../http/network-failure.js";
import { StatusError } from "../http/statuses.js";
import { REPLY_LOST } from "./replies.js";

// What a server's error says about a call. A code alone seldom tells: the SDKs answer "invalid params" both for an
// unknown tool and for a result that they refuse after the tool has run. So their words are read too.

const { InvalidRequest, MethodNotFound, InvalidParams, InternalError, ParseError } = ProtocolErrorCode;

/**
 * The TypeScript SDK has -32000 for a closed connection and -32001 for a timeout; the Python SDK has 408 for a timeout
 * and 0 for an exception. A parse error that names our request is about something else, such as an upstream reply.
 */
const UNKNOWN_CODES = new Set<number>([REPLY_LOST, InternalError, ParseError, -32_000, -32_001, 408, 0]);
/** Headers that do not match the body, and a revision that the server lacks. */
const TRANSPORT_REFUSALS = new Set<number>([-32_020, -32_022]);

/** Each client library has its own words. To take too many of them costs a question, and too few a wrong rollback. */
const LOST_UPSTREAM =
  /timed?[ _-]?out|deadline.?exceeded|disconnect|connection.{0,20}(?:closed|lost|reset|abort|terminat|broken)|(?:closed|lost|reset).{0,10}connection|ECONNRESET|EPIPE|broken pipe|hang up|other side closed|\bEOF\b|bad gateway|server error|service unavailable|(?:status|code|HTTP|error|:\/\/\S{1,500})\W{1,3}5\d\d\b/i;
const BAD_RESULT =
  /output validation error|invalid (?:tools\/call|task creation) result|invalid structured content|has an output schema|unexpected content type/i;
/** FastMCP passes on Pydantic's words. Only the model that it names after the tool's arguments is checked before the tool runs. */
const BAD_PYTHON_RESULT = /^Error executing tool \S+: \d+ validation errors? for (?!\w+Arguments\b)/;
const BAD_CALL =
  /^(?:unknown tool|no such tool|tool (?:\S+ )?(?:not found|disabled)|input validation error|invalid (?:params|parameters|arguments|request parameters|tools\/call request)|missing required)/i;
/** The SDKs' own words, as a proxy passes them on. A tool that has done its work may say the same of a session of its own. */
const LOST_SESSION =
  /^(?:session (?:not found|terminated)$|bad request: (?:no valid session id|server not initialized)|error POSTing to endpoint.*(?:session not found|no valid session id))/i;
/** The older TypeScript SDK puts this before a message, once for each proxy. */
const CODE_PREFIX = /^(?:MCP error (-?\d+): )+/;

/** Whether the server may have forgotten the session. */
export function isSessionLost(error: unknown, hasSession: boolean): boolean {
  if (error instanceof ProtocolError) return LOST_SESSION.test(error.message.replace(CODE_PREFIX, ""));
  if (!(error instanceof SdkHttpError && hasSession)) return false;
  // The specification says 404. Many servers answer 400, and some 401.
  const { status, message } = error;
  return status === 404 || ([400, 401].includes(status) && /session|not initiali[sz]ed/i.test(message));
}

function meaningOf({ code, message }: ProtocolError): "unknown" | "refused" | "failed" {
  const isGateway = code >= 500 && code < 600;
  if (UNKNOWN_CODES.has(code) || isGateway || BAD_RESULT.test(message)) return "unknown";
  if (code === InvalidParams && BAD_CALL.test(message.replace(CODE_PREFIX, ""))) return "refused";
  if (LOST_UPSTREAM.test(message)) return "unknown";
  return code === InvalidRequest || code === MethodNotFound || TRANSPORT_REFUSALS.has(code)
    ? "refused"
    : "failed";
}

export interface FailedCall {
  server: string;
  tool: string;
  hasSession: boolean;
  /** The server has reported progress, or asked us something. A refusal after that is one of a later request. */
  hasBegun: boolean;
  stderr: string;
}

/** The error to throw for a call that got no result. */
export function failureOf(cause: unknown, { server, tool, hasSession, hasBegun, stderr }: FailedCall): Error {
  const reason = reasonOf(cause);
  const isLost = isSessionLost(cause, hasSession);
  if (neverConnected(cause))
    return new NothingHappenedError(`${server} did not take the call: ${reason}`, { cause });
  // Only an HTTP status can show that a lost session kept the call from its handler.
  if (cause instanceof SdkHttpError || cause instanceof StatusError) {
    const message = `${server} answered ${tool} with HTTP ${cause.status}: ${reason}`;
    return new StatusError(message, cause.status, (cause as StatusError).headers, isLost);
  }
  const meaning = cause instanceof ProtocolError && !isLost ? meaningOf(cause) : "unknown";
  if (meaning === "unknown")
    return new OutcomeUnknownError(`${server} gave no result for ${tool}: ${reason}${stderr}`, { cause });
  const message = `${server} refused ${tool}: ${reason}`;
  return meaning === "refused" && !hasBegun
    ? new NothingHappenedError(message, { cause, retry: false })
    : new Error(message, { cause });
}

/** The error to throw for a result with `isError`, which is also how the SDKs report faults of their own. */
export function reportedFailure(text: string, tool: string): Error {
  const [prefix = "", code] = CODE_PREFIX.exec(text) ?? [];
  const words = text.slice(prefix.length);
  // Servers and proxies put words of their own before those of the SDK that they call.
  const [, innerCode] = /MCP error (-?\d+): /.exec(words) ?? [];
  const isUnknown =
    [code, innerCode].some((each) => UNKNOWN_CODES.has(Number(each))) ||
    (code !== undefined && BAD_RESULT.test(words)) ||
    words.includes("Output validation error") ||
    BAD_PYTHON_RESULT.test(words) ||
    LOST_UPSTREAM.test(words);
  // Only what names this very tool counts, since a tool may pass on the error of one that it has called.
  const isRefused =
    [`Tool ${tool} not found`, `Tool ${tool} disabled`, `Unknown tool: ${tool}`].includes(words) ||
    words.startsWith(`Input validation error: Invalid arguments for tool ${tool}:`);
  if (isRefused) return new NothingHappenedError(text, { retry: false });
  return isUnknown ? new OutcomeUnknownError(text) : new Error(text);
}
