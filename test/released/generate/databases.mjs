import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { createJiti } from "jiti";
import { WRITTEN_AT } from "../support/config.mjs";

// A killed process leaves a lease that names its host. This is how one looks after a move or a reboot.
const FORGET_HOST = `UPDATE leases SET machine = 'another machine', pid = 1, expires_at = ${WRITTEN_AT}`;

// The queue goes by the database's clock, and a job must be due wherever the tests run.
const THEN = `'${new Date(WRITTEN_AT).toISOString()}'::timestamptz`;
const BACKDATE_QUEUE = `
  UPDATE graphile_worker._private_jobs SET run_at = ${THEN}, created_at = ${THEN}, updated_at = ${THEN},
    locked_at = CASE WHEN locked_at IS NOT NULL THEN ${THEN} END`;

const literal = (value) => (typeof value === "string" ? `'${value.replaceAll("'", "''")}'` : String(value));

function dumpSqlite(database) {
  database.exec(FORGET_HOST);
  const parts = database.prepare("SELECT type, name, sql FROM sqlite_master WHERE sql IS NOT NULL").all();
  const rowsOf = (table) =>
    database
      .prepare(`SELECT * FROM ${table}`)
      .all()
      .map((row) => `INSERT INTO ${table} VALUES (${Object.values(row).map(literal).join(", ")})`);
  const statements = parts.flatMap(({ type, name, sql }) => [sql, ...(type === "table" ? rowsOf(name) : [])]);
  return `${["PRAGMA journal_mode = WAL", "BEGIN", ...statements, "COMMIT"].join(";\n")};\n`;
}

/** Each makes an empty store. `dump` takes this machine out of it, and gives it as SQL. */
export const DATABASES = {
  async sqlite({ DatabaseSync }, folder) {
    const store = join(folder, "store.db");
    return {
      store,
      async dump() {
        const database = new DatabaseSync(store);
        try {
          return dumpSqlite(database);
        } finally {
          database.close();
        }
      },
      async remove() {},
    };
  },

  async postgres() {
    const { sql, startCluster } = await createJiti(import.meta.url).import("../../support/postgres.ts");
    const cluster = await startCluster(["fsync=off", "timezone=UTC"]);
    return {
      store: cluster.url,
      async dump() {
        for (const statement of [FORGET_HOST, BACKDATE_QUEUE]) await sql(cluster.url, statement);
        const options = ["--inserts", "--no-owner", "--no-privileges", cluster.url];
        const text = execFileSync("pg_dump", options, { encoding: "utf8", maxBuffer: 2 ** 26 });
        // Only psql reads backslash commands, and older servers lack that setting.
        return text.replace(/^(--.*|\\.*|SET transaction_timeout.*|)\n/gm, "");
      },
      remove: () => cluster.remove(),
    };
  },
};
