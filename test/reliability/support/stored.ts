import { expect } from "vitest";
import { approved } from "../../support/shop.js";
import { rewrite } from "./forgery.js";
import { database, scene } from "./harness.js";
import { planOf } from "./world.mjs";

export const payment = (amount = 40, tool = "refund") =>
  planOf({ id: "pay", tool, args: { id: "A-0", amount } });

/** An approved plan in a store of this kind, and the means to change its journal. */
export async function storedIn(kind, plan, settings = {}) {
  const place = await scene(kind, settings);
  const orchestrator = await place.open();
  const id = await approved(orchestrator, plan);
  const tables = await database(place.config.store);
  async function expectRefused(reason = "tampered") {
    const sent = place.world.sent();
    await expect(orchestrator.run(id)).rejects.toMatchObject({ name: "RefusedError", reason });
    await expect(orchestrator.attach(id)).rejects.toMatchObject({ name: "RefusedError", reason });
    expect(place.world.sent()).toEqual(sent);
    expect(await orchestrator.verifyAudit({ id })).toMatchObject({ ok: false });
  }
  /** Changes the events in place, and recomputes the chain. */
  async function forge(change) {
    const events = await tables.events(id);
    await change(events);
    await rewrite(tables, id, events);
  }
  return { ...place, orchestrator, id, tables, expectRefused, forge };
}
