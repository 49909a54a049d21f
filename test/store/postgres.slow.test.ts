import { spawn } from "node:child_process";
import { once } from "node:events";
import { describe, expect, onTestFinished, test } from "vitest";
import { query } from "../../dist/store/driver.js";
import { hasPostgres, postgres } from "../support/stores.js";
import { openJournal } from "./notes.js";

describe.runIf(hasPostgres)("the Postgres store", () => {
  test("takes a lock away from a suspended client, and stores nothing of its commits", async () => {
    const store = await postgres.fresh();
    const { create, load, write, driver } = await openJournal(store);
    const notes = await create("a");
    const script = `
      import { openPostgres } from ${JSON.stringify(new URL("../../dist/store/postgres.js", import.meta.url).href)};
      import { writeSync } from "node:fs";
      const driver = await openPostgres(process.argv[1]);
      await Promise.all([0, 1, 2].map(() => driver.read(function* () { yield { sql: "SELECT pg_sleep(0.05)", params: [] }; }())));
      let hasStopped = false;
      function* change() {
        yield driver.dialect.lock([${notes.number}]);
        yield { sql: "SELECT pg_sleep(0.1)", params: [] };
        if (hasStopped) return;
        hasStopped = true;
        writeSync(1, "holding");
        process.kill(process.pid, "SIGSTOP");
        yield { sql: "DELETE FROM events", params: [] };
      }
      const results = await Promise.allSettled([0, 1, 2].map(() => driver.write(change())));
      console.log(results.map(({ status }) => status).sort().join());`;
    const child = spawn(process.execPath, ["--input-type=module", "-e", script, store]);
    onTestFinished(() => void child.kill("SIGKILL"));
    await once(child.stdout, "data");
    // Its other commits are not in line for the lock, where each would hold it in turn.
    const locks = `SELECT granted FROM pg_locks JOIN pg_database ON oid = database
      WHERE locktype = 'advisory' AND datname = current_database()`;
    expect(await driver.read(query(locks))).toEqual([{ granted: true }]);

    await write(notes, "second");
    child.kill("SIGCONT");
    expect(String(await once(child.stdout, "data"))).toBe("fulfilled,fulfilled,rejected\n");
    expect((await load("a")).texts).toEqual(["first", "second"]);
  });
});
