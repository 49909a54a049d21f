import { readdirSync, readFileSync } from "node:fs";
import { posix, sep } from "node:path";
import { describe, expect, test } from "vitest";

/** A part of `src` may import the parts on earlier lines. */
const LAYERS = [
  ["util"],
  ["plan", "store"],
  ["policy", "divergence", "tools"],
  ["state", "planner"],
  ["authorizer", "approvals", "testing"],
  ["review", "config"],
  ["executor", "notify", "inventory"],
  ["audit"],
  ["operations"],
  ["deps"],
  ["orchestrator"],
  ["index"],
  ["internal", "bundled"],
  ["web", "adapters"],
  ["cli"],
];
const INTERFACES = ["cli", "web", "adapters"];

const sources = new Map(
  readdirSync("src", { recursive: true, encoding: "utf8" })
    .filter((file) => /\.c?ts$/.test(file))
    .map((file) => [file.replaceAll(sep, "/"), readFileSync(`src/${file}`, "utf8")]),
);
const partOf = (file) => file.split(/[/.]/)[0];
const layerOf = (file) => LAYERS.findIndex((parts) => parts.includes(partOf(file)));
const imports = [...sources].flatMap(([file, text]) =>
  Array.from(
    text.matchAll(/(import type [^;]*?)?\b(?:from|import)\s*\(?\s*"([^"]+)"/g),
    ([, typeOnly, name]) => {
      const isLocal = name.startsWith(".");
      const target = isLocal ? posix.join(posix.dirname(file), name).replace(/js$/, "ts") : name;
      return { file, target, isLocal, isTypeOnly: typeOnly !== undefined };
    },
  ),
);
const local = imports.filter(({ isLocal }) => isLocal);
const importsOf = (file) => local.filter((each) => each.file === file).map(({ target }) => target);
const filesWith = (pattern) => [...sources.keys()].filter((file) => pattern.test(sources.get(file)!)).sort();

/** The files, and all that they import in turn through files that `follows` accepts. */
function reachedFrom(files, follows = (_file) => true) {
  const reached = new Set<string>(files);
  for (const file of reached) for (const target of follows(file) ? importsOf(file) : []) reached.add(target);
  return [...reached].sort();
}

test("imports run one way", () => {
  expect([...sources.keys()].filter((file) => layerOf(file) < 0)).toEqual([]);
  const crossings = local.filter(({ file, target }) => partOf(file) !== partOf(target));
  expect(crossings).not.toEqual([]);
  // Each part names what it needs of the composition root by its type.
  const upwards = crossings.filter(
    ({ file, target, isTypeOnly }) =>
      layerOf(target) >= layerOf(file) && !(target === "deps.ts" && isTypeOnly),
  );
  expect(upwards).toEqual([]);
  const isPastInternal = ({ file, target }) =>
    INTERFACES.includes(partOf(file)) && layerOf(target) < layerOf("index");
  expect(crossings.filter(isPastInternal)).toEqual([]);
});

test("no file imports itself, even for a type", () => {
  expect([...sources.keys()].filter((file) => reachedFrom(importsOf(file)).includes(file))).toEqual([]);
});

test("the authorizer, and what it asks, is pure", () => {
  const isPure = (file) => ["authorizer", "divergence", "policy"].includes(partOf(file));
  expect(imports.filter(({ file, target }) => isPure(file) && target.startsWith("node:"))).toEqual([]);
  expect(filesWith(/Date\.now|new Date\(\)|Math\.random|process\.env|\bawait\b/).filter(isPure)).toEqual([]);
});

describe("whoever asks whether an unapproved call can be made", () => {
  const isInFolder = (file) => partOf(file) === "authorizer";
  const reading = reachedFrom([...sources.keys()].filter(isInFolder), isInFolder).filter(
    (file) => partOf(file) !== "util",
  );
  // These list the calls that lie ahead, and have no part in a permit.
  const LOOK_AHEAD = ["authorizer/lookahead.ts", "divergence/planned-call.ts", "divergence/stuck.ts"];

  test("reads the authorizer and the files that it names", () => {
    expect(reading.filter((file) => !isInFolder(file))).toEqual([
      "divergence/admission.ts",
      "divergence/compiled-plan.ts",
      "divergence/divergence.ts",
      "divergence/envelope.ts",
      "divergence/once.ts",
      "divergence/placement.ts",
      "divergence/planned-call.ts",
      "divergence/progress.ts",
      "divergence/readiness.ts",
      "divergence/step-states.ts",
      "divergence/stuck.ts",
      "divergence/usage.ts",
      "plan/call.ts",
      "plan/expression.ts",
      "plan/free-fetches.ts",
      "plan/pinned-file.ts",
      "plan/resolved-plan.ts",
      "plan/secret-reference.ts",
      "plan/tool-contract.ts",
      "plan/unstored-text.ts",
      "policy/budget.ts",
      "policy/policy.ts",
      "state/call-record.ts",
      "state/effects.ts",
      "state/events.ts",
      "state/plan-state.ts",
      "state/scope-state.ts",
      "store/effects.ts",
    ]);
    expect(reachedFrom(["authorizer/authorize.ts"]).filter((file) => LOOK_AHEAD.includes(file))).toEqual([]);
    const code = reading
      .filter((file) => !LOOK_AHEAD.includes(file))
      .flatMap((file) =>
        sources
          .get(file)!
          .replace(/^import [^;]*;$|\/\*[^]*?\*\/|^\s*\/\/.*$/gm, "")
          .split("\n")
          .filter((line) => line.trim()),
      );
    expect(code.length).toBeLessThan(3650);
  });

  test("need not read what only proposes", () => {
    const reached = reachedFrom([...sources.keys()].filter(isInFolder));
    expect(
      reached.filter((file) => /^(divergence\/match|executor|review|operations|planner)\//.test(file)),
    ).toEqual([]);
  });

  test("finds one maker of permits, and one way into a handler", () => {
    expect(filesWith(/new Permit\b/)).toEqual(["authorizer/authorize.ts"]);
    expect(filesWith(/\.definitionOf\b/)).toEqual(["executor/invoker.ts"]);
    // A source of tools may build one handler from another.
    const callers = filesWith(/\.(execute|reconcile)(\?\.)?\(|tool\.undo\(/).filter(
      (file) => partOf(file) !== "tools",
    );
    expect(callers).toEqual(["executor/invoker.ts"]);
  });
});

test("only the fold holds a writer of the state", () => {
  // The other two start from a state of their own: a plan that has not run, and a copy under an amendment.
  expect(filesWith(/new (StepStatesWriter|CallTableWriter|ProgressTracker|PlanFold|ScopeFold)\b/)).toEqual([
    "operations/resolve-plan.ts",
    "review/remaining-work.ts",
    "state/call-table.ts",
    "state/plan-state.ts",
    "state/scope-state.ts",
  ]);
});
