import { join } from "node:path";
import { inject, onTestFinished, test } from "vitest";
import { createDatabase } from "./postgres.js";
import { scratch } from "./shop.js";

export interface Database {
  name: "SQLite" | "Postgres";
  /** The `store` setting of an empty store that several processes can open. Call it inside a test. */
  fresh(this: void): Promise<string>;
}

const server: string | undefined = inject("postgresUrl");

/** True if the thing is there. Otherwise the run says what it left out, or fails under `TEST_ALL=1`. */
export function available(isThere: boolean, reason: string): boolean {
  if (isThere) return true;
  if (process.env.TEST_ALL === "1") throw new Error(`TEST_ALL is set, and ${reason}`);
  test("left out", ({ skip }) => {
    console.warn(`Left out, because ${reason}`);
    skip(reason);
  });
  return false;
}

export const sqlite: Database = { name: "SQLite", fresh: async () => join(scratch(), "store.db") };

export const postgres: Database = {
  name: "Postgres",
  async fresh() {
    const { url, drop } = await createDatabase(server!);
    // Dropping waits for a checkpoint, and the throwaway server goes as a whole.
    if (process.env.TEST_POSTGRES_URL) onTestFinished(() => drop().then(() => {}));
    return url;
  },
};

export const hasPostgres = available(
  Boolean(server),
  "the tests on Postgres need it installed, or TEST_POSTGRES_URL.",
);

/** For `describe.each(databases)("on $name", ({ fresh }) => …)`. */
export const databases = hasPostgres ? [sqlite, postgres] : [sqlite];
