import { describe, expect, test } from "vitest";
import { query } from "../../dist/store/driver.js";
import { calls, team } from "../fleet/team.js";
import { pgbouncer, startPooler } from "../support/pgbouncer.js";
import { sql } from "../support/postgres.js";
import { approved, open } from "../support/shop.js";
import { available, hasPostgres, postgres } from "../support/stores.js";
import { openJournal } from "./notes.js";

const hasPooler = available(Boolean(pgbouncer), "the tests of a pooler need pgbouncer installed.");

describe.runIf(hasPostgres && hasPooler)("behind PgBouncer", () => {
  test.each([
    ["transaction", 1],
    ["transaction", 4],
    ["session", 90],
  ])("in %s mode with %i sessions, racing runs and workers make each call once", async (mode, size) => {
    const direct = await postgres.fresh();
    const store = await startPooler(direct, mode, size);
    await Promise.all(Array.from({ length: 6 }, () => open({ store })));
    const { desk, member, queue, reaches, made, startWorker, startProcess } = await team(store);
    const [{ warnings }, rival] = await Promise.all([startWorker(), member(), startProcess()]);
    const refs = Array.from({ length: 12 }, (_, index) => `pay ${index}`);
    const ids = await Promise.all(refs.map((ref) => queue(calls(ref))));
    const raced = await approved(desk, calls("pay a", "pay b"));
    await Promise.allSettled([desk.run(raced), rival.run(raced)]);
    for (const id of [...ids, raced]) await reaches(id, "completed");
    expect(made().sort()).toEqual([...refs, "pay a", "pay b"].sort());
    expect(warnings).toEqual([]);
  });

  test("nothing is left in a session for the pooler's other clients", async () => {
    const store = await startPooler(await postgres.fresh(), "transaction", 1);
    const { queue, reaches, startWorker } = await team(store);
    await startWorker();
    await reaches(await queue(calls("pay a")), "completed");
    const left = `SELECT name FROM pg_settings WHERE name IN ('synchronous_commit', 'plan_cache_mode') AND source = 'session'
      UNION ALL SELECT name FROM pg_prepared_statements
      UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()`;
    expect(await sql(store, left)).toEqual([]);
  });

  test("a commit is synced and holds its lock, whatever another client has set", async () => {
    const store = await startPooler(await postgres.fresh(), "transaction", 1);
    const { driver } = await openJournal(store);
    await sql(store, "SET synchronous_commit = off");
    function* look() {
      yield driver.dialect.lock([1]);
      return yield* query(`SELECT current_setting('synchronous_commit') AS sync, granted
        FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()`);
    }
    expect(await driver.write(look())).toEqual([{ sync: "on", granted: true }]);
  });

  test("statement mode is refused by name", async () => {
    const store = await startPooler(await postgres.fresh(), "statement", 2);
    await expect(open({ store })).rejects.toThrow(/statement pooling/);
  });
});

test.runIf(hasPostgres)("a direct connection keeps its setting and its prepared statements", async () => {
  const { driver } = await openJournal(await postgres.fresh());
  const state = "SELECT current_setting('plan_cache_mode') AS mode FROM pg_prepared_statements LIMIT 1";
  expect(await driver.read(query(state))).toEqual([{ mode: "force_custom_plan" }]);
});
