import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { z } from "zod";
import { declaredToolSchema, isDeclaredTool, sourcesShape } from "../../dist/tools/sources.js";
import { load } from "./support.js";

const page = readFileSync("docs/tool-sources.md", "utf8");
const examples = [...page.matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) => parse(text));

test("each documented configuration is valid", () => {
  const schema = z.strictObject({ ...sourcesShape, tools: z.array(declaredToolSchema).optional() });
  expect(examples.map((example) => schema.safeParse(example).error)).toEqual(Array(5).fill(undefined));
  expect(examples.flatMap(({ tools = [] }) => tools).map(isDeclaredTool)).toEqual([true, true]);
});

test("the documented command tags a commit, and takes the tag back", async () => {
  const { act, baseDir } = await load(examples.find(({ tools }) => tools?.[0].command));
  const git = (...words) => execFileSync("git", words, { cwd: baseDir, encoding: "utf8", stdio: "pipe" });
  git("init");
  git(
    "-c",
    "user.name=on-call",
    "-c",
    "user.email=on-call@ops.example",
    "commit",
    "--allow-empty",
    "-m",
    "start",
  );
  const takeBack = await act("git_tag", { tag: "v1" });
  expect(git("tag")).toBe("v1\n");
  await takeBack();
  expect(git("tag")).toBe("");
});
