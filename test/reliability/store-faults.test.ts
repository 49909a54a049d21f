import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { createOrchestrator, InfrastructureError } from "asplanned";
import { describe, expect, test } from "vitest";
import { approved } from "../support/shop.js";
import { databases, sqlite } from "../support/stores.js";
import { approvedAndClosed, database, isSoak, scene, throwing } from "./support/harness.js";
import { bringToEnd, watchingCommits } from "./support/operator.mjs";
import { mixed, planOf, step } from "./support/world.mjs";

test("a store that is closed is whole in its one file", async () => {
  const place = await scene();
  const id = await approvedAndClosed(place, planOf(step("refund", "a")));
  const store = await sqlite.fresh();
  copyFileSync(place.config.store, store);
  expect((await (await place.open(undefined, { store })).show(id)).status).toBe("approved");
});

test("a file that is no store is refused and left alone", async () => {
  const store = await sqlite.fresh();
  const text = "order,fee\nA-0,5\n".repeat(20);
  writeFileSync(store, text);
  await expect(createOrchestrator({ store })).rejects.toThrow("not a database");
  expect(readFileSync(store, "utf8")).toBe(text);
});

test("an undo whose intent was stored although its commit seemed to fail keeps its turn", async () => {
  const { open, world } = await scene();
  const orchestrator = await open();
  const id = await approved(orchestrator, planOf(step("tag", "a"), step("tag", "b")));
  await orchestrator.run(id);
  const errors = [];
  const stopListening = orchestrator.on(({ type }) => {
    if (type !== "intent") return;
    errors.push(new InfrastructureError("the connection was lost"));
    stopListening();
  });
  const undoing = watchingCommits(throwing({ "after commit": errors }), () => orchestrator.undo(id));
  await expect(undoing).rejects.toThrow("the connection was lost");
  expect(world.effects()).toEqual(["tag a", "tag b"]);
  expect(await orchestrator.undo(id)).toMatchObject({ status: "undone" });
  expect(world.effects()).toEqual(["tag a", "tag b", "untag b", "untag a"]);
});

test("a live agent whose intent was stored although its commit seemed to fail can make the call again", async () => {
  const { open, world } = await scene();
  const orchestrator = await open();
  const guard = await orchestrator.attach(await approved(orchestrator, planOf(step("refund", "a"))));
  const refund = () => guard.call("refund", { id: "a" });
  const at = throwing({ "after commit": [new InfrastructureError("the connection was lost")] });
  await expect(watchingCommits(at, refund)).rejects.toThrow("the connection was lost");
  expect(await refund()).toMatchObject({ status: "ok" });
  expect((await guard.finish()).status).toBe("completed");
  expect(world.sent()).toEqual(["refund a"]);
});

describe.each(databases)("on $name", (kind) => {
  test("a newer store is refused and left alone", async () => {
    const store = await kind.fresh();
    const { sql } = await database(store);
    await sql("UPDATE meta SET value = '99' WHERE name = 'version'");
    await expect(createOrchestrator({ store })).rejects.toThrow(/version 99.*Upgrade/);
    expect(await sql("SELECT value FROM meta WHERE name = 'version'")).toEqual([{ value: "99" }]);
  });

  test("a store that fails once, at any commit, repeats no call and loses none", async () => {
    const { plan, fees, effects } = mixed();
    const stride = isSoak ? 1 : 5;
    const store = await kind.fresh();
    for (let failing = 0, hasFailed = true; hasFailed; failing += stride) {
      const { open, world } = await scene(kind, { fees, store });
      const orchestrator = await open();
      const job = { plan, key: `commit ${failing}` };
      let commits = 0;
      const failOnce = () => {
        if (commits++ === failing) throw new InfrastructureError("the connection was lost");
      };
      await watchingCommits(failOnce, () => bringToEnd(orchestrator, world, job)).catch((error) =>
        expect(error.message).toBe("the connection was lost"),
      );
      hasFailed = commits > failing;
      expect((await bringToEnd(orchestrator, world, job)).notUndone).toEqual([]);
      expect(world.effects(), job.key).toEqual(effects);
      await orchestrator.close();
    }
  });
});
