import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { copyOfExample } from "../support/example.js";
import { sql } from "../support/postgres.js";
import { hasPostgres, postgres } from "../support/stores.js";

const FILE = "migrations/001_orders.sql";

async function approvedMigration() {
  const [project, url] = [copyOfExample("postgres-migration"), await postgres.fresh()];
  const { hostname, port, username, password, pathname } = new URL(url);
  const service = { host: hostname, port, user: username, password, dbname: pathname.slice(1) };
  project.write(
    "pg_service.conf",
    `[app]\n${Object.entries(service)
      .map(([key, value]) => `${key}=${value}\n`)
      .join("")}`,
  );
  const git = (...words) =>
    execFileSync("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...words], {
      cwd: project.folder,
      encoding: "utf8",
      stdio: "pipe",
    }).trim();
  const commit = () => (git("commit", "--allow-empty", "-m", "next"), git("rev-parse", "HEAD"));
  git("init");
  const head = commit();
  const command = async (...words) => (await project.run([...words, "--json"])).json;
  const approved = async () => {
    const { id } = await command("plan", "--file", "migrate.yaml", "--param", `file=${FILE}`);
    const { stdout } = await project.run(["show", id, "--preview"]);
    await command("approve", id, "--digest", stdout.match(/Digest +(\w+)/)[1]);
    return { id, shown: stdout };
  };
  const tables = async () =>
    (await sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1")).map(
      (row) => row.tablename,
    );
  return { project, url, head, commit, command, approved, tables, ...(await approved()) };
}

describe.runIf(hasPostgres)("the Postgres migration", () => {
  test("shows its text and its commit, and is applied once", async () => {
    const { id, shown, head, command, approved, url } = await approvedMigration();
    expect(shown).toContain("CREATE TABLE orders");
    expect(shown).toContain(head);
    expect((await command("run", id)).status).toBe("completed");
    expect(await command("run", (await approved()).id)).toMatchObject({
      status: "completed",
      skipped: [{ sentBy: id }],
    });
    expect(await sql(url, "SELECT * FROM migrations")).toEqual([{ file: FILE, commit: head }]);
  });

  test("halts when its file changes after the approval, and goes on once that is reverted", async () => {
    const { id, project, command, tables } = await approvedMigration();
    const signed = project.read(FILE);
    project.write(FILE, `${signed}DROP TABLE orders;\n`);
    expect((await command("run", id)).request.divergences).toMatchObject([{ kind: "content" }]);
    expect((await project.run(["show", id])).stdout).toContain("DROP TABLE orders");
    expect(await tables()).toEqual([]);
    project.write(FILE, signed);
    expect([(await command("run", id)).status, await tables()]).toEqual([
      "completed",
      ["migrations", "orders"],
    ]);
  });

  test("halts when its commit changes after the approval", async () => {
    const { id, head, commit, command, tables } = await approvedMigration();
    const proposed = commit();
    expect((await command("run", id)).request.divergences).toMatchObject([{ approved: head, proposed }]);
    expect(await tables()).toEqual([]);
  });
});
