import pg from "pg";
import { InfrastructureError, InputError, messageOf } from "../util/errors.js";
import { lacksTls, refusesWay, tlsOf, type Tls } from "./postgres-tls.js";

/** A `/`, `?` or `#` in a password ends the host early, and the rest would be sent as the database's name. */
const HAS_STRAY_AT = /^\w+:\/\/[^/?#]*(?:\/[^?]*|(?:\/[^?]*)?\?[^=]*|#.*)@/;

/** `place` names the database in a message. The URL itself is never shown, since it may hold the password. */
function readUrl(url: string): ReturnType<typeof tlsOf> & { place: string } {
  const advice = "Percent-encode any / ? # @ or % in its password, or set PGPASSWORD instead.";
  if (HAS_STRAY_AT.test(url)) throw new InputError(`The store's URL has an @ after its host. ${advice}`);
  try {
    const { config, ways } = tlsOf(url);
    const { host, port, database } = new pg.Client({ ...config, ssl: ways[0] });
    return { config, ways, place: `${host}:${port}/${database}` };
  } catch (error) {
    const isMalformed = error instanceof TypeError || error instanceof URIError;
    throw new InputError(
      `The store's URL cannot be used: ${messageOf(error)}.${isMalformed ? ` ${advice}` : ""}`,
    );
  }
}

/**
 * Behind a pooler, each transaction may run in another session, which other clients use too. A setting would leak to
 * them, and a prepared statement's name could run one of theirs. So such a connection gets neither.
 */
async function setUpSession(client: pg.ClientBase, setting: [name: string, value: string]): Promise<void> {
  // A pooler makes up the process id that it tells its clients.
  const { processID } = client as pg.ClientBase & { processID: number | null };
  const sql = "SELECT set_config($1, $2, false) WHERE pg_backend_pid() = $3";
  if ((await client.query(sql, [...setting, processID])).rowCount === 1) return;
  const send = client.query.bind(client) as (...args: unknown[]) => never;
  client.query = (statement: string | object, ...rest: unknown[]) =>
    send(typeof statement === "string" ? statement : { ...statement, name: undefined }, ...rest);
}

type OnConnect = (error: Error | undefined, client: pg.PoolClient | undefined, release: () => void) => void;

/** Connections on which statements are sent without waiting for the answers to earlier ones. */
export class PostgresPool extends pg.Pool {
  readonly #place: string;
  readonly #ways: Tls[];

  /** `setting` is made on each new connection that has a session of its own, so it may only be one for speed. */
  constructor(url: string, max: number, setting: [name: string, value: string]) {
    const { config, ways, place } = readUrl(url);
    const options = { pipeline: true, keepAlive: true, fallback_application_name: "asplanned" };
    super({
      ...options,
      ...config,
      ssl: ways[0],
      // oxlint-disable-next-line typescript/no-misused-promises -- The pool awaits it, though its types do not say so.
      onConnect: (client) => setUpSession(client, setting),
      max,
      allowExitOnIdle: true,
      connectionTimeoutMillis: 10_000,
      // A server that has vanished sends nothing, not even a reset.
      query_timeout: 30_000,
    });
    this.#place = place;
    this.#ways = ways;
    // A lost connection fails its next query, and must not crash the process before that.
    this.on("error", () => {});
    this.on("connect", (client) => client.on("error", () => {}));
  }

  override connect(): Promise<pg.PoolClient>;
  override connect(callback: OnConnect): void;
  override connect(callback?: OnConnect): Promise<pg.PoolClient> | void {
    const connecting = this.#connect();
    if (!callback) return connecting;
    connecting.then(
      (client) => callback(undefined, client, client.release.bind(client)),
      (error: Error) => callback(error, undefined, () => {}),
    );
  }

  /** With `prefer` and `allow`, a refusal is followed by a try the other way, which later connections then start with. */
  async #connect(earlier?: Error): Promise<pg.PoolClient> {
    const tried = this.options.ssl;
    try {
      return await super.connect();
    } catch (thrown) {
      const error = thrown as Error;
      const other = this.#ways.find((way) => way !== tried);
      if (other !== undefined && refusesWay(error)) {
        this.options.ssl = other;
        if (!earlier) return this.#connect(error);
      }
      if (!earlier || lacksTls(earlier) || earlier.message === error.message) throw error;
      throw new Error(`${earlier.message}; then ${error.message}`, { cause: error });
    }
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
