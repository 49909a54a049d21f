import type { Logger } from "../state/emitter.js";
import type { Secrets } from "../tools/secrets.js";
import lazy from "../util/lazy-modules.cjs";

function defaultLogger(): Logger {
  const create = lazy.pino();
  const level = process.env.ASPLANNED_LOG ?? "";
  return create(
    { level: level in create.levels.values || level === "silent" ? level : "warn", base: null },
    create.destination({ fd: 2, sync: true }),
  );
}

/** Hides secrets in each message. pino is loaded only when the first message is logged. */
export function loggerOf(given: Logger | undefined, secrets: Secrets): Logger {
  let logger = given;
  return {
    debug: (details, message) => (logger ??= defaultLogger()).debug(details, secrets.hideIn(message)),
    warn: (details, message) => (logger ??= defaultLogger()).warn(details, secrets.hideIn(message)),
  };
}
