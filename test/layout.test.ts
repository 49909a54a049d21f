import { readdirSync, readFileSync } from "node:fs";
import { posix, sep } from "node:path";
import { expect, test } from "vitest";

const CORE = ["plan", "divergence", "policy", "store", "tools", "approvals"];
const LIBRARY = [...CORE, "planner", "executor", "wiring", "orchestrator"];

/** For each part of `src`, the other parts that it may import. */
const MAY_IMPORT = {
  plan: [],
  divergence: ["plan"],
  policy: ["plan"],
  store: ["plan"],
  tools: ["plan"],
  planner: ["plan", "policy"],
  testing: ["planner"],
  approvals: ["plan", "divergence", "policy", "store"],
  executor: CORE,
  wiring: LIBRARY,
  orchestrator: LIBRARY,
  index: LIBRARY,
  web: ["index"],
  adapters: ["index"],
  cli: ["index", "web", "adapters"],
};

const sources = readdirSync("src", { recursive: true, encoding: "utf8" })
  .filter((file) => file.endsWith(".ts"))
  .map((file) => ({ file: file.replaceAll(sep, "/"), text: readFileSync(`src/${file}`, "utf8") }));
const partOf = (file) => file.split(/[/.]/)[0];
const imports = sources.flatMap(({ file, text }) =>
  Array.from(text.matchAll(/\b(?:from|import)\s*\(?\s*"([^"]+)"/g), ([, target]) => ({ file, target })),
);
const filesWith = (pattern) =>
  sources
    .filter(({ text }) => pattern.test(text))
    .map(({ file }) => file)
    .sort();

test("imports run one way", () => {
  const crossings = imports
    .filter(({ target }) => target.startsWith("."))
    .map(({ file, target }) => ({ file, part: partOf(posix.join(posix.dirname(file), target)) }))
    .filter(({ file, part }) => part !== partOf(file));
  expect(crossings).not.toEqual([]);
  expect(crossings.filter(({ file, part }) => !MAY_IMPORT[partOf(file)]?.includes(part))).toEqual([]);
});

test("the divergence check and the policy are pure", () => {
  const isPure = (file) => ["divergence", "policy"].includes(partOf(file));
  expect(imports.filter(({ file, target }) => isPure(file) && target.startsWith("node:"))).toEqual([]);
  expect(filesWith(/Date\.now|new Date\(\)|Math\.random|process\.env/).filter(isPure)).toEqual([]);
});

test("only the gate reaches a tool's handlers", () => {
  expect(filesWith(/\.definitionOf\b/)).toEqual(["executor/gate.ts"]);
  const callers = filesWith(/(?<!gate)\.(execute|reconcile)(\?\.)?\(/i);
  // A source of tools may build one handler from another.
  expect(callers.filter((file) => partOf(file) !== "tools")).toEqual(["executor/gate.ts"]);
});
