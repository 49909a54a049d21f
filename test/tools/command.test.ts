import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { contractOf, errorOf, folder, load, strings, toolContext } from "./support.js";

const PRINT = ["printf", "%s\\n"];
const one = (tool, options?) => load({ tools: [{ name: "t", ...tool }] }, options);
const script = (text, more = {}) => one({ command: ["sh", "-c", text], ...more });

test("shell syntax reaches the program as data, in words, the environment and standard input", async () => {
  const command = ["sh", "-c", 'printf "%s|%s|" "$1" "$V"; cat; echo .', "sh", "{v}"];
  const tool = { input: strings("v"), command, env: { V: "{v}" }, stdin: "{v}", output: "text" };
  const { call, baseDir } = await one(tool);
  const parts = [
    "; touch made",
    "$(touch made)",
    "`touch made`",
    " > made",
    "'",
    '"',
    "\n",
    "*",
    "~",
    "$V",
    "{v}",
    "$&",
    "\\",
    "é",
  ];
  await fc.assert(
    fc.asyncProperty(fc.array(fc.constantFrom(...parts)), async (chosen) => {
      const v = chosen.join("");
      expect(await call("t", { v })).toBe(`${v}|${v}|${v}.`);
    }),
    { numRuns: 30 },
  );
  expect(existsSync(join(baseDir, "made"))).toBe(false);
});

test("a value cannot turn into an option", async () => {
  const input = { type: "object", properties: { v: {} }, required: ["v"] };
  const run = async (words, v) => (await one({ input, command: [...PRINT, ...words] })).call("t", { v });
  for (const v of ["--force", -9, ["a", "-r"]]) {
    expect(await errorOf(run(["{v}"], v))).toMatch(/^NothingHappenedError: .*read as an option/);
  }
  expect(await run(["--", "{v}"], "--force")).toBe("--\n--force");
  expect(await run(["--name={v}"], "--force")).toBe("--name=--force");
  expect(await errorOf(run(["--keep", "{v}", "x"], []))).toMatch(/^NothingHappenedError: .*empty list/);
  expect(await errorOf(run(["{v}"], "a\0b"))).toMatch(/^NothingHappenedError: .*NUL/);
});

test.each([
  [{ command: ["{v}"] }, /no argument may choose it/],
  [{ command: ["sh", "-c", "echo {v}"] }, /run a value as code/],
  [{ command: ["bash", "-o", "pipefail", "-c", "echo {v}"] }, /run a value as code/],
  [{ command: ["docker", "exec", "web", "sh", "-c", "echo {v}"] }, /run a value as code/],
  [{ command: ["timeout", "5", "node", "-e", "f({v})"] }, /run a value as code/],
  [{ command: ["env", "A=1", "{v}"] }, /run a value as code/],
  [{ command: ["sudo", "-u", "deploy", "{v}"] }, /run a value as code/],
  [{ command: ["node", "--eval={v}"] }, /run a value as code/],
  [{ command: ["ssh", "web", "echo", "{v}"] }, /run a value as code/],
  [{ command: ["ls", "--{v}"] }, /name an option/],
  [{ command: ["ls"], env: { PATH: "{v}" } }, /no argument may set it/],
  [{ command: ["ls", "{w}"] }, /\{w\} is not an argument/],
  [{ command: ["ls", "{result.id}"] }, /only an undo/],
  [{ command: ["ls", "{v}"], input: { ...strings("v"), required: [] } }, /may be absent/],
  [{ command: ["ls"], escalate: "args.v ==" }, /escalate is not valid/],
])("%j is refused when it is loaded", async (tool, message) => {
  expect(await errorOf(one({ input: strings("v"), ...tool }))).toMatch(
    new RegExp(`^InputError: .*${message.source}`),
  );
});

test("lists, optional words and other languages' braces", async () => {
  const properties = { tags: { type: "array" }, force: { type: "boolean" }, note: { type: "string" } };
  const { call } = await one({
    input: { type: "object", properties },
    command: [
      ...PRINT,
      "{{.State}}",
      "\\{x}",
      "--tag={tags}",
      { when: "force", add: ["-f"] },
      { when: "note", add: ["-m", "{note}"] },
    ],
    output: "lines",
  });
  expect(await call("t", { force: false })).toEqual(["{{.State}}", "{x}"]);
  expect((await call("t", { tags: ["a", "b"], force: true, note: "" })).slice(2)).toEqual([
    "--tag=a",
    "--tag=b",
    "-f",
    "-m",
  ]);
});

test("the environment is minimal, with the secret and the idempotency key", async () => {
  vi.stubEnv("UNRELATED", "x");
  const tool = {
    command: [process.execPath, "-p", "JSON.stringify(process.env)"],
    env: { KEY: { secret: "KEY" } },
  };
  const { call, tools } = await one(tool, { secrets: { KEY: "s3cret" } });
  const env = await call("t");
  expect(env).toMatchObject({ KEY: "s3cret", ASPLANNED_IDEMPOTENCY_KEY: "key-1" });
  expect(env).not.toHaveProperty("UNRELATED");
  expect(JSON.stringify(tools.t.target)).not.toContain("s3cret");
  expect(await errorOf((await one(tool)).call("t"))).toBe("NothingHappenedError: KEY is not set");
});

test("proxies and extra certificates reach a command, and its own setting wins in either case", async () => {
  const network = {
    HTTP_PROXY: "http://127.0.0.1:1",
    https_proxy: "http://127.0.0.1:2",
    ALL_PROXY: "socks5://127.0.0.1:3",
    NO_PROXY: "a",
    no_proxy: "b",
    NODE_EXTRA_CA_CERTS: "/extra.pem",
    SSL_CERT_FILE: "/file.pem",
    SSL_CERT_DIR: "/certs",
    REQUESTS_CA_BUNDLE: "/requests.pem",
    CURL_CA_BUNDLE: "/curl.pem",
  };
  for (const [name, value] of Object.entries(network)) vi.stubEnv(name, value);
  const seen = async (env) => {
    const lines = await (await one({ command: ["env"], output: "lines", env })).call("t");
    return Object.fromEntries(lines.map((line) => line.split("=")));
  };
  expect(await seen({})).toMatchObject(network);
  const own = await seen({ HTTPS_PROXY: "http://127.0.0.1:4" });
  expect([own.HTTPS_PROXY, own.https_proxy]).toEqual(["http://127.0.0.1:4", undefined]);
});

test("an undo command uses the result, with its large integer exact", async () => {
  const { act, baseDir } = await script(`touch 9007199254740993; echo '{"id":9007199254740993}'`, {
    undo: ["rm", "{result.id}"],
  });
  const takeBack = await act("t", {});
  expect(existsSync(join(baseDir, "9007199254740993"))).toBe(true);
  await takeBack();
  expect(existsSync(join(baseDir, "9007199254740993"))).toBe(false);
});

test("each way of failing says what is known", async () => {
  const fail = async (loading) => errorOf((await loading).call("t"));
  expect(await fail(one({ command: ["no-such-program"] }))).toMatch(/^NothingHappenedError: .*ENOENT/);
  expect(await fail(one({ command: ["true"], cwd: "missing" }))).toMatch(/^NothingHappenedError/);
  expect(await fail(script("echo disk full >&2; exit 3"))).toBe("Error: sh exited with code 3\ndisk full");
  expect(await fail(script("kill -9 $$"))).toMatch(/^OutcomeUnknownError: sh was killed by SIGKILL/);
  expect(await (await script("echo off; exit 3", { okExitCodes: [3] })).call("t")).toBe("off");
  expect(await (await script("echo ok", { stdin: "x".repeat(1 << 20) })).call("t")).toBe("ok");
});

test("output that cannot be used fails a read, and does not hide that a write ran", async () => {
  for (const [text, output] of [
    ["head -c 17000000 /dev/zero", "text"],
    ["echo done", "json"],
  ]) {
    expect(await (await script(text, { output })).call("t")).toHaveProperty("outputOmitted");
    const read = await script(text, { output, reversibility: "reversible" });
    expect(await errorOf(read.call("t"))).toMatch(/^Error: The output cannot be used/);
  }
});

test("an abort ends the command and what it started", async () => {
  const { call, baseDir } = await script(
    "(trap 'touch stopped; exit' TERM; touch ready; sleep 60 & wait) & trap '' TERM; wait",
  );
  const controller = new AbortController();
  const running = errorOf(call("t", {}, toolContext({ signal: controller.signal })));
  await vi.waitUntil(() => existsSync(join(baseDir, "ready")), 30_000);
  controller.abort(new Error("timed out"));
  expect(await running).toMatch(/^OutcomeUnknownError: sh was stopped: timed out/);
  await vi.waitUntil(() => existsSync(join(baseDir, "stopped")), 30_000);
});

test("Ctrl-C at the terminal does not kill a call in flight", async () => {
  const baseDir = folder();
  const command = ["sh", "-c", "touch ready; until [ -e go ]; do sleep 0.02; done; echo finished"];
  const program = `
    import { writeFileSync } from "node:fs";
    import { commandTool } from ${JSON.stringify(new URL("../../dist/tools/command/tool.js", import.meta.url))};
    process.on("SIGINT", () => writeFileSync("go", ""));
    const tool = commandTool({ name: "t", command: ${JSON.stringify(command)} }, { baseDir: "." });
    writeFileSync("result", await tool.execute({}, { signal: new AbortController().signal }));`;
  const host = spawn(process.execPath, ["--input-type=module", "-e", program], {
    cwd: baseDir,
    detached: true,
  });
  await vi.waitUntil(() => existsSync(join(baseDir, "ready")), 30_000);
  process.kill(-host.pid, "SIGINT");
  await once(host, "exit");
  expect(readFileSync(join(baseDir, "result"), "utf8")).toBe("finished");
});

test("escalate is an expression, and it is pinned like the command", async () => {
  const baseDir = folder();
  const base = {
    input: strings("v"),
    command: ["true"],
    reversibility: "reversible",
    escalate: 'args.v == "prod"',
  };
  const contract = async (more = {}) => contractOf((await one({ ...base, ...more }, { baseDir })).tools.t);
  const plain = await contract();
  expect([{ v: "dev" }, { v: "prod" }, {}].map((args) => plain.classOf(args))).toEqual([
    "reversible",
    "irreversible",
    "irreversible",
  ]);
  expect((await contract()).fingerprint).toBe(plain.fingerprint);
  for (const change of [{ escalate: "false" }, { command: ["false"] }, { env: { A: "1" } }, { cwd: ".." }]) {
    expect((await contract(change)).fingerprint).not.toBe(plain.fingerprint);
  }
});

test("a call whose undo would be refused is not made", async () => {
  const { call, baseDir } = await one({
    input: strings("v"),
    command: ["touch", "--", "{v}"],
    undo: ["rm", "{v}"],
  });
  expect(await errorOf(call("t", { v: "-x" }))).toMatch(/^NothingHappenedError/);
  expect(existsSync(join(baseDir, "-x"))).toBe(false);
});
