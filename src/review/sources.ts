import type { CallStep, CompiledPlan } from "../divergence/compiled-plan.js";
import { expressionOf } from "../plan/expression.js";
import { listed } from "../util/words.js";
import { readWords } from "./words.js";

/** An expression in quotes that it cannot end early, so that none of it can be mistaken for the review's own text. */
export function quoteExpression(source: string): string {
  const text = source.trim();
  return text.includes("`") ? JSON.stringify(text) : `\`${text}\``;
}

/** An expression in words, where it is only a chain of plain keys. */
export function expressionWords(source: string): string {
  const { path } = expressionOf(source);
  if (!path?.every((key) => /^\w+$/.test(key))) return quoteExpression(source);
  const [root, ...keys] = path;
  if (root === "item") return keys.length > 0 ? `the item's ${keys.join(".")}` : "the item";
  if (root === "params") return `the parameter ${keys.join(".")}`;
  if (root === "steps") return keys.length > 1 ? keys.join(".") : `the result of ${keys[0]}`;
  return root === "now" ? "the time that the run starts" : quoteExpression(source);
}

/** The calls behind these steps' results, with their written arguments if `inFull`. */
export function suppliers(plan: CompiledPlan, ids: readonly string[], inFull: boolean): string[] {
  const steps = ids.flatMap((id) => plan.steps.get(id) ?? plan.blockOf.get(id)!.members);
  return steps.map(({ tool, source }) => (inFull ? readWords(tool, source.args) : tool));
}

/** Where some expressions of a step get their values, such as `from orders_search`. Empty if from no result. */
export function sourceWords(plan: CompiledPlan, step: CallStep, sources: readonly string[]): string {
  const names = sources
    .map(expressionOf)
    .flatMap(({ steps, variables }) => [
      ...suppliers(plan, variables.has("item") ? (step.block.forEach?.steps ?? []) : [], false),
      ...suppliers(plan, steps, true),
    ]);
  return names.length > 0 ? `from ${listed([...new Set(names)])}` : "";
}
