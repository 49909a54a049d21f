import pg from "pg";
import { InfrastructureError, InputError, messageOf } from "../util/errors.js";

/** A `/`, `?` or `#` in a password ends the host early, and the rest would be sent as the database's name. */
const HAS_STRAY_AT = /^\w+:\/\/[^/?#]*(?:\/[^?]*|(?:\/[^?]*)?\?[^=]*|#.*)@/;

/** Names the database in a message. The URL itself is never shown, since it may hold the password. */
function placeOf(url: string): string {
  const advice = "Percent-encode any / ? # @ or % in its password, or set PGPASSWORD instead.";
  if (HAS_STRAY_AT.test(url)) throw new InputError(`The store's URL has an @ after its host. ${advice}`);
  try {
    const { host, port, database } = new pg.Client(url);
    return `${host}:${port}/${database}`;
  } catch (error) {
    const isMalformed = error instanceof TypeError || error instanceof URIError;
    throw new InputError(
      `The store's URL cannot be used: ${messageOf(error)}.${isMalformed ? ` ${advice}` : ""}`,
    );
  }
}

/** Connections on which statements are sent without waiting for the answers to earlier ones. */
export class PostgresPool extends pg.Pool {
  readonly #place: string;

  /** `setting` is made on each new connection. */
  constructor(url: string, max: number, setting: string) {
    const config = { pipeline: true, keepAlive: true, fallback_application_name: "asplanned" };
    super({
      ...config,
      connectionString: url,
      max,
      allowExitOnIdle: true,
      connectionTimeoutMillis: 10_000,
      // A server that has vanished sends nothing, not even a reset.
      query_timeout: 30_000,
    });
    this.#place = placeOf(url);
    // A lost connection fails its next query, and must not crash the process before that.
    this.on("error", () => {});
    this.on("connect", (client) => {
      client.on("error", () => {});
      client.query(`SET ${setting}`).catch(() => {});
    });
  }

  /** Turns any failure of `work` into an InfrastructureError. */
  async wrapErrors<T>(work: Promise<T>): Promise<T> {
    try {
      return await work;
    } catch (cause) {
      // A host with several addresses fails with one error for each, and no message of its own.
      const reason = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause);
      throw new InfrastructureError(`The store ${this.#place} cannot be used: ${reason}`, { cause });
    }
  }
}
