import { Environment, serialize, type ASTNode } from "@marcbachmann/cel-js";
import { Decimal } from "decimal.js";
import { LIMITS } from "./limits.js";

/** Enough digits that sums of JSON numbers are never rounded. */
export const Exact = Decimal.clone({ precision: 1000 });

export const COMPREHENSIONS = new Set(["all", "exists", "exists_one", "map", "filter"]);
const METER = "metered_";
const ARITHMETIC: Record<string, (left: number, right: number) => number> = {
  "+": (left, right) => left + right,
  "-": (left, right) => left - right,
  "*": (left, right) => left * right,
  "/": (left, right) => left / right,
  "%": (left, right) => left % right,
};

let spent = 0;
let environment: Environment | undefined;

function sizeOf(value: unknown): number {
  if (typeof value === "string") return value.length / 64;
  if (Array.isArray(value)) return value.length;
  return typeof value === "object" && value !== null ? Object.keys(value).length : 0;
}

function meter(value: unknown): unknown {
  spent += 1 + sizeOf(value);
  if (spent > LIMITS.expressionCost) throw new Error(`it visits more than ${LIMITS.expressionCost} elements`);
  return value;
}

function createEnvironment(): Environment {
  const created = new Environment({ homogeneousAggregateLiterals: false, enableOptionalTypes: true });
  for (const name of ["steps", "item", "params", "secrets", "args", "result"])
    created.registerVariable(name, "dyn");
  created.registerVariable("now", "google.protobuf.Timestamp");
  // JSON numbers are all doubles to CEL, which would refuse to mix them with integer literals.
  for (const [operator, apply] of Object.entries(ARITHMETIC)) {
    const mixed = (left: number | bigint, right: number | bigint): number =>
      apply(Number(left), Number(right));
    created.registerOperator(`double ${operator} int: double`, mixed);
    created.registerOperator(`int ${operator} double: double`, mixed);
  }
  return created
    .registerOperator("double % double: double", ARITHMETIC["%"]!)
    .registerFunction("string(google.protobuf.Timestamp): string", (time: Date) => time.toISOString())
    .registerFunction("round(dyn, int): double", (value: number, places: bigint) =>
      new Exact(numeric(value).toPrecision(15)).toDecimalPlaces(Number(places)).toNumber(),
    )
    .registerFunction("sum(list): double", (values: unknown[]) =>
      values.reduce<Decimal>((total, value) => total.plus(numeric(value)), new Exact(0)).toNumber(),
    )
    .registerFunction(`${METER}(dyn): dyn`, meter);
}

function numeric(value: unknown): number {
  if (typeof value === "number" || typeof value === "bigint") return Number(value);
  throw new Error("a number is needed");
}

export function childrenOf(node: ASTNode): ASTNode[] {
  if (node.op === "value" || node.op === "id") return [];
  return [node.args].flat(3).filter((part): part is ASTNode => typeof part === "object");
}

/** Only a comprehension can do more work than its input is large, so only those are metered. */
function withMeters(node: ASTNode, inLoop: boolean): unknown {
  const metered = (part: ASTNode, loop = inLoop): unknown => ({
    op: "call",
    args: [METER, [withMeters(part, loop)]],
  });
  if (node.op === "value" || node.op === "id") return node;
  if (node.op === "rcall" && COMPREHENSIONS.has(node.args[0])) {
    const [name, receiver, [variable, ...bodies]] = node.args;
    return {
      op: "rcall",
      args: [name, metered(receiver), [variable, ...bodies.map((body) => metered(body, true))]],
    };
  }
  const walksOperands = inLoop && ["+", "in", "==", "!=", "rcall", "call"].includes(node.op);
  const isExempt = node.op === "call" && ["has", "size"].includes(node.args[0]);
  const rewrite = (part: unknown): unknown => {
    if (Array.isArray(part)) return part.map(rewrite);
    if (typeof part !== "object") return part;
    return walksOperands && !isExempt ? metered(part as ASTNode) : withMeters(part as ASTNode, inLoop);
  };
  return { op: node.op, args: rewrite(node.args) };
}

/** Lets a condition give, or a comparison meet, an integer on one side and a decimal on the other. */
function withMixedNumbers(node: ASTNode): unknown {
  if (node.op === "value" || node.op === "id") return node;
  const firstLoose = node.op === "?:" ? 1 : node.op === "==" || node.op === "!=" ? 0 : Infinity;
  const rewrite = (part: unknown): unknown =>
    Array.isArray(part)
      ? part.map(rewrite)
      : typeof part === "object"
        ? withMixedNumbers(part as ASTNode)
        : part;
  const args = rewrite(node.args);
  if (!Array.isArray(args)) return { op: node.op, args };
  return {
    op: node.op,
    args: args.map((part: unknown, index) =>
      index >= firstLoose ? { op: "call", args: ["dyn", [part]] } : part,
    ),
  };
}

function hasComprehension(node: ASTNode): boolean {
  return (node.op === "rcall" && COMPREHENSIONS.has(node.args[0])) || childrenOf(node).some(hasComprehension);
}

export interface Program {
  ast: ASTNode;
  run(variables: object): unknown;
}

/** Parses and type-checks CEL. Throws the parser's error. */
export function compileProgram(source: string): Program {
  environment ??= createEnvironment();
  let parsed = environment.parse(source);
  const { error } = parsed.check();
  if (error && /\bint\b/.test(error.summary) && /\bdouble\b/.test(error.summary)) {
    parsed = environment.parse(serialize(withMixedNumbers(parsed.ast) as ASTNode));
  }
  if (error && !parsed.check().valid) throw error;
  if (!hasComprehension(parsed.ast)) return { ast: parsed.ast, run: parsed };
  const metered = environment.parse(serialize(withMeters(parsed.ast, false) as ASTNode));
  return {
    ast: parsed.ast,
    run(variables) {
      spent = 0;
      return metered(variables);
    },
  };
}
