import type { StatusLists } from "../../plan/tool-contract.js";

// What an HTTP status says about a call, whichever source of tools received it.

const DEFAULT_LISTS: Required<StatusLists> = {
  refused: [400, 401, 403, 404, 422, 429],
  // A 302 may follow a write that worked, or lead to a sign-in page.
  unknown: [302, "5xx"],
};

/** A reply that is no success. It has the fields that SDKs give their own errors, and is read like those. */
export class StatusError extends Error {
  constructor(
    message: string,
    readonly status: number,
    readonly headers?: Headers,
    /** If it is a refusal, it is not of this call, which is worth sending again. */
    readonly mayPass = false,
  ) {
    super(message);
  }
}

interface Reply {
  status?: unknown;
  statusCode?: unknown;
  headers?: unknown;
}

export interface Throttle {
  /** How long the service asks its caller to wait, if it says. */
  afterMs: number | undefined;
}

export interface StatusMeaning {
  status: number;
  /** The list that holds the status. */
  list: keyof StatusLists | undefined;
  throttle: Throttle | undefined;
}

/** SDKs keep headers in a `Headers`, a Map or a plain object. */
function headerOf(headers: unknown, name: string): string | undefined {
  const { get } = (headers ?? {}) as Partial<Headers>;
  const value: unknown =
    typeof get === "function"
      ? get.call(headers, name)
      : Object.entries(headers ?? {}).find(([key]) => key.toLowerCase() === name)?.[1];
  return typeof value === "string" || typeof value === "number" ? String(value).trim() : undefined;
}

/** A number of seconds above this is a time since 1970, as GitHub sends it, and not a length of time. */
const EPOCH_SECONDS = 1e9;

export function throttleOf(status: number, headers: unknown, message = ""): Throttle | undefined {
  const header = (name: string): string | undefined => headerOf(headers, name);
  const isUsedUp = (header("x-ratelimit-remaining") ?? header("ratelimit-remaining")) === "0";
  const reset = isUsedUp ? (header("x-ratelimit-reset") ?? header("ratelimit-reset")) : undefined;
  const retryAfter = header("retry-after");
  const isLimited = status === 429 || (status === 403 && (isUsedUp || /rate.?limit/i.test(message)));
  if (!isLimited && (retryAfter === undefined || (status < 500 && status !== 403))) return undefined;

  // GitHub asks for a minute where it names no time, and may ban a client that comes sooner.
  const given = retryAfter ?? reset ?? (/secondary rate limit/i.test(message) ? "60" : "");
  const seconds = /^\d+(\.\d+)?$/.test(given) ? Number(given) : undefined;
  if (seconds !== undefined && seconds < EPOCH_SECONDS) return { afterMs: seconds * 1000 };
  // A time is measured on the service's own clock, since ours may differ.
  const now = Date.parse(header("date") ?? "") || Date.now();
  const until = seconds === undefined ? Date.parse(given) : seconds * 1000;
  return { afterMs: until > now ? until - now : undefined };
}

/** A status that is named outweighs `5xx`. One that both lists name is unknown. */
function listOf(status: number, given: StatusLists | undefined): StatusMeaning["list"] {
  const { refused = DEFAULT_LISTS.refused, unknown = DEFAULT_LISTS.unknown } = given ?? {};
  if (unknown.includes(status)) return "unknown";
  if (refused.includes(status)) return "refused";
  return status >= 500 && unknown.includes("5xx") ? "unknown" : undefined;
}

/** Only the error itself is read, not its cause: a tool that has already done some work wraps the error, to say so. */
export function statusMeaning(error: unknown, lists: StatusLists | undefined): StatusMeaning | undefined {
  const own = (error ?? {}) as Reply & { response?: Reply | null; message?: unknown };
  const { response, message } = own;
  const status = [own.status, own.statusCode, response?.status, response?.statusCode].find(
    (each): each is number => typeof each === "number" && each >= 300 && each < 600,
  );
  if (status === undefined) return undefined;
  const throttle = throttleOf(status, own.headers ?? response?.headers, String(message));
  return { status, list: listOf(status, lists), throttle };
}

/** Whether an error asks its caller to slow down, by its status or in so many words. */
export function throttleIn(error: unknown): Throttle | undefined {
  const { retryAfterMs } = (error ?? {}) as { retryAfterMs?: number };
  if (retryAfterMs === undefined) return statusMeaning(error, undefined)?.throttle;
  // It is NaN where a tool has read a header that was not there.
  return { afterMs: retryAfterMs >= 0 ? retryAfterMs : undefined };
}
