import type { Divergence } from "./divergence.js";
import type { Stuck } from "./progress.js";

export function stuckDivergence({ block, step, element, message }: Stuck): Divergence {
  const { tool } = step ?? block.members[0]!;
  return { kind: "expectation", tool, message, step: (step ?? block).id, element };
}

export const isStuckRequired = ({ block, step }: Stuck): boolean =>
  block.required && step?.required !== false;
