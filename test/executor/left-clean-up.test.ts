import { expect, test } from "vitest";
import { approve } from "../support/shop.js";
import { failing, planOf, ready, step } from "../support/toolkit.js";

const interrupting = (controller) => ({
  read: { execute: () => void controller.abort() },
  pay: failing(({ name }) => name === "bad"),
});

test.each([
  [
    "rollback",
    "failed",
    planOf([step("a"), step("bad")], { onFailure: [step("look", "read"), step("back")] }),
    "back",
  ],
  ["clean-up", "halted", planOf(step("a"), { finally: [step("look", "read"), step("tidy")] }), "tidy"],
])("a %s that is cut off waits in the inbox, and runs once it is answered", async (_, status, plan, last) => {
  const controller = new AbortController();
  const { orchestrator, id, run, trace } = await ready(plan, { tools: interrupting(controller) });
  await run({ signal: controller.signal });
  expect(await orchestrator.list({ waiting: true })).toMatchObject([{ id, status, request: "cleanup" }]);
  expect((await orchestrator.review(id)).totals.irreversible).toBe(1);
  if ((await approve(orchestrator, id)).status === "approved") await run();
  expect(trace()).toMatch(new RegExp(`look ${last}$`));
  expect(await orchestrator.list({ waiting: true })).toEqual([]);
});

test("a no to a halt that only foresees the clean-up leaves it owed, and a second gives it up unsent", async () => {
  const lock = { id: "lock", tool: "edit", args: { gives: { key: "other" } } };
  const unlock = { id: "unlock", tool: "send", envelope: { key: { from: "steps.lock.key", in: ["mine"] } } };
  const { orchestrator, id, run, trace } = await ready(planOf([lock, step("a")], { finally: [unlock] }));
  await run();
  const { request } = await orchestrator.reject(id, { reason: "no" });
  expect(request.divergences).toMatchObject([{ step: "unlock" }]);
  expect((await orchestrator.review(id)).calls).toMatchObject([
    { title: "unlock (clean-up)", flags: ["CANNOT BE UNDONE"] },
  ]);

  expect(await orchestrator.reject(id, { reason: "no" })).toMatchObject({ skipped: [{ step: "unlock" }] });
  expect((await orchestrator.review(id)).sections[1].steps).toMatchObject([{ times: "will not run" }]);
  expect(trace()).toBe("lock");
});
