import { closeSync, mkdirSync, openSync } from "node:fs";
import { dirname } from "node:path";
import type { DatabaseSync } from "@photostructure/sqlite";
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
  keyedTable: "WITHOUT ROWID",
  nowMs: "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
  position: "instr",
  hasSchema: "SELECT 1 AS found FROM sqlite_master WHERE name = 'meta'",
};

function failure(file: string, cause: unknown): InfrastructureError {
  return new InfrastructureError(`The store ${file} cannot be used: ${messageOf(cause)}`, { cause });
}

function driverOf(file: string, database: Database): Driver {
  const statements = new Map<string, Statement>();
  let isDurable = true;

  function wrapErrors<T>(work: () => T): T {
    try {
      return work();
    } catch (cause) {
      throw failure(file, cause);
    }
  }

  function execute(sql: string, params: readonly SqlValue[] = []): Row[] {
    return wrapErrors(
      () => getOrCreate(statements, sql, () => database.prepare(sql)).all(...params) as Row[],
    );
  }

  function run<T>(script: Script<T>): T {
    let step = script.next(NO_ROWS);
    while (!step.done) step = script.next(execute(step.value.sql, step.value.params));
    return step.value;
  }

  return {
    dialect,
    read: async (script) => run(script),
    async write(script, durable = true) {
      if (durable !== isDurable) {
        wrapErrors(() => database.exec(`PRAGMA synchronous = ${durable ? "FULL" : "NORMAL"}`));
        isDurable = durable;
      }
      execute("BEGIN IMMEDIATE");
      try {
        const result = run(script);
        execute("COMMIT");
        return result;
      } catch (error) {
        if (database.isTransaction) execute("ROLLBACK");
        throw error;
      }
    },
    async close() {
      statements.clear();
      if (!database.isOpen) return;
      // Prepared statements keep the file open past close(), which would leave the last events in the log beside it.
      try {
        database.exec("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)");
      } catch {
        // Another process is using the store, and will do it.
      }
      database.close();
    },
  };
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

/** A native addon cannot be bundled. Its name is a variable, so that a bundler leaves the import to Node. */
function loadAddon(name = "@photostructure/sqlite"): Promise<{ DatabaseSync: typeof DatabaseSync }> {
  return import(name).catch((cause: unknown) => {
    const advice = `Install ${name} where the program runs, or use a Postgres store.`;
    throw new Error(`SQLite's native addon did not load. ${advice} ${messageOf(cause)}`, { cause });
  });
}

export async function openSqlite(file: string): Promise<Driver> {
  try {
    const addon = await loadAddon();
    if (file !== ":memory:") {
      mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
      createPrivately(file);
    }
    const database = new addon.DatabaseSync(file);
    // On macOS a plain fsync leaves a commit in the drive's cache, and a power cut could then repeat a call.
    database.exec("PRAGMA fullfsync = ON; PRAGMA checkpoint_fullfsync = ON");
    await enterWal(database);
    // A small log is overwritten in place, which syncs faster than one that keeps growing.
    database.exec(
      `PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}; PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 128`,
    );
    return driverOf(file, database);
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
