import { once } from "node:events";
import { connect, createServer } from "node:net";
import { inspect } from "node:util";
import { createOrchestrator, InfrastructureError, InputError } from "asplanned";
import { describe, expect, onTestFinished, test } from "vitest";
import { calls, team } from "../fleet/team.js";
import { sql } from "../support/postgres.js";
import { approved } from "../support/shop.js";
import { hasPostgres, postgres } from "../support/stores.js";
import { openJournal } from "./notes.js";

/** Stands between a client and the server. `onSend` sees what the client sends, and may cut the line after it. */
async function relay(store: string, onSend: (text: string) => "cut" | undefined) {
  const url = new URL(store);
  const { hostname, port } = url;
  const server = createServer((client) => {
    const upstream = connect(Number(port || 5432), hostname).on("error", () => {});
    upstream.pipe(client.on("error", () => {}).on("close", () => upstream.end()));
    client.on("data", (bytes) => {
      upstream.write(bytes);
      if (onSend(bytes.toString("latin1")) === "cut") client.destroy();
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  url.host = `127.0.0.1:${server.address().port}`;
  return url.href;
}

describe.runIf(hasPostgres)("the Postgres store", () => {
  test.each([
    ["an unknown user", "nobody:hunter2@HOST/db", InfrastructureError],
    ["a password as a parameter", "HOST/no_such_database?password=hunter2", InfrastructureError],
    ["a # in the password", "127.0.0.1:1#hunter2@HOST/db", InputError],
    ["a / in the password", "127.0.0.1:1/hunter2@HOST/db", InputError],
    ["a ? in the password", "127.0.0.1:1?hunter2@HOST/db", InputError],
    ["a port that is no number", "user:hunter2@127.0.0.1:port/db", InputError],
  ])("keeps the password out of the error for %s", async (_name, rest, type) => {
    const store = `postgres://${rest.replace("HOST", new URL(await postgres.fresh()).host)}`;
    const error = await createOrchestrator({ store }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(type);
    expect(inspect(error, { depth: 10, showHidden: true })).not.toContain("hunter2");
  });

  test("refuses a database that cannot hold all text", async () => {
    const url = new URL(await postgres.fresh());
    const [server, name] = [url.href, `${url.pathname.slice(1)}_latin`];
    await sql(server, `CREATE DATABASE ${name} ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0`);
    url.pathname = name;
    await expect(createOrchestrator({ store: url.href })).rejects.toThrow(/LATIN1/);
    await sql(server, `DROP DATABASE ${name} WITH (FORCE)`);
  });

  test("commits in two round trips", async () => {
    let sent = 0;
    const { create, write } = await openJournal(
      await relay(await postgres.fresh(), () => {
        sent++;
      }),
    );
    const notes = await create("a");
    sent = 0;
    await write(notes, "one", "two");
    expect(sent).toBe(2);
  });

  test("goes on after the server has dropped its connections", async () => {
    const store = await postgres.fresh();
    const { create, load, write } = await openJournal(store);
    const notes = await create("a");
    await sql(
      store,
      "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()",
    );
    await expect.poll(() => load("a").then(() => true)).toBe(true);
    await write(notes, "second");
    expect((await load("a")).texts).toEqual(["first", "second"]);
  });

  test.each([1, 2, 3, 4, 5])(
    "repeats no call when the answer to commit %i of a run is lost",
    async (lost) => {
      const store = await postgres.fresh();
      const { desk, member, made } = await team(store);
      let commits = -Infinity;
      const runner = await member({
        store: await relay(store, (text) =>
          text.includes("COMMIT\0") && ++commits === lost ? "cut" : undefined,
        ),
      });
      const id = await approved(desk, calls("pay a", "pay b", "pay c"));
      commits = 0;
      await expect(runner.run(id)).rejects.toThrow(InfrastructureError);
      expect(commits).toBeGreaterThanOrEqual(lost);
      expect((await desk.show(id)).status).toBe("approved");
      expect((await runner.run(id)).status).toBe("completed");
      expect(made()).toEqual(["pay a", "pay b", "pay c"]);
    },
  );

  test("does not write on from events that the server has lost", async () => {
    const store = await postgres.fresh();
    const { create, write } = await openJournal(store);
    const notes = await create("a");
    await write(notes, "second");
    await sql(store, "DELETE FROM events WHERE place % 4294967296 = 2");
    await expect(write(notes, "third")).rejects.toThrow(InfrastructureError);
    expect(await sql(store, "SELECT FROM events")).toHaveLength(1);
  });
});
