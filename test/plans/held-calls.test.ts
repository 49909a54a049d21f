import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { approved, scratch } from "../support/shop.js";
import { bench, kindsOf, perItem, planOf, ready, step } from "../support/toolkit.js";

test("an optional check that was false holds the executor back too", async () => {
  const args = { gives: { ok: false } };
  const check = { id: "check", tool: "read", args, required: false, expect: "result.ok" };
  const { attach, run, trace, orchestrator, id } = await ready(planOf([check, step("pay")]));
  const guard = await attach();
  await guard.call("read", args);
  await guard.close();
  expect([(await run()).status, trace()]).toEqual(["halted", "check"]);
  expect((await orchestrator.review(id)).calls[0].effect).not.toMatch(/repeats the read/);
});

test("a file that changes while its call waits for the rate halts the batch there", async () => {
  const files = ["1", "2", "3"].map((name) => join(scratch(), name));
  for (const file of files) writeFileSync(file, "create");
  const pay = {
    pinContent: ["id"],
    rate: "2/s",
    execute: () => void setTimeout(() => writeFileSync(files[1], "drop"), 100),
  };
  const { run, calls } = await ready(planOf(perItem("up", "pay", { forEach: JSON.stringify(files) })), {
    tools: { pay },
  });
  expect([kindsOf(await run({ continueOnError: true })), calls.length]).toEqual([["content"], 1]);
});

test("a clean-up that needs the result of another plan's call waits for a person", async () => {
  const { orchestrator, trace } = await bench({ tools: { pay: { once: ["name"] } } });
  const undrain = { id: "undrain", tool: "edit", envelope: { ok: "steps.deploy.ok" } };
  const plan = planOf([step("drain", "edit"), step("deploy")], { finally: [undrain] });
  await orchestrator.run(await approved(orchestrator, plan));
  const second = await orchestrator.run(await approved(orchestrator, plan));
  expect(second).toMatchObject({ cleanUp: "unfinished", request: { type: "cleanup" } });
  expect(trace()).toBe("drain deploy undrain drain");
});
