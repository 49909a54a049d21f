import { expressionOf, unlessFaulty, type Bindings } from "../plan/expression.js";
import type { Call } from "../plan/call.js";
import { isAbove, type Reversibility } from "../plan/tool-contract.js";
import { copyJson, type Json, type JsonObject } from "../util/json.js";
import { setAt } from "../util/pointer.js";
import type { Envelope, Leaf } from "./envelope.js";

/** Past this many combinations, the step is signed as if one of them were irreversible. */
const MOST_COMBINATIONS = 10_000;

function listIn(list: Json[] | string | undefined, bindings: Bindings): Json[] | undefined {
  if (typeof list !== "string") return list;
  const expression = expressionOf(list);
  const value = expression.isKnown(bindings) && unlessFaulty(() => expression.evaluate(bindings), String);
  return Array.isArray(value) ? value : undefined;
}

/** For a list of listed values: each alone, and all together. */
function valuesOf({ constraint }: Leaf, bindings: Bindings): Json[] | undefined {
  const elements = listIn(constraint.each?.in, bindings);
  return listIn(constraint.in, bindings) ?? (elements && [...elements.map((each) => [each]), elements]);
}

/** The highest class that `escalate` gives the call, with any of the values that its envelope lists. */
export function listedClassOf(
  { tool, args, unknownArgs, reversibility }: Pick<Call, "tool" | "args" | "unknownArgs" | "reversibility">,
  { leaves }: Envelope,
  bindings: Bindings,
): Reversibility {
  if (!tool.escalates) return reversibility;
  const choices = leaves.flatMap((leaf) => {
    const values = valuesOf(leaf, bindings);
    const isOpen = leaf.source !== "from" || unknownArgs.includes(leaf.path[0]!);
    return values && isOpen ? { leaf, values } : [];
  });
  const isListed = (leaf: Leaf): boolean => choices.some((choice) => choice.leaf === leaf);
  const unlisted = unknownArgs.filter((name) =>
    leaves.some((leaf) => leaf.path[0] === name && !isListed(leaf)),
  );
  const combinations = choices.reduce((product, { values }) => product * values.length, 1);
  if (combinations > MOST_COMBINATIONS) return "irreversible";

  let highest = reversibility;
  for (let index = 0; choices.length > 0 && index < combinations && highest !== "irreversible"; index++) {
    const filled = copyJson(args) as JsonObject;
    let rest = index;
    for (const { leaf, values } of choices) {
      setAt(filled, leaf.path, copyJson(values[rest % values.length]));
      rest = Math.floor(rest / values.length);
    }
    const parsed = tool.input.parse(filled, unlisted);
    const found = tool.classOf(parsed.problems ? filled : parsed.args, unlisted);
    if (isAbove(found, highest)) highest = found;
  }
  return highest;
}
