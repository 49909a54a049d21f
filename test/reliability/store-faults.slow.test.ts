import { DatabaseSync } from "@photostructure/sqlite";
import { expect, onTestFinished, test } from "vitest";
import { sqlite } from "../support/stores.js";
import { approvedAndClosed, scene, startChild } from "./support/harness.js";
import { forEachOrder, planOf, step } from "./support/world.mjs";

/** A process whose files cannot grow past 128 KB, or twice that under some shells. */
const startOnFullDisk = () => startChild(["sh", "-c", 'ulimit -f 256 && exec "$@"', "sh"]);

test("a call whose intent does not fit on the disk is not made", async () => {
  const place = await scene();
  const id = await approvedAndClosed(
    place,
    planOf(step("refund", "a", { args: { id: "x".repeat(400_000) } })),
  );
  const { error } = await (await startOnFullDisk()).start(place.job("run", { id })).reply;
  expect(error).toMatchObject({ name: "InfrastructureError", message: expect.stringContaining("store.db") });
  expect(place.world.sent()).toEqual([]);
  expect((await (await place.open()).run(id)).status).toBe("completed");
  expect(place.world.sent()).toHaveLength(1);
});

test("a disk that fills up during a run leaves no effect without its intent", async () => {
  const place = await scene(sqlite, { fees: Array(200).fill(5) });
  const id = await approvedAndClosed(place, planOf(...forEachOrder("refund", { limits: { calls: 200 } })));
  const child = await startOnFullDisk();
  const { reply } = child.start(place.job("run", { id }));
  // It gives up at once if the last outcome still fits, and otherwise keeps trying to store that.
  await Promise.race([reply, child.failedCommit().then(child.failedCommit).then(child.failedCommit)]);
  child.kill();
  await child.exited;

  const made = place.world.sent().length;
  expect(made).toBeGreaterThan(0);
  expect(made).toBeLessThan(200);
  const orchestrator = await place.open();
  const { calls, request, failures = [] } = await orchestrator.show(id);
  expect(calls.irreversible + failures.filter(({ account }) => account === "in-doubt").length).toBe(made);
  if (request) await orchestrator.resolve(id, { digest: request.digest, action: "done" });
  expect((await orchestrator.run(id)).status).toBe("completed");
  expect(place.world.sent()).toHaveLength(200);
});

test("a locked store stops the run before its next call, and the last outcome is stored once it can be", async () => {
  const place = await scene();
  const id = await approvedAndClosed(place, planOf(...forEachOrder("refund")));
  const child = await place.stopped("run", { id }, { at: "after refund A-0", waits: true });
  const other = new DatabaseSync(place.config.store, { timeout: 10_000 });
  onTestFinished(() => other.close());
  other.exec("BEGIN IMMEDIATE");
  child.proceed();
  await child.failedCommit();
  other.exec("ROLLBACK");

  expect((await child.reply).error.message).toContain("locked");
  expect(place.world.sent()).toEqual(["refund A-0"]);
  expect((await (await place.open()).run(id)).status).toBe("completed");
  expect(place.world.sent()).toEqual(["refund A-0", "refund A-1", "refund A-2"]);
});
