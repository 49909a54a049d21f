import { expect, test } from "vitest";
import { query } from "../../dist/store/driver.js";
import { databases } from "../support/stores.js";
import { HOUR, perItem, planOf, ready } from "../support/toolkit.js";
import { openJournal } from "./notes.js";

const ROWS = 2700;

test.each(databases)("show of a long journal at rest reads a snapshot, on $name", async ({ fresh }) => {
  const [store, stop] = [await fresh(), new AbortController()];
  const each = perItem("each", "pay", { forEach: "params.rows", concurrency: 64, limits: { calls: ROWS } });
  const { orchestrator, id, run, time } = await ready(
    planOf(each, { params: { rows: { type: "array" } } }),
    { store, tools: { pay: { execute: (args) => (args.id === 2550 ? stop.abort() : undefined) } } },
    { params: { rows: [...Array(ROWS).keys()] }, tenant: "acme" },
  );
  const { driver } = await openJournal(store);
  const alter = (table, from, to) =>
    driver.write(query(`UPDATE ${table} SET body = REPLACE(body, ?, ?)`, from, to));

  const paused = await run({ signal: stop.signal });
  await alter("events", '"started"', '"STARTED"');
  expect(await orchestrator.show(id)).toEqual(paused);
  await expect(orchestrator.run(id)).rejects.toMatchObject({ reason: "tampered" });
  expect((await orchestrator.verifyAudit()).faults).not.toEqual([]);
  await alter("events", '"STARTED"', '"started"');

  await expect(orchestrator.show(id, { tenant: "globex" })).rejects.toThrow("There is no plan");
  await alter("snapshots", '"approved"', '"completed"');
  expect((await orchestrator.show(id)).status).toBe("approved");
  time.now += 48 * HOUR;
  expect((await orchestrator.show(id)).status).toBe("expired");
  await orchestrator.renew(id);
  expect((await orchestrator.show(id)).status).toBe("pending");
});
