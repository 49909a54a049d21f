import { causesOf, messageOf } from "../../util/errors.js";
import { BAD_PROXY } from "../../util/network.js";

const BEFORE_SENDING = /^(UND_ERR_CONNECT_TIMEOUT|ERR_SSL_WRONG_VERSION_NUMBER)$|CERT|^UNABLE_TO_VERIFY/;
const PROXY_FAILURES = new Set([BAD_PROXY, "UND_ERR_PRX_CONN", "UND_ERR_PRX_TLS"]);
/** undici has no code of its own for these. */
const PROXY_REFUSAL = /^Proxy (response \(\d+\) !== 200|Authentication Required)/;

/** Whether fetch failed before it had a connection, so that the server saw nothing. */
export function neverConnected(error: unknown): boolean {
  const causes = causesOf(error) as (Partial<NodeJS.ErrnoException> | undefined)[];
  const { syscall, code, message } = causes.at(-1) ?? {};
  return (
    syscall === "connect" ||
    syscall === "getaddrinfo" ||
    message === "bad port" ||
    BEFORE_SENDING.test(String(code)) ||
    PROXY_REFUSAL.test(String(message)) ||
    causes.some((cause) => PROXY_FAILURES.has(String(cause?.code)))
  );
}

/** fetch says only "fetch failed"; the reason is in its cause. */
export function reasonOf(error: unknown): string {
  return messageOf(causesOf(error).at(-1));
}
