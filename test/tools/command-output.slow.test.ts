import { execFile } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test, vi } from "vitest";
import { approved, open } from "../support/shop.js";
import { errorOf, folder, load, strings, toolContext } from "./support.js";

const script = (text) => load({ tools: [{ name: "t", command: ["sh", "-c", text] }] });

test.each([
  ["succeeds", 0, true],
  ["fails", 1, true],
  ["has Node's own streams, as on macOS", 0, false],
])("a service that logs outlives the process whose command %s", async (_name, code, hasPipes) => {
  const [baseDir, temporary] = [folder(), folder()];
  // It logs more than a pipe holds, and gives up by itself if the test has failed.
  const service = `for i in $(seq 600); do [ -e go ] && break; sleep 0.1; done
    seq 100000 && seq 100000 >&2 && ${hasPipes ? "echo again >/dev/stderr" : "true"} && touch survived`;
  const command = ["sh", "-c", `(${service}) & echo started; exit ${code}`];
  const program = `
    import { commandTool } from ${JSON.stringify(new URL("../../dist/tools/command/tool.js", import.meta.url))};
    const tool = commandTool({ name: "t", command: ${JSON.stringify(command)} }, { baseDir: "." });
    console.log(await tool.execute({}, { signal: new AbortController().signal }).catch(String));`;
  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", program], {
    cwd: baseDir,
    env: { ...process.env, TMPDIR: hasPipes ? temporary : join(temporary, "missing") },
    timeout: 30_000,
  });
  expect(stdout).toMatch(/started\n$/);
  expect(readdirSync(temporary)).toEqual([]);
  writeFileSync(join(baseDir, "go"), "");
  await vi.waitUntil(() => existsSync(join(baseDir, "survived")), 30_000);
});

test("what a script writes to /dev/stdout and /dev/stderr is all kept, and reported as it comes", async () => {
  const { call, baseDir } = await script(`set -e; echo a; echo b >/dev/stdout; echo c >&2; echo d >/dev/stderr
    until [ -e go ]; do sleep 0.02; done; echo e | tee /dev/stderr; exit 3`);
  const context = toolContext();
  const failing = errorOf(call("t", {}, context));
  await expect.poll(() => context.updates.length, { timeout: 30_000 }).toBe(4);
  writeFileSync(join(baseDir, "go"), "");
  expect(await failing).toBe("Error: sh exited with code 3\na\nb\ne\nc\nd\ne");
});

test("a command runs where no pipe can be made", async () => {
  const { call, baseDir } = await script("echo out; echo err >&2; exit 3");
  vi.stubEnv("TMPDIR", join(baseDir, "missing"));
  expect(await errorOf(call("t"))).toBe("Error: sh exited with code 3\nout\nerr");
});

test.runIf(process.platform === "linux")("no pipe is left open", async () => {
  const tools = [
    { name: "ends", command: ["true"] },
    { name: "absent", command: ["no-such-program"] },
    { name: "stays", command: ["sh", "-c", "sleep 3 &"] },
  ];
  const { call } = await load({ tools });
  await call("ends");
  const count = () => readdirSync("/proc/self/fd").length;
  const before = count();
  for (const { name } of [...tools, ...tools]) await errorOf(call(name));
  await expect.poll(count, { timeout: 500 }).toBeLessThanOrEqual(before);
});

test.each([20_000, 17_000_000])("a failure keeps both ends of both streams of %i bytes", async (bytes) => {
  const write = (name) => `echo ${name}-start $KEY; yes filler | head -c ${bytes}; echo ${name}-end $KEY`;
  const store = join(folder(), "store.db");
  const tool = {
    name: "t",
    description: "Fail",
    reversibility: "irreversible",
    input: strings(),
    env: { KEY: { secret: "KEY" } },
    command: ["sh", "-c", `${write("out")}; (${write("err")}) >&2; exit 3`],
  };
  const orchestrator = await open({ store, tools: [tool], secrets: { KEY: "hunter2-hunter2" } });
  const id = await approved(orchestrator, { goal: "Fail", steps: [{ id: "t", tool: "t" }] });
  const { failures } = await orchestrator.run(id);
  expect(failures[0].error).toMatch(/code 3\nout-start[^]*out-end.*\nStandard error:\nerr-start[^]*err-end/);
  expect(failures[0].error.length).toBeLessThanOrEqual(4000);
  await orchestrator.close();
  expect(readFileSync(store, "latin1")).not.toContain("hunter2");
});

test.each([["cat"], ["cat", "/dev/stdin"]])("%s reads the input", async (...command) => {
  const { call } = await load({ tools: [{ name: "t", command, stdin: "signed text" }] });
  expect(await call("t")).toBe("signed text");
});

test("a shell whose child was killed leaves the outcome unknown", async () => {
  const { call } = await load({
    tools: [{ name: "t", command: ["sh", "-c", "sh -c 'kill -9 $$'; exit $?"] }],
  });
  expect(await errorOf(call("t"))).toMatch(/^OutcomeUnknownError: .*137/);
});
