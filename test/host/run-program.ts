import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished } from "vitest";
import { ROOT } from "../support/command.js";
import { startOpenAiServer } from "../support/openai-server.js";

export const manifest = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));

const note = { from: "'Tom & Co.'", foundIn: "steps.bill.text", pattern: "[A-Z].+", maxLength: 40 };
const steps = [
  { id: "bill", tool: "invoice", args: { day: "2027-01-02" } },
  { id: "settle", tool: "pay", envelope: { amount: { from: "steps.bill.net * 1.19", max: 20 }, note } },
];

/** Runs a build of program.ts in its folder, and checks all that it reports. */
export async function expectProgramToWork(folder: string, file: string, store: string) {
  const server = await startOpenAiServer([{ plan: { steps } }, { answer: "Paid." }]);
  onTestFinished(() => server.close());
  writeFileSync(join(folder, "asplanned.config.ts"), 'export default { environment: "test" as string };');
  // Vitest's NODE_PATH would lend the program this project's packages.
  const env = { ...server.env, NODE_PATH: "" };
  const { stdout, stderr } = await execa(process.execPath, [file, store], { cwd: folder, env });
  expect(JSON.parse(stdout)).toEqual({
    planned: "completed",
    agent: "completed",
    read: expect.stringContaining('"net":10'),
    gateway: expect.stringContaining(`"version":"${manifest.version}"`),
    received: [{ amount: 11.9, note: "Tom & Co." }, { to: "tom@example.com" }],
    spans: expect.arrayContaining(["asplanned.run", "execute_tool pay", "execute_tool mail"]),
    calls: 3,
  });
  expect(stderr).toMatch(/^\{"level":40,.*listener/m);
  expect(JSON.stringify(server.requests[0])).toContain("In euros");
}
