import { Environment, type ASTNode, type TypeError as CelTypeError } from "@marcbachmann/cel-js";
import { Fraction } from "./expression-fraction.js";

export const VARIABLES = ["steps", "item", "params", "secrets", "args", "result", "now"];

/** For what is declared to the type checker, and worked out in expression-operations.ts. */
const declared = (): void => {};

function createEnvironments(): Record<"strict" | "mixing" | "library", Environment> {
  const strict = new Environment({ homogeneousAggregateLiterals: false, enableOptionalTypes: true })
    .registerType("decimal", { ctor: Fraction, fields: {} })
    .registerFunction("string(google.protobuf.Timestamp): string", (time: Date) => time.toISOString())
    .registerFunction("int(uint): int", declared)
    .registerFunction("round(dyn, int): double", declared)
    .registerFunction("sum(list): double", declared)
    .registerFunction("string.extract(string): string", declared)
    .registerFunction("string.extractAll(string): list<string>", declared);
  for (const name of VARIABLES)
    strict.registerVariable(name, name === "now" ? "google.protobuf.Timestamp" : "dyn");
  const mixing = strict.clone().registerOperator("double % double", declared);
  for (const operator of "+-*/%")
    for (const pair of [`int ${operator} double`, `double ${operator} int`])
      mixing.registerOperator(`${pair}: double`, declared);
  return { strict, mixing, library: strict.clone({ unlistedVariablesAreDyn: true }) };
}

let created: ReturnType<typeof createEnvironments> | undefined;

export const environments = (): NonNullable<typeof created> => (created ??= createEnvironments());

export function childrenOf(node: ASTNode): ASTNode[] {
  if (node.op === "value" || node.op === "id") return [];
  return [node.args].flat(3).filter((part): part is ASTNode => typeof part === "object");
}

/** The source with `int()` around whatever makes a double. It is only checked, never evaluated. */
function withOnlyInts(ast: ASTNode): string {
  const text = ast.input.split("");
  const visit = (node: ASTNode): void => {
    if (node.op === "call" ? /^(double|round|sum)$/.test(node.args[0]) : typeof node.args === "number") {
      text[node.start] = `int(${text[node.start]}`;
      text[node.end - 1] += ")";
    }
    childrenOf(node).forEach(visit);
  };
  visit(ast);
  return text.join("");
}

/** Parses CEL, and checks its types as if ints and doubles were one. Throws the library's error. */
export function parseChecked(source: string): ASTNode {
  const { strict, mixing } = environments();
  const parsed = mixing.parse(source);
  const { error } = parsed.check();
  const remaining = error && (strict.check(withOnlyInts(parsed.ast)).error as CelTypeError | undefined);
  if (!remaining) return parsed.ast;
  if (!/\bint\b/.test(error.summary) || !/\bdouble\b/.test(error.summary)) throw error;
  // Stored plans hold `a ? (b ? 1 : 0.5) : null`: where numbers mix, so may other branches and comparisons.
  if (["?:", "==", "!="].includes(remaining.node?.op ?? "")) return parsed.ast;
  throw remaining;
}

export const COMPREHENSIONS = new Set(["all", "exists", "exists_one", "map", "filter"]);
