import { expect, test, vi } from "vitest";
import { Project } from "../support/command.js";
import { bank, PAYOUT } from "./bank.js";

test("a kill while calls wait out a throttle leaves none in doubt", async () => {
  let isThrottled = true;
  const { paid, tool } = await bank(
    (_, response) => isThrottled && Boolean(response.writeHead(429, { "retry-after": "600" }).end()),
  );
  const project = new Project({
    "asplanned.config.json": { tools: [tool] },
    "pay.json": PAYOUT,
    "rows.csv": "ref,account,amount\nA,DE1,1\nB,DE2,2\nC,DE3,3\n",
  });
  const { id, digest } = (
    await project.run(["plan", "--file", "pay.json", "--param", "rows=@rows.csv", "--json"])
  ).json;
  await project.run(["approve", id, "--digest", digest]);
  const running = project.start(["run", id]);
  const waiters = async () => (await project.run(["audit", "export", id])).stdout.match(/waiting/g)?.length;
  await vi.waitUntil(async () => (await waiters()) === 3, 30_000);
  await running.waitFor("A service is throttling the run. Waiting 10 min.");
  running.child.kill("SIGKILL");
  await running.finished;
  isThrottled = false;
  expect((await project.run(["run", id])).code).toBe(0);
  expect(paid.map(({ ref }) => String(ref)).sort()).toEqual(["A", "B", "C"]);
});
