import pg from "pg";
import { InfrastructureError, messageOf } from "../plan/errors.js";
import type { Dialect, Driver, Query, Row, Script } from "./driver.js";

/** The first half of each advisory lock's key, which keeps ours apart from other programs'. */
const LOCK_SPACE = 0x6173706c;

const dialect: Dialect = {
  generatedKey: "INTEGER GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
  wideKey: "BIGINT PRIMARY KEY",
  nowMs: "CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)",
  hasSchema: "SELECT 1 AS found FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'meta'",
  lockStream: (number) => ({ sql: `SELECT pg_advisory_xact_lock(${LOCK_SPACE}, ?)`, params: [number] }),
  lockSchema: { sql: `SELECT pg_advisory_xact_lock(${LOCK_SPACE}, 0)`, params: [] },
};

class PostgresDriver implements Driver {
  readonly dialect = dialect;
  readonly #pool: pg.Pool;
  readonly #statements = new Map<string, { name: string; text: string }>();

  constructor(pool: pg.Pool) {
    this.#pool = pool;
  }

  read<T>(script: Script<T>): Promise<T> {
    return this.#withClient((client) => this.#drive(client, script));
  }

  write<T>(script: Script<T>, durable = true): Promise<T> {
    return this.#withClient(async (client) => {
      await guarded(
        client.query(
          `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL synchronous_commit = ${durable ? "on" : "off"}`,
        ),
      );
      try {
        const result = await this.#drive(client, script);
        await guarded(client.query("COMMIT"));
        return result;
      } catch (error) {
        if (!(error instanceof InfrastructureError)) await guarded(client.query("ROLLBACK"));
        throw error;
      }
    });
  }

  close(): Promise<void> {
    return this.#pool.end();
  }

  /** A connection that has failed is closed, which also rolls its transaction back. */
  async #withClient<T>(work: (client: pg.PoolClient) => Promise<T>): Promise<T> {
    const client = await guarded(this.#pool.connect());
    try {
      const result = await work(client);
      client.release();
      return result;
    } catch (error) {
      client.release(error instanceof InfrastructureError);
      throw error;
    }
  }

  async #drive<T>(client: pg.PoolClient, script: Script<T>): Promise<T> {
    let step = script.next([]);
    while (!step.done)
      step = script.next((await guarded(client.query<Row>(this.#prepared(step.value)))).rows);
    return step.value;
  }

  #prepared({ sql, params }: Query): pg.QueryConfig {
    let statement = this.#statements.get(sql);
    if (!statement) {
      let position = 0;
      statement = {
        name: `asplanned_${this.#statements.size}`,
        text: sql.replaceAll("?", () => `$${++position}`),
      };
      this.#statements.set(sql, statement);
    }
    return { ...statement, values: [...params] };
  }
}

async function guarded<T>(work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (cause) {
    throw new InfrastructureError(`The Postgres store cannot be used: ${messageOf(cause)}`, { cause });
  }
}

export async function openPostgres(url: string): Promise<Driver> {
  const pool = new pg.Pool({ connectionString: url, connectionTimeoutMillis: 10_000, allowExitOnIdle: true });
  // A lost connection fails its next query, and must not crash the process before that.
  pool.on("error", () => {});
  pool.on("connect", (client) => client.on("error", () => {}));
  return new PostgresDriver(pool);
}
