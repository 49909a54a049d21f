import { OutcomeUnknownError } from "asplanned";
import { expect, test } from "vitest";
import { approve } from "../support/shop.js";
import { perItem, planOf, ready, step } from "../support/toolkit.js";

const SENT = { name: "tidy", id: 1 };

test.each([
  ["a row of its list", perItem("tidy", "send", { forEach: "[2, 1]" }), "invalid"],
  ["no row of its list", perItem("tidy", "send", { forEach: "[2, 3]" }), "halted"],
  ["a value that is not known", step("tidy", "send", { envelope: { id: "steps.main.id" } }), "halted"],
  ["a false when", { id: "tidy", tool: "send", args: SENT, when: "1 > 2" }, "halted"],
])("an agent's call is left to the clean-up only if that is sure to make it: %s", async (_, tidy, status) => {
  const { attach } = await ready(planOf(step("main"), { finally: [tidy] }));
  expect((await (await attach()).call("send", SENT)).status).toBe(status);
});

test("an admitted call of an optional step that nobody makes is listed as skipped", async () => {
  const tip = step("tip", "send", { envelope: { size: { min: 0, max: 10 } }, required: false, after: [] });
  const { orchestrator, id, attach, run } = await ready(planOf([step("main"), tip]));
  const guard = await attach();
  await guard.call("send", { name: "tip", size: 50 });
  await guard.close();
  await approve(orchestrator, id);
  expect(await run()).toMatchObject({ status: "completed", skipped: [{ step: "tip", isExtra: true }] });
});

test("an undo that gave no result is not said to have left its change in effect", async () => {
  const undo = ({ args }) => {
    if (args.name === "one") throw new OutcomeUnknownError("the reply was lost");
  };
  const plan = planOf([step("one", "edit"), step("two", "edit")]);
  const { orchestrator, id, run } = await ready(plan, { tools: { edit: { undo } } });
  await run();
  const { request } = await orchestrator.undo(id);
  await orchestrator.resolve(id, { digest: request.digest, action: "skip" });
  const { headline, progress } = await orchestrator.review(id);
  expect(headline.at(-1)).toBe("The undo of 1 change may or may not have happened.");
  expect(JSON.stringify([headline, progress])).not.toMatch(/still in effect|Not undone|Undo failed/);
});
