import type { ASTNode } from "@marcbachmann/cel-js";
import type { Json } from "../util/json.js";
import { childrenOf, COMPREHENSIONS } from "./expression-types.js";
import { expressionOf, unlessFaulty, type Bindings, type Expression } from "./expression.js";

const COMPARISONS = new Set(["==", "!=", "<", "<=", ">", ">=", "in"]);
const QUOTED = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'/g;

/** A node's range leaves out brackets at its two ends, as in `a + b) * c`, so they are put back. */
function sourceOf({ input, start, end }: ASTNode): string {
  const text = input.slice(start, end);
  let [open, unopened] = [0, 0];
  for (const character of text.replace(QUOTED, "")) {
    if (character === "(") open++;
    else if (character === ")" && open > 0) open--;
    else if (character === ")") unopened++;
  }
  return "(".repeat(unopened) + text + ")".repeat(open);
}

/** The values that make a condition false, by their source. Literals are left out, since the source shows them. */
export function falseOperands(condition: Expression, bindings: Bindings, subject: Json): Map<string, Json> {
  const operands = new Map<string, Json>();
  const valueOf = (node: ASTNode): Json | undefined =>
    unlessFaulty(() => expressionOf(sourceOf(node)).evaluate(bindings, subject));

  function note(node: ASTNode): void {
    const source = sourceOf(node);
    const value = unlessFaulty(() => expressionOf(source).variables.size) ? valueOf(node) : undefined;
    if (value !== undefined) operands.set(source, value);
  }

  function explain(node: ASTNode, wanted: boolean): void {
    const children = childrenOf(node);
    if (node.op === "!_") explain(children[0]!, !wanted);
    else if (node.op === "&&" || node.op === "||") {
      for (const child of children) if (valueOf(child) === !wanted) explain(child, wanted);
    } else if (node.op === "rcall" && COMPREHENSIONS.has(node.args[0])) note(node.args[1]);
    else if (node.op === "rcall" || COMPARISONS.has(node.op)) children.forEach(note);
  }

  explain(condition.ast, true);
  return operands;
}
