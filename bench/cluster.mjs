import { createJiti } from "jiti";

const postgres = await createJiti(import.meta.url).import("../test/support/postgres.ts");

export const { createDatabase, sql } = postgres;

/** Gives `use` the address of a throwaway Postgres with its default settings, unless TEST_POSTGRES_URL names a server. */
export async function withServer(use) {
  const given = process.env.TEST_POSTGRES_URL;
  if (!given && !postgres.binaries) throw new Error("Install Postgres, or set TEST_POSTGRES_URL.");
  const cluster = given ? undefined : await postgres.startCluster();
  try {
    return await use(given ?? cluster.url);
  } finally {
    await cluster?.remove();
  }
}
