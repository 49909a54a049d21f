import type { ASTNode } from "@marcbachmann/cel-js";
import { Decimal } from "decimal.js";
import { Fraction } from "./expression-fraction.js";
import { invariantStepsOf } from "./expression-invariants.js";
import {
  asInt,
  fail,
  functionOf,
  isMap,
  OPERATORS,
  plusOfData,
  optional,
  type Operation,
} from "./expression-operations.js";
import { childrenOf, COMPREHENSIONS, environments, parseChecked, VARIABLES } from "./expression-types.js";
import { LIMITS } from "../util/limits.js";
import { patternOf } from "./extract.js";

/** Enough digits that sums of JSON numbers are never rounded. */
export const Exact = Decimal.clone({ precision: 1000 });

type Variables = Readonly<Record<string, unknown>>;
type Run = (variables: Variables) => unknown;
/** The variables of the enclosing loops, the only construct that can do more work than its input is large. */
type Locals = ReadonlyMap<string, Run>;

let spent = 0;

function sizeOf(value: unknown): number {
  if (typeof value === "string") return value.length / 64;
  if (Array.isArray(value) || value instanceof Uint8Array) return value.length;
  return isMap(value) ? Object.keys(value).length : 0;
}

function charge(cost: number): void {
  spent += cost;
  if (spent > LIMITS.expressionCost) fail(`it visits more than ${LIMITS.expressionCost} elements`);
}

function metered(run: Run): Run {
  return (variables) => {
    const value = run(variables);
    charge(1 + sizeOf(value));
    return value;
  };
}

const truth = (value: unknown): boolean =>
  typeof value === "boolean" ? value : fail("a condition must be true or false");

/** CEL's `&&`, `||`, all and exists: one deciding answer outweighs the errors of the others. */
function decide<T>(deciding: boolean, cases: readonly T[], answer: (each: T) => unknown): boolean {
  let failure: unknown;
  for (const each of cases) {
    try {
      if (truth(answer(each)) === deciding) return deciding;
    } catch (error) {
      failure ??= error;
    }
  }
  if (failure) throw failure;
  return !deciding;
}

function compileLoop(name: string, range: Run, variable: string, bodies: ASTNode[], locals: Locals): Run {
  let current: unknown;
  const inner = new Map(locals).set(variable, () => current);
  const [first, second] = bodies.map((body) => metered(compile(body, inner)));
  return (variables) => {
    const over = range(variables);
    const list = Array.isArray(over)
      ? over
      : isMap(over)
        ? Object.keys(over)
        : fail(`${name}() needs a list`);
    const apply = (element: unknown, body = first!): unknown => {
      current = element;
      return body(variables);
    };
    if (name === "all" || name === "exists") return decide(name === "exists", list, apply);
    const kept = name === "map" && !second ? list : list.filter((element) => truth(apply(element)));
    if (name === "map") return kept.map((element) => apply(element, second));
    return name === "filter" ? kept : kept.length === 1;
  };
}

function applied(operation: Operation, operands: Run[], isMetered = false): Run {
  const [a, b, c] = isMetered ? operands.map(metered) : operands;
  return (variables) => operation(a!(variables), b?.(variables), c?.(variables));
}

export function isWrittenAsText(node: ASTNode): boolean {
  if (node.op === "+") return node.args.some(isWrittenAsText);
  return node.op === "value"
    ? typeof node.args === "string"
    : node.op === "call" && node.args[0] === "string";
}

/** Works a part out once for all elements. Its cost is charged each time, so that no answer depends on what is remembered. */
function remembered(run: Run, steps: readonly string[]): Run {
  const known = new WeakMap<object, { results: unknown[]; value: unknown; cost: number }>();
  return (variables) => {
    const { params = variables, steps: all } = variables as { params?: object; steps?: Variables };
    const results = steps.map((id) => all?.[id]);
    const last = known.get(params);
    if (last?.results.every((result, index) => result === results[index])) {
      charge(last.cost);
      return last.value;
    }
    const before = spent;
    const value = run(variables);
    known.set(params, { results, value, cost: spent - before });
    return value;
  };
}

function compile(node: ASTNode, locals: Locals): Run {
  const run = compileNode(node, locals);
  const steps = node.op === "call" || node.op === "rcall" ? invariantStepsOf(node, locals) : undefined;
  return steps ? remembered(run, steps) : run;
}

/** Turns a parsed tree into a function. The library's own evaluator has no place for exact arithmetic. */
function compileNode(node: ASTNode, locals: Locals): Run {
  const operands = (): Run[] => childrenOf(node).map((child) => compile(child, locals));
  const inLoop = locals.size > 0;
  switch (node.op) {
    case "value": {
      const { args, input, start, end } = node;
      const value = typeof args === "number" ? Fraction.parse(input.slice(start, end)) : args;
      return () => value;
    }
    case "id": {
      const name = node.args;
      if (locals.has(name)) return locals.get(name)!;
      if (VARIABLES.includes(name))
        return (variables) =>
          variables[name] === undefined ? fail(`Unknown variable: ${name}`) : variables[name];
      const constant: unknown = environments().strict.evaluate(name);
      return () => constant;
    }
    case ".":
    case ".?":
      return applied(OPERATORS[node.op === "." ? "[]" : "[?]"], [...operands(), () => node.args[1]]);
    case "list": {
      const elements = operands();
      return (variables) => elements.map((element) => element(variables));
    }
    case "map": {
      const entries = node.args.map((entry) => entry.map((part) => compile(part, locals)));
      return (variables) => {
        const map: Record<string, unknown> = {};
        for (const [key, value] of entries) {
          const name = asInt(key!(variables));
          if (name === "__proto__" || Array.isArray(name) || isMap(name))
            fail("a value is not allowed as a key");
          map[String(name)] = value!(variables);
        }
        return map;
      };
    }
    case "?:": {
      const [condition, yes, no] = operands();
      return (variables) => (truth(condition!(variables)) ? yes! : no!)(variables);
    }
    case "&&":
    case "||": {
      const sides = operands();
      return (variables) => decide(node.op === "||", sides, (side) => side(variables));
    }
    case "call": {
      const [name, args] = node.args;
      if (name !== "has")
        return applied(functionOf(name, false, args.length), operands(), inLoop && name !== "size");
      const [target, key] = args[0]?.op === "." ? args[0].args : fail("has() invalid argument");
      return applied((map) => optional(OPERATORS["[?]"](map, key)).hasValue(), [compile(target, locals)]);
    }
    case "rcall": {
      const [name, receiver, [variable, ...bodies]] = node.args;
      if (name === "matches") fail("matches() can run for ever; use extractAll(), or a pattern constraint");
      if (name.startsWith("extract") && variable?.op === "value") patternOf(variable.args);
      if (name === "bind") fail("cel.bind() is not supported");
      const call = functionOf(name, true, childrenOf(node).length);
      if (COMPREHENSIONS.has(name) && variable?.op === "id")
        return compileLoop(name, metered(compile(receiver, locals)), variable.args, bodies, locals);
      if (name !== "or" && name !== "orValue") return applied(call, operands(), inLoop);
      const [first, otherwise] = operands();
      return (variables) => {
        const held = optional(first!(variables));
        if (name === "or") return held.hasValue() ? held : optional(otherwise!(variables));
        return held.hasValue() ? held.value() : otherwise!(variables);
      };
    }
    case "+":
      return applied(isWrittenAsText(node) ? OPERATORS["+"] : plusOfData, operands(), inLoop);
    default:
      return applied(OPERATORS[node.op], operands(), inLoop && ["in", "==", "!="].includes(node.op));
  }
}

export interface Program {
  ast: ASTNode;
  run: Run;
}

/** Parses and type-checks CEL. Throws the parser's error. */
export function compileProgram(source: string): Program {
  const ast = parseChecked(source);
  const run = compile(ast, new Map());
  return {
    ast,
    run(variables) {
      spent = 0;
      return run(variables);
    },
  };
}
