import { Environment, serialize, type ASTNode } from "@marcbachmann/cel-js";
import { Decimal } from "decimal.js";
import { LIMITS } from "../util/limits.js";

/** Enough digits that sums of JSON numbers are never rounded. */
export const Exact = Decimal.clone({ precision: 1000 });

export const COMPREHENSIONS = new Set(["all", "exists", "exists_one", "map", "filter"]);
const METER = "metered_";
const DECIMAL = "decimal_";
const ARITHMETIC = { "+": "plus", "-": "minus", "*": "times", "/": "div", "%": "mod" } as const;
const Rounded = Decimal.clone({ precision: 40 });

/** A left operand, marked so that 19.99 * 100 is worked out in decimals and gives 1999. */
class Operand {
  readonly value: number;

  constructor(value: number) {
    this.value = value;
  }
}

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
  created.registerType("Operand", Operand);
  for (const [operator, method] of Object.entries(ARITHMETIC)) {
    const apply = (left: Operand | number | bigint, right: number | bigint): number =>
      new Rounded(left instanceof Operand ? left.value : left.toString())
        [method](right.toString())
        .toNumber();
    // JSON numbers are all doubles to CEL, which would refuse to mix them with integer literals.
    const pairs = [
      "double _ int",
      "int _ double",
      "Operand _ int",
      "Operand _ double",
      ...(operator === "%" ? ["double _ double"] : []),
    ];
    for (const pair of pairs) created.registerOperator(`${pair.replace("_", operator)}: double`, apply);
  }
  return created
    .registerFunction(`${DECIMAL}(dyn): dyn`, (value: unknown) =>
      typeof value === "number" ? new Operand(value) : value,
    )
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

interface Rewriting {
  /** Inside a comprehension, the only construct that can do more work than its input is large. */
  inLoop: boolean;
  /** Lets a condition give, or a comparison meet, an integer on one side and a decimal on the other. */
  mixesNumbers: boolean;
}

const called = (name: string, argument: unknown): unknown => ({ op: "call", args: [name, [argument]] });

/** Adds what CEL lacks to a syntax tree: a meter on loops, and decimal arithmetic. */
function rewritten(node: ASTNode, how: Rewriting): unknown {
  if (node.op === "value" || node.op === "id") return node;
  if (node.op === "rcall" && COMPREHENSIONS.has(node.args[0])) {
    const [name, receiver, [variable, ...bodies]] = node.args;
    const loop = bodies.map((body) => called(METER, rewritten(body, { ...how, inLoop: true })));
    return { op: "rcall", args: [name, called(METER, rewritten(receiver, how)), [variable, ...loop]] };
  }
  const isCheap = node.op === "call" && ["has", "size"].includes(node.args[0]);
  const isMetered = how.inLoop && !isCheap && ["+", "in", "==", "!=", "rcall", "call"].includes(node.op);
  const rewrite = (part: unknown): unknown => {
    if (Array.isArray(part)) return part.map(rewrite);
    if (typeof part !== "object") return part;
    return isMetered ? called(METER, rewritten(part as ASTNode, how)) : rewritten(part as ASTNode, how);
  };
  const args = rewrite(node.args);
  if (!Array.isArray(args)) return { op: node.op, args };
  if (node.op in ARITHMETIC) args[0] = called(DECIMAL, args[0]);
  const firstMixed = !how.mixesNumbers
    ? Infinity
    : node.op === "?:"
      ? 1
      : node.op === "==" || node.op === "!="
        ? 0
        : Infinity;
  return {
    op: node.op,
    args: args.map((part: unknown, index) => (index >= firstMixed ? called("dyn", part) : part)),
  };
}

function needsRewriting(node: ASTNode): boolean {
  return (
    node.op in ARITHMETIC ||
    (node.op === "rcall" && COMPREHENSIONS.has(node.args[0])) ||
    childrenOf(node).some(needsRewriting)
  );
}

export interface Program {
  ast: ASTNode;
  run(variables: object): unknown;
}

/** Parses and type-checks CEL. Throws the parser's error. */
export function compileProgram(source: string): Program {
  environment ??= createEnvironment();
  const parsed = environment.parse(source);
  const { error } = parsed.check();
  const mixesNumbers =
    error !== undefined && /\bint\b/.test(error.summary) && /\bdouble\b/.test(error.summary);
  if (error && !mixesNumbers) throw error;
  if (!error && !needsRewriting(parsed.ast)) return { ast: parsed.ast, run: parsed };
  const program = environment.parse(
    serialize(rewritten(parsed.ast, { inLoop: false, mixesNumbers }) as ASTNode),
  );
  if (error && !program.check().valid) throw error;
  return {
    ast: parsed.ast,
    run(variables) {
      spent = 0;
      return program(variables);
    },
  };
}
