import { messageOf, NothingHappenedError, OutcomeUnknownError } from "../../util/errors.js";
import { networkFetch } from "../../util/network.js";
import { Output } from "../output.js";
import { charsetOf } from "./charset.js";
import { neverConnected, reasonOf } from "./network-failure.js";
import { isSafeMethod, type HttpRequest } from "./request.js";
import { StatusError } from "./statuses.js";
import { checkSuccess, type ReplyTests } from "./success.js";

export interface HttpResponse {
  url: URL;
  status: number;
  headers: Headers;
  body: Output;
}

export interface SendOptions {
  isRead: boolean;
  /** The statuses that mean success, besides 2xx. */
  okStatus: readonly number[];
  tests: ReplyTests;
  signal: AbortSignal;
}

const MAX_REDIRECTS = 5;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);

/** fetch keeps a 407 to itself, and fails with no message. */
function failureWords(cause: unknown): string {
  const reason = reasonOf(cause);
  return reason ? `got no complete reply: ${reason}` : "got a reply that cannot be read, such as a 407";
}

async function exchange(
  { method, url, headers, body, label }: HttpRequest,
  signal: AbortSignal,
): Promise<HttpResponse> {
  if (signal.aborted) throw new NothingHappenedError(`${label} was not sent: ${messageOf(signal.reason)}`);
  try {
    const response = await networkFetch(url, { method, headers, body, signal, redirect: "manual" });
    const output = new Output(charsetOf(response.headers));
    for await (const chunk of response.body ?? []) {
      output.add(chunk as Uint8Array);
      if (output.isTooLarge) break;
    }
    return { url, status: response.status, headers: response.headers, body: output };
  } catch (cause) {
    if (neverConnected(cause))
      throw new NothingHappenedError(`${label} was not sent: ${reasonOf(cause)}`, { cause });
    throw new OutcomeUnknownError(`${label} ${failureWords(cause)}`, { cause });
  }
}

/** Resolves an address that a reply names. The request's credentials must not follow it to another host. */
export function onSameOrigin(address: string, from: URL, label: string): URL {
  const url = URL.canParse(address, from.href) ? new URL(address, from) : undefined;
  if (url?.origin === from.origin) return url;
  throw new Error(`${label} points on to ${url?.origin ?? "a malformed address"}, which is not followed`);
}

function failureOf({ label }: HttpRequest, { status, headers, body }: HttpResponse): Error {
  const detail = REDIRECTS.has(status)
    ? `it is not sent again to ${headers.get("location")?.split("?")[0]}`
    : body.text.trim();
  return new StatusError(`${label} answered ${status}${detail && `: ${detail}`}`, status, headers);
}

/** Sends a request once, and gives its reply if that means success. Only a read follows a redirect. */
export async function send(
  request: HttpRequest,
  { isRead, okStatus, tests, signal }: SendOptions,
): Promise<HttpResponse> {
  const follows = isRead && isSafeMethod(request.method);
  let reply = await exchange(request, signal);
  for (let redirects = 0; ; redirects++) {
    const { status, headers } = reply;
    if (status < 300 || okStatus.includes(status)) {
      // A status that the operator has accepted may well come with `ok: false`.
      if (status < 300 || tests.success) checkSuccess(tests, reply, `${request.label} answered ${status}`);
      return reply;
    }
    const location = headers.get("location");
    if (!follows || !REDIRECTS.has(status) || location === null) throw failureOf(request, reply);
    if (redirects === MAX_REDIRECTS)
      throw new Error(`${request.label} redirects more than ${redirects} times`);
    reply = await exchange({ ...request, url: onSameOrigin(location, reply.url, request.label) }, signal);
  }
}
