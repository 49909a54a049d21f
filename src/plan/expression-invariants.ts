import type { ASTNode } from "@marcbachmann/cel-js";
import { childrenOf, COMPREHENSIONS } from "./expression-types.js";

/**
 * The steps that a part of an expression reads, if it is the same for each element of a list: it names only parameters,
 * results and the variables of its own loops. `outer` are those of the loops around it.
 */
export function invariantStepsOf(
  node: ASTNode,
  outer: ReadonlyMap<string, unknown>,
  own: readonly string[] = [],
): string[] | undefined {
  const isGlobal = (part: ASTNode, name: string): boolean =>
    part.op === "id" && part.args === name && !outer.has(name) && !own.includes(name);
  if (node.op === "id") return own.includes(node.args) || isGlobal(node, "params") ? [] : undefined;
  if (node.op === "." && isGlobal(node.args[0], "steps")) return [node.args[1]];
  const [name, receiver, [variable, ...bodies] = []] = node.op === "rcall" ? node.args : [];
  const found =
    COMPREHENSIONS.has(name!) && variable?.op === "id"
      ? [
          invariantStepsOf(receiver!, outer, own),
          ...bodies.map((body) => invariantStepsOf(body, outer, [...own, variable.args])),
        ]
      : childrenOf(node).map((child) => invariantStepsOf(child, outer, own));
  return found.includes(undefined) ? undefined : (found as string[][]).flat();
}
