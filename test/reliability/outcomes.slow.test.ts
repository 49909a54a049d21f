import { expect, test } from "vitest";
import { approved } from "../support/shop.js";
import { databases } from "../support/stores.js";
import { scene } from "./support/harness.js";
import { forEachOrder, planOf, step } from "./support/world.mjs";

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

test.each(databases.flatMap((kind) => ["run", "propose"].map((job) => ({ ...kind, job }))))(
  "a list shows a payment that $job was killed in as waiting, on $name",
  async ({ job, ...kind }) => {
    const { open, crash } = await scene(kind, { lease: "1h" });
    const orchestrator = await open();
    const id = await approved(orchestrator, planOf(step("refund", "A")));
    await crash(job, { id, calls: [["refund", { id: "A" }]] }, "after refund A");

    expect(await orchestrator.list({ waiting: true })).toMatchObject([
      { id, status: "halted", request: "outcome" },
    ]);
  },
);

test.each(databases)("a list leaves a living run alone, until its lease runs out, on $name", async (kind) => {
  const { open, stopped } = await scene(kind, { lease: "1s" });
  const orchestrator = await open();
  const id = await approved(orchestrator, planOf(step("refund", "A")));
  const child = await stopped("run", { id }, { at: "before refund A", waits: true });
  expect(await orchestrator.list()).toMatchObject([{ status: "running" }]);

  child.kill("SIGSTOP");
  await expect.poll(() => orchestrator.list(), { timeout: 20_000 }).toMatchObject([{ status: "halted" }]);
});
