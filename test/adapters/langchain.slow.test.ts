import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { approve, open, scratch } from "../support/shop.js";

test("each pause is resumed by a new process, and a crash after a payment does not repeat it", async () => {
  const folder = scratch();
  const script = join(import.meta.dirname, "resume-agent.mjs");
  const run = async (...args) =>
    JSON.parse((await promisify(execFile)(process.execPath, [script, folder, ...args])).stdout);
  const payments = () => readFileSync(join(folder, "payments"), "utf8");
  const orchestrator = await open({ store: join(folder, "store.db") });

  const [{ planId }] = (await run("start")).pauses;
  await approve(orchestrator, planId);
  await expect(run("resume", "crash")).rejects.toMatchObject({ signal: "SIGKILL" });
  expect(payments()).toBe("5\n");
  expect((await run("resume")).pauses).toMatchObject([
    { planId, request: { divergences: [{ proposed: 500 }] } },
  ]);
  await approve(orchestrator, planId);
  expect(await run("resume")).toMatchObject({
    said: expect.stringMatching(/paid 5 \| paid 500$/s),
    outcome: { status: "completed" },
  });
  expect(payments()).toBe("5\n500\n");
});
