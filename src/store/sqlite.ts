import { closeSync, mkdirSync, openSync } from "node:fs";
import { dirname } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import pRetry from "p-retry";
import { InfrastructureError, messageOf } from "../util/errors.js";
import { getOrCreate } from "../util/maps.js";
import type { Dialect, Driver, Row, Script, SqlValue } from "./driver.js";

type Database = InstanceType<typeof DatabaseSync>;
type Statement = ReturnType<Database["prepare"]>;

const BUSY_TIMEOUT_MS = 10_000;
const NO_ROWS: Row[] = [];

const dialect: Dialect = {
  generatedKey: "INTEGER PRIMARY KEY",
  wideKey: "INTEGER PRIMARY KEY",
  nowMs: "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
  hasSchema: "SELECT 1 AS found FROM sqlite_master WHERE name = 'meta'",
};

function failure(file: string, cause: unknown): InfrastructureError {
  return new InfrastructureError(`The store ${file} cannot be used: ${messageOf(cause)}`, { cause });
}

class SqliteDriver implements Driver {
  readonly dialect = dialect;
  readonly #file: string;
  readonly #database: Database;
  readonly #statements = new Map<string, Statement>();
  #durable = true;

  constructor(file: string, database: Database) {
    this.#file = file;
    this.#database = database;
  }

  async read<T>(script: Script<T>): Promise<T> {
    return this.#run(script);
  }

  async write<T>(script: Script<T>, durable = true): Promise<T> {
    if (durable !== this.#durable) {
      this.#wrapErrors(() => this.#database.exec(`PRAGMA synchronous = ${durable ? "FULL" : "NORMAL"}`));
      this.#durable = durable;
    }
    this.#execute("BEGIN IMMEDIATE", []);
    try {
      const result = this.#run(script);
      this.#execute("COMMIT", []);
      return result;
    } catch (error) {
      if (this.#database.isTransaction) this.#execute("ROLLBACK", []);
      throw error;
    }
  }

  async close(): Promise<void> {
    this.#statements.clear();
    if (!this.#database.isOpen) return;
    // Prepared statements keep the file open past close(), which would leave the last events in the log beside it.
    try {
      this.#database.exec("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)");
    } catch {
      // Another process is using the store, and will do it.
    }
    this.#database.close();
  }

  #run<T>(script: Script<T>): T {
    let step = script.next(NO_ROWS);
    while (!step.done) step = script.next(this.#execute(step.value.sql, step.value.params));
    return step.value;
  }

  #execute(sql: string, params: readonly SqlValue[]): Row[] {
    return this.#wrapErrors(
      () => getOrCreate(this.#statements, sql, () => this.#database.prepare(sql)).all(...params) as Row[],
    );
  }

  #wrapErrors<T>(work: () => T): T {
    try {
      return work();
    } catch (cause) {
      throw failure(this.#file, cause);
    }
  }
}

/** Switching a new file to WAL ignores `busy_timeout`, so it is retried while another process holds the lock. */
function enterWal(database: Database): Promise<void> {
  return pRetry(() => database.exec("PRAGMA journal_mode = WAL"), {
    retries: 99,
    minTimeout: 20,
    factor: 1,
    shouldRetry: ({ error }) => /locked|busy/.test(error.message),
  });
}

export async function openSqlite(file: string): Promise<Driver> {
  try {
    if (file !== ":memory:") {
      mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
      createPrivately(file);
    }
    const database = new DatabaseSync(file);
    await enterWal(database);
    // A small log is overwritten in place, which syncs faster than one that keeps growing.
    database.exec(
      `PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}; PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 128`,
    );
    return new SqliteDriver(file, database);
  } catch (cause) {
    throw failure(file, cause);
  }
}

/**
 * Creates the file with mode 0600, which SQLite copies to its log. An existing file is never opened here, since
 * closing it would drop this process's POSIX locks.
 */
function createPrivately(file: string): void {
  try {
    closeSync(openSync(file, "wx", 0o600));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  }
}
