import { describe, expect, test } from "vitest";
import { approve, approved, creditPlan, lateOrders, open, shop } from "../support/shop.js";
import { databases } from "../support/stores.js";
import { planOf } from "./desk.js";

describe.each(databases)("on $name", (database) => {
  test("the log, the audit, its export and the report agree about one history", async () => {
    const orchestrator = await open({
      tools: shop(lateOrders(130, { 1: 240 })).tools,
      store: await database.fresh(),
    });
    const id = await approved(orchestrator, creditPlan({ concurrency: 20 }, 130));
    await orchestrator.run(id);
    await approve(orchestrator, id);
    await orchestrator.run(id);
    await approved(orchestrator, planOf("customer_delete", { id: "7" }));

    const audit = await orchestrator.verifyAudit();
    expect(audit).toMatchObject({ ok: true, signatures: 3, heads: { length: 2 } });
    const hashes = [];
    for await (const { hash } of orchestrator.exportAudit()) hashes.push(hash);
    expect([hashes.length, hashes.at(-1)]).toEqual([audit.events, audit.heads[1].hash]);
    expect((await orchestrator.log(id)).entries.filter(({ type }) => type === "call")).toHaveLength(261);
    expect(await orchestrator.report()).toMatchObject({
      totals: { plans: 2, requests: 3, approvals: 3, divergences: 1, writes: 260 },
      savings: expect.arrayContaining([
        expect.objectContaining({ kind: "undo", tools: ["customer_delete"] }),
      ]),
    });
  });
});
