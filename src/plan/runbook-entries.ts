import { messageOf, type Problem } from "../util/errors.js";
import { excerpt, jsonEqual, keyOf, own, type Json, type JsonObject } from "../util/json.js";
import { parseArgumentPath } from "../util/pointer.js";
import { didYouMean } from "../util/suggest.js";
import { compileConstraint, expressionsIn } from "./constraint.js";
import type { Constraint, PlanDocument, Step } from "./document.js";
import { Exact } from "./expression-engine.js";
import { expressionOf, NO_BINDINGS, unlessFaulty, type Expression } from "./expression.js";
import { compileJsonSchema } from "./json-schema.js";
import { describeProblems } from "./schema-problems.js";
import type { ParsedScope, ScopeEntry } from "./scope-document.js";
import { secretOf } from "./secret-reference.js";
import type { ToolContract } from "./tool-contract.js";

// A scope for a whole runbook gets an entry for each step, so that it is counted and reviewed like any other.

type Bounds = Record<string, Constraint>;

const MOST_COMBINATIONS = 200;

function* faultsOfBound(bound: Constraint, schema: JsonObject): Generator<string> {
  if (bound.from !== undefined || [...expressionsIn(bound)].length > 0)
    return yield "takes values and written bounds, not an expression";
  try {
    compileConstraint(bound, undefined, undefined);
    if (!Array.isArray(bound.in)) return;
    if (bound.in.length === 0) yield "lists no value, so the scope would allow nothing";
    const check = compileJsonSchema(schema, { strict: true });
    const hint = schema.type === "array" ? "; to bound a list's items, write { each: { in: [..] } }" : "";
    for (const value of bound.in) {
      const faults = check(value);
      if (faults.length > 0)
        yield `the runbook does not take ${excerpt(value)}: ${describeProblems(faults)}${hint}`;
    }
  } catch (error) {
    yield messageOf(error);
  }
}

/** A bound for every parameter of the runbook. One that is left out may have only its default. */
export function parameterBounds(given: Bounds, { params = {} }: PlanDocument, problems: Problem[]): Bounds {
  const report = (name: string, message: string): number =>
    problems.push({ path: ["params", name], message });
  for (const name of Object.keys(given))
    if (!own(params, name))
      report(name, `is not a parameter of the runbook${didYouMean(name, Object.keys(params))}`);
  const bounds = Object.entries(params).flatMap(([name, schema]) => {
    const bound = own(given, name) ?? (schema.default === undefined ? undefined : { in: [schema.default] });
    if (!bound) report(name, "needs its values, such as [a, b] or { min: 1, max: 5 }");
    else for (const fault of faultsOfBound(bound, schema)) report(name, fault);
    return bound ? [[name, bound] as const] : [];
  });
  return Object.fromEntries(bounds);
}

/** Every value that the expression can give, if it reads only parameters whose values are listed. */
function possibleValues(expression: Expression, bounds: Bounds): Json[] | undefined {
  if (expression.params.length === 0 || expression.variables.size > 1) return undefined;
  let combinations: JsonObject[] = [{}];
  for (const name of expression.params) {
    const { in: values, optional } = bounds[name]!;
    if (!Array.isArray(values) || optional || combinations.length * values.length > MOST_COMBINATIONS)
      return undefined;
    combinations = combinations.flatMap((others) => values.map((value) => ({ ...others, [name]: value })));
  }
  return unlessFaulty(() => combinations.map((params) => expression.evaluate({ ...NO_BINDINGS, params })));
}

/** A step's constraint, with what the parameters' bounds add to its `from`. */
function narrowed(name: string, constraint: Constraint, tool: ToolContract, bounds: Bounds): Constraint {
  if (constraint.from === undefined || constraint.sameItems || secretOf(constraint) !== undefined)
    return constraint;
  const from = expressionOf(constraint.from);
  const [argument, nested] = parseArgumentPath(name);
  const values = nested === undefined ? possibleValues(from, bounds) : undefined;
  if (values && typeof constraint.in !== "string") {
    const { in: listed } = constraint;
    const sent = values
      .map((value) => tool.input.normalize(argument!, value))
      .filter((value) => listed?.some((member) => jsonEqual(member, value)) ?? true);
    return { ...constraint, in: [...new Map(sent.map((value) => [keyOf(value), value])).values()] };
  }
  // Under a transform, the tool gets another value than the one that the parameter's bounds are about.
  if (from.path?.length !== 2 || from.path[0] !== "params" || tool.input.transforms) return constraint;
  const { any: _any, optional, ...bound } = bounds[from.path[1]!]!;
  if (optional) return constraint;
  const merged = { ...bound, ...constraint };
  for (const [key, tighter] of [
    ["min", Math.max],
    ["max", Math.min],
  ] as const) {
    const [one, other] = [bound[key], constraint[key]];
    if (typeof one === "number" && typeof other === "number") merged[key] = tighter(one, other);
  }
  return merged;
}

/** The entry that allows a step's calls in every run that the scope allows. */
export function entryOfStep(
  { why, args = {}, envelope = {}, where, limits: { calls = 1, sum } = {} }: Step,
  tool: ToolContract,
  bounds: Bounds,
  { runs, per }: NonNullable<ParsedScope["limits"]>,
): ScopeEntry {
  const constraints = Object.entries(envelope).map(
    ([name, each]) => [name, narrowed(name, each, tool, bounds)] as const,
  );
  const sums = Object.entries(sum ?? {}).map(
    ([name, most]) => [name, new Exact(most).times(runs).toNumber()] as const,
  );
  return {
    tool: tool.name,
    ...(why !== undefined && { why }),
    args,
    envelope: Object.fromEntries(constraints),
    ...(where !== undefined && { where }),
    limits: { calls: calls * runs, ...(sum && { sum: Object.fromEntries(sums) }), ...(per && { per }) },
  };
}
