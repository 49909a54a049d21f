import { describe, expect, test } from "vitest";
import { approved } from "../support/shop.js";
import { databases } from "../support/stores.js";
import { scene } from "./support/harness.js";
import { forEachOrder, planOf, step } from "./support/world.mjs";

const refunds = planOf(...forEachOrder("refund"));
const withCleanUp = { ...refunds, finally: [step("tag", "unlock")] };

describe.each(databases)("on $name", (kind) => {
  test.each([
    ["without clean-up", refunds, []],
    ["with clean-up", withCleanUp, ["tag unlock"]],
  ])("cancel from another process lets the call in flight finish, %s", async (_what, plan, cleanUp) => {
    const { open, stopped, world } = await scene(kind);
    const orchestrator = await open();
    const id = await approved(orchestrator, plan);
    const child = await stopped("run", { id }, { at: "before refund A-1", waits: true });
    expect((await orchestrator.cancel(id)).status).toBe("cancelled");
    expect(world.effects()).toEqual(["refund A-0"]);
    child.proceed();
    expect((await child.reply).value).toMatchObject({ status: "cancelled", calls: { irreversible: 2 } });
    expect((await orchestrator.run(id)).request).toBeUndefined();
    expect(world.sent()).toEqual(["refund A-0", "refund A-1", ...cleanUp]);
  });

  test("a cancelled run still asks what became of a killed call, and cleans up only then", async () => {
    const { open, crash, world } = await scene(kind);
    const orchestrator = await open();
    const id = await approved(orchestrator, withCleanUp);
    await crash("run", { id }, "after refund A-0");
    const { request } = await orchestrator.cancel(id);
    expect(world.sent()).toEqual(["refund A-0"]);
    await orchestrator.resolve(id, { digest: request.digest, action: "done" });
    expect((await orchestrator.run(id)).status).toBe("cancelled");
    expect(world.sent()).toEqual(["refund A-0", "tag unlock"]);
  });
});
