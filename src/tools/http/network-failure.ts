import { causesOf, messageOf } from "../../util/errors.js";

const BEFORE_SENDING = /^(UND_ERR_CONNECT_TIMEOUT|ERR_SSL_WRONG_VERSION_NUMBER)$|CERT|^UNABLE_TO_VERIFY/;

/** Whether fetch failed before it had a connection, so that the server saw nothing. */
export function neverConnected(error: unknown): boolean {
  const { syscall, code, message } = (causesOf(error).at(-1) ?? {}) as Partial<NodeJS.ErrnoException>;
  return (
    syscall === "connect" ||
    syscall === "getaddrinfo" ||
    message === "bad port" ||
    BEFORE_SENDING.test(String(code))
  );
}

/** fetch says only "fetch failed"; the reason is in its cause. */
export function reasonOf(error: unknown): string {
  return messageOf(causesOf(error).at(-1));
}
