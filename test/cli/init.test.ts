import { existsSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { Project } from "../support/command.js";

const FILES = ["asplanned.config.yaml", "example.plan.yaml", "example.scope.yaml"];
const schemaOf = (text: string) => /^# yaml-language-server: \$schema=(.*)/.exec(text)![1]!;

test("the example waits for approval, and runs unasked once the example scope is signed", async () => {
  const project = new Project();
  expect((await project.run(["init", "--json"])).json).toEqual({
    written: [...FILES, ".gitignore"],
    kept: [],
  });
  expect(project.read("asplanned.config.yaml")).toMatch(/^capabilities:/m);
  const example = ["run", "--file", "example.plan.yaml", "--param", "name=on-call"];
  expect((await project.run([...example, "--dry-run"])).code).toBe(0);
  expect((await project.run(example)).code).toBe(3);
  const { id, digest } = (await project.run(["scope", "request", "example.scope.yaml", "--json"])).json;
  await project.run(["approve", id, "--digest", digest]);
  expect((await project.run(example)).code).toBe(0);
  expect(project.read("workspace/hello.txt")).toBe("Hello, on-call!");
  expect(existsSync(project.path("workspace/drafts/hello.txt"))).toBe(false);
});

test("each file names its schema in the local package, or else in the one that runs", async () => {
  const [local, global] = [new Project(), new Project()];
  rmSync(global.path("../node_modules"), { recursive: true });
  await Promise.all([local.run(["init"]), global.run(["init"])]);
  expect(FILES.map((file) => schemaOf(local.read(file)))).toEqual(
    ["config", "plan", "scope"].map((name) => `../node_modules/asplanned/schemas/${name}.schema.json`),
  );
  for (const file of FILES) expect(existsSync(fileURLToPath(schemaOf(global.read(file))))).toBe(true);
  expect((await global.run(["plan", "--file", "example.plan.yaml"])).code).toBe(0);
});

test("nothing is overwritten, and the store is ignored once", async () => {
  const project = new Project({ "example.plan.yaml": "mine", ".gitignore": "dist\r\n*.log" });
  expect((await project.run(["init", "--json"])).json.kept).toEqual(["example.plan.yaml"]);
  expect((await project.run(["init", "--json"])).json).toEqual({
    written: [],
    kept: ["asplanned.config.yaml"],
  });
  expect(project.read("example.plan.yaml")).toBe("mine");
  expect(project.read(".gitignore")).toBe("dist\r\n*.log\r\n.asplanned/\r\n");
});

test("a configuration of another kind gets no rival", async () => {
  const project = new Project({ "asplanned.config.ts": "export default { tools: [] as never[] };" });
  expect((await project.run(["init", "--json"])).json.written).toEqual([".gitignore"]);
  expect((await project.run(["list"])).code).toBe(0);
});
