import { describe, expect, onTestFinished, test } from "vitest";
import { Orchestrator } from "../../dist/orchestrator.js";
import { hasDue } from "../../dist/store/deliveries.js";
import { query } from "../../dist/store/driver.js";
import { createDeps } from "../../dist/deps.js";
import { approved, creditPlan, lateOrders, shop } from "../support/shop.js";
import { databases } from "../support/stores.js";

const isFull = process.env.TEST_SOAK === "1";
const EVENTS = isFull ? 1_000_000 : 40_000;
const BATCH = 2000;
const YEAR_MS = 365 * 86_400_000;

/** Copies the first plan over the past year. The copies' chains do not verify, which lists and reports never ask. */
function* multiply(copies: number, done: number) {
  const each = `WITH RECURSIVE copy (n) AS (SELECT CAST(${done + 2} AS BIGINT) UNION ALL SELECT n + 1 FROM copy WHERE n <= ${Math.min(copies, done + BATCH)})`;
  const age = `(${copies} + 2 - n) * ${Math.floor(YEAR_MS / copies)}`;
  yield* query(
    `INSERT INTO streams (id, kind, status, waiting, created_at, expires_at, head_seq, head_hash, summary, details) ${each}
     SELECT 'copy-' || n, kind, CASE WHEN n % 100 = 0 THEN 'pending' ELSE status END, CASE WHEN n % 100 = 0 THEN 'digest' END,
       created_at - ${age}, CASE WHEN n % 100 = 0 THEN created_at - ${age} + 86400000 END, head_seq, head_hash, summary, details
     FROM copy, streams WHERE number = 1 ORDER BY n`,
  );
  yield* query(
    `INSERT INTO events (place, body, hash, topic, topic_at) ${each}
     SELECT n * 4294967296 + place % 4294967296, body, hash, topic, topic_at - ${age}
     FROM copy, events WHERE place < 2 * 4294967296 ORDER BY 1`,
  );
}

describe.each(databases)(`${EVENTS} events on $name`, ({ name, fresh }) => {
  test("are listed and reported on without a scan of all of them", { timeout: 1_200_000 }, async () => {
    const services = await createDeps({ store: await fresh(), tools: shop(lateOrders(1)).tools });
    const orchestrator = new Orchestrator(services, () => {});
    onTestFinished(() => orchestrator.close());
    const { driver } = services.journal;
    const id = await approved(orchestrator, creditPlan());
    await orchestrator.run(id);
    const copies = Math.ceil(EVENTS / (await services.journal.head({ id })).seq);
    for (let done = 0; done < copies; done += BATCH) await driver.write(multiply(copies, done));
    // Postgres gathers statistics by itself within a minute. SQLite has none.
    if (name === "Postgres") await driver.write(query("ANALYZE"));

    const asked = new Map();
    const read = driver.read.bind(driver);
    function* noting(script) {
      let step = script.next([]);
      for (; !step.done; step = script.next(yield step.value)) asked.set(step.value.sql, step.value.params);
      return step.value;
    }
    driver.read = (script) => read(noting(script));
    const uses = {
      "newest plans": () => orchestrator.list({ kind: "plan" }),
      "an old page": () => orchestrator.list({ kind: "plan", before: "copy-90" }),
      "a rare status": () => orchestrator.list({ kind: "plan", status: "halted" }),
      "a rare status of any kind": () => orchestrator.list({ status: "halted" }),
      expired: () => orchestrator.list({ kind: "plan", status: "expired" }),
      inbox: () => orchestrator.list({ waiting: true }),
      "due notifications": () => driver.read(hasDue("receiver", Date.now())),
      "one plan": () => orchestrator.show(id),
      "a day's report": () => orchestrator.report({ since: "24h" }),
      "a week's report": () => orchestrator.report(),
      "a year's report": () => orchestrator.report({ since: "366d" }),
    };
    /** The tables that the query reads from end to end. */
    async function scannedBy(sql, params) {
      const rows = await read(query(`EXPLAIN ${name === "SQLite" ? "QUERY PLAN" : ""} ${sql}`, ...params));
      const plan = rows.map((row) => row.detail ?? row["QUERY PLAN"]).join("\n");
      return Array.from(
        plan.matchAll(/(?:SCAN|Seq Scan on) (events|streams)(?! USING)/g),
        ([, table]) => table,
      );
    }
    // Finding no scan below means something only if a scan would be found.
    expect(await scannedBy("SELECT hash FROM events WHERE body = ?", [""])).toEqual(["events"]);
    const table = [];
    for (const [use, ask] of Object.entries(uses)) {
      const times = [];
      for (let round = 0; round < (isFull ? 2 : 1); round++) {
        const start = performance.now();
        await ask();
        times.push(performance.now() - start);
      }
      expect(asked.size, use).toBeGreaterThan(0);
      const scans = [];
      for (const [sql, params] of asked) scans.push(...(await scannedBy(sql, params)));
      asked.clear();
      table.push({ use, ms: Math.min(...times).toFixed(1), scans: scans.join() });
    }
    if (isFull) console.table(table);
    // EXPLAIN knows the values, so it tells the truth only if reads are planned with theirs.
    if (name === "Postgres")
      expect(await read(query("SHOW plan_cache_mode"))).toEqual([{ plan_cache_mode: "force_custom_plan" }]);
    expect(table.filter(({ scans }) => scans.includes("events"))).toEqual([]);
    expect(await orchestrator.list({ kind: "plan", before: "copy-90" })).toHaveLength(50);
    expect((await orchestrator.report({ since: "366d" })).totals.approvals).toBe(copies + 1);
  });
});
