import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestProject } from "vitest/node";
import { binaries, startCluster } from "./postgres.js";

/** One Postgres for the whole run, in which each test makes a database of its own, and one folder for what files share. */
export default async function setUp(project: TestProject) {
  const given = process.env.TEST_POSTGRES_URL;
  const cluster = !given && binaries ? await startCluster(["fsync=off", "max_connections=500"]) : undefined;
  project.provide("postgresUrl", given || cluster?.url);
  const scratch = mkdtempSync(join(tmpdir(), "asplanned-run-"));
  project.provide("scratch", scratch);
  return () => {
    rmSync(scratch, { recursive: true, force: true });
    return cluster?.remove();
  };
}
