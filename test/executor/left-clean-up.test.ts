import { expect, test } from "vitest";
import { approve } from "../support/shop.js";
import { failing, planOf, perItem, ready, skip, step } from "../support/toolkit.js";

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

test("a group that has begun keeps its clean-up behind a skipped check, and the skip's review counts it", async () => {
  let isOpen = true;
  const controller = new AbortController();
  const group = {
    id: "each",
    forEach: "[1, 2]",
    steps: [perItem("look", "peek"), perItem("a")],
    finally: [perItem("fee", "send")],
  };
  const tools = {
    read: { execute: () => isOpen },
    peek: { reversibility: "reversible", execute: () => controller.abort() },
  };
  const { orchestrator, id, run, trace } = await ready(
    planOf([step("gate", "read", { expect: "result" }), group]),
    { tools },
  );
  await run({ signal: controller.signal });
  isOpen = false;
  await run();
  expect((await orchestrator.review(id, { skip: true })).totals.irreversible).toBe(1);
  await skip(orchestrator, id);
  expect([(await run()).cleanUp, trace()]).toEqual(["completed", "gate look:1 gate fee:1"]);
});

test("skipping one row of a check says that what follows it is dropped", async () => {
  const check = perItem("check", "read", { forEach: "[1, 2, 3]", expect: "result != 2" });
  const { orchestrator, id, run } = await ready(planOf([check, step("a")]), {
    tools: { read: { execute: ({ id }) => id } },
  });
  await run();
  expect((await orchestrator.review(id, { skip: true })).headline).toContain("No other write will run.");
});
