import { describe, expect, test } from "vitest";
import { approve, approved } from "../support/shop.js";
import { sqlite } from "../support/stores.js";
import { scene, startChild } from "./support/harness.js";
import { forEachOrder, planOf, step } from "./support/world.mjs";

const refunds = planOf(...forEachOrder("refund"));

describe("a halted run", () => {
  const plan = planOf(step("refund", "first"), ...forEachOrder("refund"));

  async function halted(settings = {}) {
    const place = await scene(sqlite, { fees: [240], ...settings });
    const orchestrator = await place.open();
    const id = await approved(orchestrator, plan);
    const runElsewhere = async () => (await (await startChild()).start(place.job("run", { id })).reply).value;
    return { ...place, orchestrator, id, runElsewhere };
  }

  test.each([
    ["approved", approve, "completed", ["refund first", "refund A-0"]],
    [
      "rejected",
      (orchestrator, id) => orchestrator.reject(id, { reason: "no" }),
      "rejected",
      ["refund first"],
    ],
  ])("that is %s repeats nothing in a new process", async (_what, decide, status, sent) => {
    const { orchestrator, id, runElsewhere, world } = await halted();
    expect((await orchestrator.run(id)).status).toBe("halted");
    await decide(orchestrator, id);
    expect((await runElsewhere()).status).toBe(status);
    expect(world.sent()).toEqual(sent);
  });

  test("resumes once when it is approved from inside the notification", async () => {
    const { orchestrator, id, world } = await halted();
    const resumed = new Promise((resolve, reject) =>
      orchestrator.on(({ type, request }) => {
        if (type !== "requested") return;
        orchestrator
          .approve(id, { digest: request.digest })
          .then(() => orchestrator.run(id))
          .then(resolve, reject);
      }),
    );
    await orchestrator.run(id);
    expect((await resumed).status).toBe("completed");
    expect(world.sent()).toEqual(["refund first", "refund A-0"]);
  });
});

test("closing the orchestrator lets the call in flight finish, and leaves the run resumable", async () => {
  const { open, world } = await scene();
  const first = await open((moment) => moment === "before refund A-1" && void first.close());
  const id = await approved(first, refunds);
  await first.run(id);
  expect(world.effects()).toEqual(["refund A-0", "refund A-1"]);
  expect((await (await open()).run(id)).status).toBe("completed");
  expect(world.sent()).toEqual(["refund A-0", "refund A-1", "refund A-2"]);
});
