import { messageOf } from "../../util/errors.js";

const BEFORE_SENDING = /^(UND_ERR_CONNECT_TIMEOUT|ERR_SSL_WRONG_VERSION_NUMBER)$|CERT|^UNABLE_TO_VERIFY/;

function rootCause(error: unknown): unknown {
  const cause: unknown = error instanceof AggregateError ? error.errors[0] : (error as Error | null)?.cause;
  return cause ? rootCause(cause) : error;
}

/** Whether fetch failed before it had a connection, so that the server saw nothing. */
export function neverConnected(error: unknown): boolean {
  const { syscall, code, message } = (rootCause(error) ?? {}) as Partial<NodeJS.ErrnoException>;
  return (
    syscall === "connect" ||
    syscall === "getaddrinfo" ||
    message === "bad port" ||
    BEFORE_SENDING.test(String(code))
  );
}

/** fetch says only "fetch failed"; the reason is in its cause. */
export function reasonOf(error: unknown): string {
  return messageOf(rootCause(error));
}
