import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { ROOT } from "../support/command.js";
import { scratch } from "../support/shop.js";

const options = () => ({ cwd: ROOT, env: { ...process.env, NO_COLOR: "1", TMPDIR: scratch() } });
const node = (file) => promisify(execFile)(process.execPath, [file], options());

test("the demo halts on a fee that changed after the signature, is approved again and completes, and says that it signed", async () => {
  const { stdout } = await node("examples/late-orders/demo.mjs");
  expect(stdout.match(/signs with a throwaway key/g)).toHaveLength(2);
  expect(stdout).toContain("CANNOT BE UNDONE");
  expect(stdout).toContain("A-1042");
  expect(stdout).toMatch(/The shop has 15 refunds, EUR 3\d\d\.\d\d in all, and 15 mails/);
});

test("at a terminal the demo asks, and a no to the amendment leaves the shop untouched", async () => {
  const child = spawn(
    "script",
    ["-qefc", `'${process.execPath}' examples/late-orders/demo.mjs`, "/dev/null"],
    options(),
  );
  const answers = ["y\n", "n\n"];
  let output = "";
  child.stdout.on("data", (chunk) => {
    output += String(chunk);
    const asked = output.match(/\[y\/N\]/gi)?.length ?? 0;
    if (asked > 2 - answers.length) child.stdin.write(answers.shift());
  });
  await once(child, "close");
  expect(answers).toEqual([]);
  expect(output).not.toContain("throwaway");
  expect(output).toContain("The shop has 0 refunds");
});

test("a plan for the real filesystem server halts on a path outside the envelope", async () => {
  const { stdout } = await node("examples/mcp-files/run.mjs");
  expect(stdout).toContain("It is halted, with 0 files moved");
  expect(stdout).toContain('"archive/../public/payroll.txt" is not under archive');
  expect(stdout).toContain("archive: february.txt, january.txt\n  public: empty");
});
