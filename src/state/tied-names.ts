import type { PlacedStep } from "../plan/document.js";
import { expressionOf, unlessFaulty } from "../plan/expression.js";
import { getOrCreate } from "../util/maps.js";
import { parseArgumentPath } from "../util/pointer.js";

// The names that an argument's value goes by in a plan. A mask of any of them must hide its total.

/** The parameters and fields that an expression reads. */
function inputsOf(source: string | undefined): string[] {
  if (source === undefined) return [];
  const { params = [], fields = [], path = [] } = unlessFaulty(() => expressionOf(source)) ?? {};
  return [...params, ...fields, ...(path.length === 1 ? path : [])];
}

/** By parameter or field, the arguments that it goes into. */
export function argumentsByInput(steps: readonly PlacedStep[]): Map<string, Set<string>> {
  const feeds = new Map<string, Set<string>>();
  for (const { step } of steps)
    for (const [name, { from }] of Object.entries(step.envelope ?? {}))
      for (const input of inputsOf(from)) getOrCreate(feeds, input, () => new Set<string>()).add(name);
  return feeds;
}

/** The argument and its currency, what they are made from, and the other arguments that are made from the same. */
export function tiedNames(
  { step, group }: PlacedStep,
  argument: string,
  feeds: ReadonlyMap<string, Set<string>>,
): string[] {
  const [root] = parseArgumentPath(argument);
  const inputs = Object.entries(step.envelope ?? {})
    .filter(([name]) => [root, "currency"].includes(parseArgumentPath(name)[0]))
    .flatMap(([, { from }]) => inputsOf(from));
  const list = inputsOf((group?.step ?? step).forEach);
  return [argument, "currency", ...list, ...inputs.flatMap((input) => [input, ...(feeds.get(input) ?? [])])];
}
