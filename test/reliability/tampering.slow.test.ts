import { generateSigner } from "asplanned";
import { describe, expect, test } from "vitest";
import { databases } from "../support/stores.js";
import { payment, storedIn } from "./support/stored.js";
import { forEachOrder, planOf } from "./support/world.mjs";

describe.each(databases)("on $name", (kind) => {
  const stored = (plan, settings?) => storedIn(kind, plan, settings);

  test.each(["run", "propose"])("a tail that is cut after a crash is refused (%s)", async (job) => {
    const { id, tables, crash, expectRefused } = await stored(planOf(...forEachOrder("refund")));
    const calls = ["A-0", "A-1"].map((order) => ["refund", { id: order, amount: 5 }]);
    await crash(job, { id, calls }, "after refund A-1");
    for (const { place } of (await tables.rows(id)).toReversed()) {
      await tables.sql("DELETE FROM events WHERE place = ?", BigInt(place));
      await expectRefused();
    }
  });

  describe("with the chain recomputed", () => {
    test("a result cannot push a call past the signed bounds", async () => {
      const { forge, crash, orchestrator, id, world } = await stored(planOf(...forEachOrder("refund")));
      await crash("run", { id }, "before refund A-0");
      await forge((events) => {
        events.pop();
        events.at(-1).result[0].fee = 500;
      });
      expect((await orchestrator.run(id)).request.divergences).toMatchObject([{ proposed: 500 }]);
      expect(world.effects()).toEqual([]);
    });

    test("a retry that an untrusted key signed does not count once an edit follows it", async () => {
      const { forge, crash, open, orchestrator, id, world } = await stored(payment());
      await crash("run", { id }, "before refund A-0");
      await forge((events) => (events.at(-1).args.amount = 500));
      const signer = generateSigner();
      const local = { name: "on-call", publicKey: orchestrator.keyring.info().publicKey };
      const approvers = [local, { name: "stranger", publicKey: signer.publicKey }];
      const lax = await open(undefined, { approvers });
      await lax.resolve(id, { digest: (await lax.show(id)).request.digest, action: "retry", signer });
      await forge((events) => events.push(events[0], { type: "approved", by: "policy", at: events[0].at }));
      await expect(orchestrator.run(id)).rejects.toMatchObject({ name: "RefusedError", reason: "tampered" });
      expect(world.effects()).toEqual([]);
    });

    test.each([
      ["an idempotent call", "post", {}],
      ["a call that its tool finds not done", "mail", {}],
      ["a call of no step", "post", { step: undefined, element: undefined }],
      ["a call to a tool outside the plan", "mail", { tool: "post" }],
    ])("%s is not sent again with other arguments", async (_what, tool, more) => {
      const { forge, crash, orchestrator, id, world } = await stored(payment(40, tool));
      await crash("run", { id }, `before ${tool} A-0`);
      await forge((events) => {
        const intent = Object.assign(events.at(-1), { args: { id: "A-0", amount: 500 } }, more);
        const outcome = { type: "outcome", call: events.length, status: "not-done", reconciled: true };
        if (more.tool) events.push({ ...outcome, at: intent.at });
      });
      const { request } = await orchestrator.run(id);
      expect(request.divergences).toMatchObject([
        { message: expect.stringContaining("not a call that the plan allows") },
      ]);
      expect(world.lines("sent").map(({ args }) => args.amount)).toEqual([40]);
    });
  });
});
