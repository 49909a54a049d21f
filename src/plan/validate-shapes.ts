import type { ASTNode } from "@marcbachmann/cel-js";
import type { PlacedStep, Step } from "./document.js";
import { childrenOf, COMPREHENSIONS } from "./expression-types.js";
import { accessOf, expressionOf, unlessFaulty } from "./expression.js";
import { elementOf, fieldOf, typesOf, type Shape } from "./result-shape.js";
import { expressionsOfStep } from "./step-expressions.js";
import type { Contracts } from "./tool-contract.js";
import type { Report } from "./validate-call.js";
import type { Earlier } from "./validate-steps.js";
type Names = ReadonlyMap<string, Shape | undefined>;

/** The fields that an expression asks about with `has()`, and so knows may be absent. */
function* testedFields(node: ASTNode): Generator<string> {
  const [tested] = node.op === "call" && node.args[0] === "has" ? node.args[1] : [];
  if (tested?.op === ".") yield tested.args[1];
  for (const child of childrenOf(node)) yield* testedFields(child);
}

/** The shape of an expression's value, as far as it is known. Reports each field that cannot be there. */
function shapeOfExpression(
  source: string,
  variables: Names,
  tested: ReadonlySet<string>,
  report: (message: string) => void,
): Shape | undefined {
  const ast = unlessFaulty(() => expressionOf(source))?.ast;
  if (!ast) return undefined;

  function shapeOf(node: ASTNode, names: Names): Shape | undefined {
    if (node.op === "id") return names.get(node.args);
    const [target, key] = accessOf(node) ?? [];
    if (target?.op === "id" && target.args === "steps") return names.get(`steps.${key}`);
    if (target) {
      const shape = shapeOf(target, names);
      const field = shape && fieldOf(shape, key!);
      if (typeof field !== "string") return field;
      if (!node.op.includes("?") && !tested.has(key!))
        report(`${source.slice(target.start, target.end)} ${field}`);
      return undefined;
    }
    if (node.op === "rcall" && COMPREHENSIONS.has(node.args[0])) {
      const [name, receiver, [variable, ...bodies]] = node.args;
      const list = shapeOf(receiver, names);
      const inner = variable?.op === "id" ? new Map(names).set(variable.args, elementOf(list)) : names;
      const last = bodies.map((body) => shapeOf(body, inner)).at(-1);
      return name === "map"
        ? { element: last }
        : name === "filter"
          ? { element: elementOf(list) }
          : undefined;
    }
    const [first] = childrenOf(node).map((child) => shapeOf(child, names));
    return node.op === "[]" ? elementOf(first) : undefined;
  }
  return shapeOf(ast, variables);
}

/** Checks a step's expressions against the `output` of the tools whose results they read. */
export function validateShapes(
  { step, group }: PlacedStep,
  earlier: Earlier,
  tools: Contracts,
  report: Report,
): void {
  const outputOf = ({ tool = "" }: Step): Shape | undefined => {
    const root = tools.get(tool)?.output;
    return root && { root, path: [] };
  };
  const resultOf = (other: PlacedStep | undefined): Shape | undefined => {
    if (!other?.step.tool || !outputOf(other.step)) return undefined;
    const isList = other.step.forEach !== undefined || (other.group !== undefined && other.group !== group);
    return isList ? { element: outputOf(other.step) } : outputOf(other.step);
  };
  const { forEach } = group?.step ?? step;
  const expressions = [...expressionsOfStep(step)];
  if (expressions.length === 0) return;
  const names = new Map([["result", outputOf(step)]]);
  const sources = [forEach ?? [], group?.step.when ?? [], expressions.map((each) => each.source)].flat();
  const parsed = sources.flatMap((source) => unlessFaulty(() => expressionOf(source)) ?? []);
  for (const { steps } of parsed) for (const id of steps) names.set(`steps.${id}`, resultOf(earlier.get(id)));
  if (![...names.values()].some(Boolean)) return;
  const tested = new Set(parsed.flatMap(({ ast }) => [...testedFields(ast)]));

  if (forEach) names.set("item", elementOf(shapeOfExpression(forEach, names, tested, () => {})));
  for (const { path, source } of expressions) {
    const shape = shapeOfExpression(source, names, tested, (message) => report(path, message));
    const types = shape && path[0] === "forEach" ? typesOf(shape) : [];
    if (types.length > 0 && !types.includes("array"))
      report(path, `is of type ${types.join(" or ")}, not a list`);
  }
}
