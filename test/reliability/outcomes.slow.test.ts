import { expect, test } from "vitest";
import { approved } from "../support/shop.js";
import { databases } from "../support/stores.js";
import { scene } from "./support/harness.js";
import { forEachOrder, planOf } from "./support/world.mjs";

test.each(databases)("after a kill in refund 8 of 15, only 8 is unknown, on $name", async (kind) => {
  const { open, crash, world } = await scene(kind, { fees: Array(15).fill(5), lease: "1h" });
  const orchestrator = await open();
  const id = await approved(orchestrator, planOf(...forEachOrder("refund")));
  await crash("run", { id }, "after refund A-7");

  const { status, request } = await orchestrator.show(id);
  expect(status).toBe("halted");
  expect(request.divergences).toMatchObject([{ kind: "unknown", args: { id: "A-7" } }]);
  expect((await orchestrator.run(id)).request.digest).toBe(request.digest);
  expect(world.sent()).toHaveLength(8);

  await orchestrator.resolve(id, { digest: request.digest, action: "done" });
  expect((await orchestrator.run(id)).status).toBe("completed");
  expect(world.sent()).toEqual(Array.from({ length: 15 }, (_, index) => `refund A-${index}`));
});
