import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCommand } from "../../dist/tools/command/run.js";
import { Project } from "../support/command.js";
import { approved, open, scratch } from "../support/shop.js";
import { planOf, ready, step, toolkit } from "../support/toolkit.js";
import { serve } from "../tools/support.js";

async function faultOf(expected, config = {}) {
  const gives = { sha: "abc", n: 2, tags: ["x"] };
  const plan = planOf([step("check", "read", { args: { gives }, expect: expected }), step("a")], {
    params: { want: { type: "string" } },
  });
  const { run } = await ready(plan, config, { params: { want: "def" } });
  return (await run()).request.divergences[0].message.replace(`\`${expected}\` is false`, "");
}

test.each([
  ["result.sha == params.want", ': result.sha is "abc" and params.want is "def"'],
  ["result.n > 1 && result.sha == 'x)'", ': result.sha is "abc"'],
  ["(result.n + 1) * 2 < 3 || !('x' in result.tags)", ': (result.n + 1) * 2 is 6 and result.tags is ["x"]'],
  ["result.sha.startsWith(params.want)", ': result.sha is "abc" and params.want is "def"'],
  ["result.tags.all(tag, tag == 'y')", ': result.tags is ["x"]'],
])("a false `%s` shows its values", async (expected, values) => {
  expect(await faultOf(expected)).toBe(values);
});

test("a false expect shows no value that any tool of the plan masks", async () => {
  const policy = [{ id: "hide", effect: "mask", tool: "pay", fields: ["want"] }];
  expect(await faultOf("result.sha == params.want", { policy })).toBe("");
});

test("every secret that a tool lacks is named before the first write, unless its step will not run", async () => {
  const { url, requests } = await serve();
  const http = (secret) => ({ method: "POST", url, headers: { authorization: { secret } } });
  const { tools, calls } = toolkit();
  const declared = [
    { name: "deploy", reversibility: "undoable", http: http("NO_DEPLOY_KEY"), undo: http("NO_UNDO_KEY") },
    { name: "tag", command: ["true"], env: { TOKEN: { secret: "NO_GIT_KEY" } } },
    { name: "page", http: http("NO_PAGER_KEY") },
  ];
  const orchestrator = await open({ tools: [...tools, ...declared] });
  const page = { id: "d", tool: "page", when: "1 > 2" };
  const id = await approved(
    orchestrator,
    planOf([step("a"), { id: "b", tool: "deploy" }, { id: "c", tool: "tag" }, page]),
  );
  const { message } = await orchestrator.run(id).catch((error) => error);
  expect(message.match(/NO_\w+/g)).toEqual(["NO_DEPLOY_KEY", "NO_UNDO_KEY", "NO_GIT_KEY"]);
  expect([calls, requests]).toEqual([[], []]);
});

test("a command's lines are reported while it runs, without colours", async () => {
  const script = String.raw`console.log("\x1b[32mone\x1b[0m"); const timer = setInterval(() => fs.existsSync("seen") && (clearInterval(timer), process.stderr.write("two")), 5)`;
  const [cwd, lines] = [scratch(), []];
  const invocation = { words: [process.execPath, "-e", script], cwd, env: {}, stdin: "" };
  await runCommand(invocation, new AbortController().signal, ({ message }) => {
    lines.push(message);
    writeFileSync(join(cwd, "seen"), "");
  });
  expect(lines).toEqual(["one", "two"]);
});

test("a command that fails keeps both of its streams", async () => {
  const script = "console.log('applied 001'); console.error('002 is broken'); process.exitCode = 3";
  const orchestrator = await open({
    tools: [{ name: "migrate", command: [process.execPath, "-e", script] }],
  });
  const { failures } = await orchestrator.run(
    await approved(orchestrator, planOf({ id: "a", tool: "migrate" })),
  );
  expect(failures[0].error).toMatch(/exited with code 3\napplied 001\n002 is broken$/);
});

test.each([
  ["one-line-secret", "a | using [secret"],
  ["a secret\nof two lines", ""],
])("the command prints a tool's output as text, and never the secret %j", async (secret, shown) => {
  const execute = `(_, { progress }) => progress({ progress: 1, isOutput: true, message: "using " + process.env.KEY.split("\\n")[0] + "\\u0007" })`;
  const project = new Project({
    "asplanned.config.mjs": `export default { secrets: { KEY: process.env.KEY }, tools: [{ name: "t", input: {}, reversibility: "undoable", undo() {}, execute: ${execute} }] };`,
    "plan.json": planOf({ id: "a", tool: "t" }),
  });
  const { code, stderr } = await project.run(["run", "--file", "plan.json"], { env: { KEY: secret } });
  expect([code, stderr.slice(0, 17), stderr.includes("\u0007")]).toEqual([0, shown, false]);
});
