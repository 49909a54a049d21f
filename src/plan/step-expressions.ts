import { expressionsIn } from "./constraint.js";
import type { Step } from "./document.js";

export interface PlacedExpression {
  /** Keys from the step to the expression. */
  path: string[];
  source: string;
}

export function* expressionsOfStep(
  step: Pick<Step, "forEach" | "when" | "where" | "expect" | "envelope">,
): Generator<PlacedExpression> {
  for (const key of ["forEach", "when", "where", "expect"] as const) {
    const source = step[key];
    if (source !== undefined) yield { path: [key], source };
  }
  for (const [name, constraint] of Object.entries(step.envelope ?? {})) {
    for (const [, source] of expressionsIn(constraint)) yield { path: ["envelope", name], source };
  }
}
