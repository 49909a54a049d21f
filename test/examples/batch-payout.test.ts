import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { statSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { approveIn, copyOfExample } from "../support/example.js";

// Left alone, Node sizes its heap by the machine, so the peak would measure the machine.
const HEAP = ["--max-old-space-size=180", "--max-semi-space-size=16"];
const PATIENCE = { timeout: 200_000, interval: 20 };

function batch(rows, over) {
  const project = copyOfExample("batch-payout");
  const options = { cwd: project.folder, env: { ...process.env, ASPLANNED_HOME: project.home } };
  project.write(
    "rows.csv",
    execFileSync(process.execPath, ["make-rows.mjs", String(rows), String(over)], {
      ...options,
      maxBuffer: 1e8,
    }),
  );
  const start = () => {
    const child = spawn(process.execPath, [...HEAP, "job.mjs", "rows.csv"], options);
    const job = { child, output: "", closed: once(child, "close") };
    for (const stream of [child.stdout, child.stderr])
      stream.on("data", (chunk) => (job.output += String(chunk)));
    onTestFinished(() => void child.kill("SIGKILL"));
    return job;
  };
  const waitsAfter = async (job, sent) =>
    (
      await vi.waitUntil(
        () => new RegExp(`Plan (\\w+) waits for a person, with ${sent} rows`).exec(job.output),
        PATIENCE,
      )
    )[1];
  const paid = () =>
    project
      .read(".asplanned/bank.txt")
      .split("\n")
      .filter(Boolean)
      .map((line) => line.split(" ")[1]);
  return { project, start, waitsAfter, paid };
}

test("100,000 rows take one approval and under 300 MB, and a kill sends nothing twice", async () => {
  const { project, start, waitsAfter, paid } = batch(100_000, 0);
  const first = start();
  await approveIn(project, await waitsAfter(first, 0));
  await vi.waitUntil(() => statSync(project.path(".asplanned/bank.txt")).size > 600_000, PATIENCE);
  first.child.kill("SIGKILL");
  await first.closed;
  expect(paid().length).toBeLessThan(100_000);

  const second = start();
  await second.closed;
  expect(second.output).toMatch(/^Plan \w+ is completed, with 100000 rows sent/);
  expect(Number(/(\d+) MB/.exec(second.output)[1])).toBeLessThan(300);
  expect(paid()).toHaveLength(100_000);
  expect(new Set(paid()).size).toBe(100_000);
}, 400_000);

test.each([
  ["defer", 693],
  ["halt", 0],
])("with %s, 7 rows out of bounds make one request after %i are sent", async (mode, sent) => {
  const { project, start, waitsAfter, paid } = batch(700, 7);
  project.write("payout.yaml", project.read("payout.yaml").replace("defer", mode));
  const job = start();
  const id = await waitsAfter(job, 0);
  job.output = "";
  await approveIn(project, id);
  await waitsAfter(job, sent);
  expect(paid()).toHaveLength(sent);
  expect((await project.run(["show", id, "--json"])).json.request.divergences).toHaveLength(7);
  await approveIn(project, id);
  await job.closed;
  expect(job.output).toContain("is completed, with 700 rows sent");
  expect(new Set(paid()).size).toBe(700);
});
