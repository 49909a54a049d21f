import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { beforeAll, inject } from "vitest";
import { createDatabase, sql } from "../../support/postgres.js";
import { hasPostgres } from "../../support/stores.js";
import { folder, readFixture } from "./fixtures.js";

export const databases = hasPostgres && inject("isSlow") ? ["sqlite", "postgres"] : ["sqlite"];

/** A fresh copy of the release's store, shared by the tests of one `describe`. Gives its `store` setting. */
export function releasedStore(database: string): () => string {
  let store: string;
  beforeAll(async () => {
    const dump = readFixture(database, "store.sql");
    if (database === "sqlite") {
      const file = new DatabaseSync((store = join(folder, `${randomUUID()}.db`)));
      file.exec(dump);
      return file.close();
    }
    const { url, drop } = await createDatabase(inject("postgresUrl"));
    await sql((store = url), dump);
    return process.env.TEST_POSTGRES_URL ? drop : undefined;
  });
  return () => store;
}
