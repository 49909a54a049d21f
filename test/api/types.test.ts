import { spawnSync } from "node:child_process";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";

const read = (file) => readFileSync(file, "utf8");
const filesIn = (folder) => readdirSync(folder).map((name) => `${folder}/${name}`);

const fixtures = Object.fromEntries(filesIn("test/api/fixtures").map((file) => [basename(file), read(file)]));

/** Each `ts` block as a file. Blank lines in front make an error name the page's own line. */
const examples = ["README.md", ...filesIn("docs").filter((file) => file.endsWith(".md"))].flatMap((page) =>
  Array.from(read(page).matchAll(/^ *```(?:ts|typescript)\n(.*?)^ *```/gms), ({ 1: code, index, input }) => {
    const line = input.slice(0, index).split("\n").length;
    return [`${basename(page)}.${line}.ts`, "\n".repeat(line) + code];
  }),
);

const mistakes = fixtures["mistakes.ts"].split("\n").flatMap((text, index) => {
  const words = /@ts-expect-error (.*)/.exec(text)?.[1];
  return words ? [{ line: index + 2, words }] : [];
});

const base = mkdtempSync(join(tmpdir(), "asplanned-types-"));
afterAll(() => rmSync(base, { recursive: true, force: true }));

let errors: string[];

// One run of the compiler, in a project that has the built package and its dependencies installed.
beforeAll(() => {
  const project = join(base, "project");
  mkdirSync(join(project, "node_modules"), { recursive: true });
  symlinkSync(resolve("node_modules"), join(base, "node_modules"), "junction");
  symlinkSync(resolve("."), join(project, "node_modules/asplanned"), "junction");
  const compilerOptions = {
    strict: true,
    module: "nodenext",
    moduleDetection: "force",
    target: "es2023",
    lib: ["es2024"],
    types: ["node"],
    skipLibCheck: true,
    noEmit: true,
  };
  const files = {
    ...fixtures,
    ...Object.fromEntries(examples),
    "messages.ts": fixtures["mistakes.ts"].replaceAll("@ts-expect-error", ""),
    "package.json": JSON.stringify({ type: "module" }),
    "tsconfig.json": JSON.stringify({ compilerOptions }),
  };
  for (const [name, text] of Object.entries<string>(files)) writeFileSync(join(project, name), text);
  const tsc = resolve("node_modules/typescript/bin/tsc");
  const { stdout, stderr } = spawnSync(process.execPath, [tsc, "--pretty", "false"], {
    cwd: project,
    encoding: "utf8",
  });
  errors = (stdout + stderr).split(/\n(?=\S)/);
});

test("the examples in the docs and the right programs compile, and no mistake does", () => {
  expect(examples.length).toBeGreaterThan(10);
  expect(errors.filter((error) => !error.startsWith("messages.ts"))).toEqual([]);
});

test.each(mistakes)("the compiler says of line $line: $words", ({ line, words }) => {
  expect(errors.find((error) => error.startsWith(`messages.ts(${line},`))).toContain(words);
});
