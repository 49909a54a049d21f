import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Project, ROOT } from "../support/command.js";
import { Desk, lastLine, pay, tag } from "./desk.js";

const replacingTag = (body: string) => `tools[2].execute = async (args) => { ${body} };`;

test.each([
  [["lst"], "Did you mean list"],
  [[], "Name a command"],
  [["scope"], "Name a command"],
  [["show"], "required argument"],
  [["list", "--limit", "0"], "whole number"],
  [["list", "--status", "done"], "completed"],
  [["plan", "Pay", "everybody"], "quotes"],
  [["plan", "Pay", "--file", "plan.yaml"], "either"],
  [["run", "x", "--param", "a=b"], "--file"],
  [["reject", "x"], "--reason"],
  [["resolve", "x", "--done", "--retry"], "one of"],
  [["resolve", "x", "--done", "--result", "{id}"], "JSON"],
  [["check", "plan.yaml"], "two files"],
])("%j is a usage error", async (args, words) => {
  const { code, json } = await new Desk().json(args);
  expect([code, json]).toEqual([2, { error: expect.objectContaining({ type: "usage" }) }]);
  expect(json.error.message).toContain(words);
});

test("an error goes to standard error, and ends with what to run", async () => {
  const desk = new Desk();
  desk.write("plan.yaml", desk.read("plan.yaml").replace("max:", "maxx:"));
  const invalid = await desk.run(["plan", "--file", "plan.yaml"]);
  expect(invalid).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining("plan.yaml:10") });
  expect(lastLine(invalid.stderr)).toMatch(/asplanned plan --file plan.yaml$/);
  expect(lastLine((await desk.run(["scope", "revoke"])).stderr)).toBe("Next: asplanned scope revoke --help");
  expect((await desk.run(["run", "plan.yaml"])).stderr).toContain("asplanned run --file plan.yaml");
  expect((await new Project().run(["list"])).stderr).toContain("asplanned init");
});

test("help and the version need no configuration", async () => {
  const project = new Project();
  const { version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  expect(await project.run(["--version"])).toMatchObject({ code: 0, stdout: `${version}\n` });
  expect((await project.run(["--version", "--json"])).json).toEqual({ version });
  const { code, stdout } = await project.run(["--help"]);
  expect(code).toBe(0);
  const manual = readFileSync(join(ROOT, "docs/commands.md"), "utf8");
  const names = [...stdout.matchAll(/^ {2}(?!asplanned|help)([a-z]+) {2,}[A-Z]/gm)].map(([, name]) => name);
  expect(names).toContain("approve");
  expect(names.filter((name) => !manual.includes(`\`${name}`))).toEqual([]);
});

test("global options work before and after the command", async () => {
  const desk = new Desk({
    agents: { payer: { capabilities: ["people", "pay"] }, reader: { capabilities: ["people"] } },
  });
  const before = await desk.run(["--json", "--agent", "payer", "plan", "--file", "plan.yaml"]);
  expect(before.json).toMatchObject({ agent: "payer", status: "pending" });
  const after = await desk.run(["plan", "--file", "plan.yaml", "--agent=reader", "--json"]);
  expect([after.code, after.json.agent]).toEqual([4, "reader"]);
});

test("what a configuration or a tool prints goes to standard error, and a handle left open holds nothing up", async () => {
  const tool = replacingTag('process.stdout.write("from the tool"); setInterval(() => {}, 1000);');
  const desk = new Desk({}, `console.log("from the config"); ${tool}`);
  const { code, json, stderr } = await desk.runProcess(["run", await desk.approved([tag("a")]), "--json"]);
  expect([code, json.status, stderr]).toEqual([0, "completed", "from the config\nfrom the tool"]);
});

test.each([
  ["exits with 0", "process.exit(0);"],
  ["throws from a timer", 'setTimeout(() => { throw new Error("stray"); }); await sleep(50);'],
  ["drops a rejected promise", 'Promise.reject(new Error("stray")); await sleep(50);'],
])("a tool that %s does not make the run look done", async (_, body) => {
  const desk = new Desk({}, replacingTag(body));
  const id = await desk.approved([tag("a"), pay("b")]);
  const { code, json } = await desk.runProcess(["run", id, "--json"]);
  expect([code, json, desk.effects]).toMatchObject([1, { error: { type: "failed", id } }, []]);
});

test("hidden characters from a plan or a tool are shown escaped everywhere", async () => {
  const sly = "a\u001b[2J\u009b\u202e\u200b\rz";
  const desk = new Desk({}, replacingTag("throw new Error(args.name);"));
  desk.write("plan.yaml", { goal: sly, steps: [{ id: "one", tool: "tag", args: { name: sly } }] });
  desk.write("bad.json", { goal: "Bad", steps: [], [sly]: 1 });
  desk.write("calls.jsonl", JSON.stringify({ tool: sly }));
  for (const args of [
    ["run", "--file", "plan.yaml"],
    ["list"],
    ["plan", "--file", "bad.json"],
    ["check", "plan.yaml", "calls.jsonl"],
    [sly],
  ]) {
    for (const { stdout, stderr } of await Promise.all([desk.run(args), desk.json(args)])) {
      expect(stdout + stderr).toContain("\\u202e");
      expect(stdout + stderr).not.toMatch(/(?!\n)[\p{Cc}\p{Cf}]/u);
    }
  }
  expect((await desk.json(["list"])).json.plans[0].goal).toBe(sly);
});

test("list loads no heavy module", async () => {
  const desk = new Desk();
  desk.write(
    "hooks.mjs",
    'import { writeSync } from "node:fs"; export function load(url, context, next) { writeSync(2, url + "\\n"); return next(url, context); }',
  );
  desk.write(
    "trace.mjs",
    'import { register } from "node:module"; register("./hooks.mjs", import.meta.url);',
  );
  const { stderr } = await desk.runProcess(["list"], { env: { NODE_OPTIONS: "--import ./trace.mjs" } });
  expect(stderr).toContain("node_modules/commander");
  expect(stderr).not.toMatch(
    /node_modules\/(@langchain|langchain|@modelcontextprotocol|execa|pg|hono|yaml|jiti|graphile-worker)\//,
  );
});
