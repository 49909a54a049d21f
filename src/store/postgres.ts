import pg from "pg";
import { InputError } from "../util/errors.js";
import { getOrCreate } from "../util/maps.js";
import type { Driver, Row, Script } from "./driver.js";
import { dialect, LOCK } from "./postgres-dialect.js";
import { PostgresPool } from "./postgres-pool.js";

/** How long a client that has gone silent keeps its locks. Half of the default lease. */
const SILENCE_MS = 5000;

// Every commit is synced, even if `durable` is false. This process can outlive a crash of the server, and would then
// continue from events that the server has lost.
const BEGIN = `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL synchronous_commit = on; SET LOCAL plan_cache_mode = auto;
  SET LOCAL idle_in_transaction_session_timeout = ${SILENCE_MS}; SET LOCAL tcp_user_timeout = ${SILENCE_MS}`;

const GIVES_NOTHING = /^(?:INSERT|UPDATE|DELETE|CREATE|SELECT FROM)\b(?!.*\bRETURNING\b)/s;

// pg gives a BIGINT as text. This is set for our statements only, since graphile-worker relies on that.
const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);

interface Statement {
  name: string;
  text: string;
  /** False if the script can go on before it has run. */
  givesRows: boolean;
}

/** A connection, with the statements that go out with its next round trip. */
interface Connection {
  client: pg.PoolClient;
  unsent: pg.QueryConfig[];
  isBroken: boolean;
  /** Called when the transaction ends. Each lets the next script in this process ask for that lock. */
  lockReleases: (() => void)[];
}

/** A commit takes two round trips: one locks and reads, and one writes and commits. */
class PostgresDriver implements Driver {
  readonly dialect = dialect;
  readonly #statements = new Map<string, Statement>();
  readonly #lockQueues = new Map<string, Promise<void>>();
  #closed: Promise<void> | undefined;

  constructor(private readonly pool: PostgresPool) {}

  read<T>(script: Script<T>): Promise<T> {
    return this.#withConnection((connection) => this.#run(connection, script, false));
  }

  write<T>(script: Script<T>): Promise<T> {
    return this.#withConnection(async (connection) => {
      connection.unsent.push({ text: BEGIN });
      try {
        const result = await this.#run(connection, script, true);
        await this.#send(connection, { text: "COMMIT" });
        return result;
      } catch (error) {
        connection.unsent = [];
        if (!connection.isBroken) await this.#send(connection, { text: "ROLLBACK" }).catch(() => {});
        throw error;
      }
    });
  }

  close(): Promise<void> {
    return (this.#closed ??= this.pool.end());
  }

  /** A connection that has failed is closed, which also rolls its transaction back. */
  async #withConnection<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
    const client = await this.pool.wrapErrors(this.pool.connect());
    const connection: Connection = { client, unsent: [], isBroken: false, lockReleases: [] };
    try {
      return await work(connection);
    } finally {
      client.release(connection.isBroken);
      for (const release of connection.lockReleases) release();
    }
  }

  async #run<T>(connection: Connection, script: Script<T>, willCommit: boolean): Promise<T> {
    let step = script.next([]);
    while (!step.done) {
      const { sql, params } = step.value;
      const { name, text, givesRows } = this.#statementOf(sql);
      const isAwaited = givesRows || !willCommit;
      const statement = { name, text, types, values: [...params] };
      if (sql === LOCK)
        for (const lock of String(params[0]).split(",")) await this.#queueForLock(connection, lock);
      if (!isAwaited) connection.unsent.push(statement);
      step = script.next(isAwaited ? await this.#send(connection, statement) : []);
    }
    return step.value;
  }

  /** Gives the last statement's rows, unless any of them failed. */
  async #send(connection: Connection, last: pg.QueryConfig): Promise<Row[]> {
    const { client } = connection;
    // pg has no option to send several statements in one packet, so its socket is corked here.
    const { stream } = client.connection;
    stream.cork();
    const answers = [...connection.unsent.splice(0), last].map((statement) => client.query<Row>(statement));
    stream.uncork();
    try {
      return (await this.pool.wrapErrors(Promise.all(answers))).at(-1)!.rows;
    } catch (error) {
      connection.isBroken = true;
      throw error;
    }
  }

  /**
   * Waits until no other connection of this process holds or waits for the lock. If a suspended process had
   * several connections waiting, each would get the lock in turn and hold it until it timed out.
   */
  async #queueForLock(connection: Connection, lock: string): Promise<void> {
    const before = this.#lockQueues.get(lock);
    const turn = new Promise<void>((resolve) =>
      connection.lockReleases.push(() => {
        if (this.#lockQueues.get(lock) === turn) this.#lockQueues.delete(lock);
        resolve();
      }),
    );
    this.#lockQueues.set(lock, turn);
    await before;
  }

  #statementOf(sql: string): Statement {
    let position = 0;
    return getOrCreate(this.#statements, sql, () => ({
      name: `asplanned_${this.#statements.size}`,
      text: sql.replaceAll("?", () => `$${++position}`),
      givesRows: !GIVES_NOTHING.test(sql),
    }));
  }
}

/** Checks the database, and gives it the workers' queue, so that any later transaction can add a job. */
async function prepare(pool: PostgresPool): Promise<void> {
  const { rows } = await pool.wrapErrors(
    pool.query<{ encoding: string; has_queue: boolean }>(
      `SELECT current_setting('server_encoding') AS encoding,
       EXISTS (SELECT FROM pg_tables WHERE schemaname = 'graphile_worker' AND tablename = '_private_jobs') AS has_queue`,
    ),
  );
  const { encoding, has_queue: hasQueue } = rows[0]!;
  // Otherwise the outcome of a call that has run might have no way to be stored.
  if (encoding !== "UTF8" && encoding !== "SQL_ASCII")
    throw new InputError(
      `The store's database has the encoding ${encoding}. Create one with ENCODING 'UTF8'.`,
    );
  if (!hasQueue) await (await import("./postgres-queue.js")).migrateQueue(pool);
}

export async function openPostgres(url: string): Promise<Driver> {
  // Postgres's generic query plan assumes that any range is narrow, and would sort a report's whole period for each
  // page.
  const pool = new PostgresPool(url, 10, ["plan_cache_mode", "force_custom_plan"]);
  try {
    await prepare(pool);
  } catch (error) {
    await pool.end();
    throw error;
  }
  return new PostgresDriver(pool);
}
