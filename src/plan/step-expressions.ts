import { expressionsIn } from "./constraint.js";
import type { Step } from "./document.js";

/** Each expression of a step, with the keys that lead from the step to it. */
export function* expressionsOfStep(
  step: Pick<Step, "forEach" | "when" | "where" | "expect" | "envelope">,
): Generator<{ path: string[]; source: string }> {
  for (const key of ["forEach", "when", "where", "expect"] as const) {
    const source = step[key];
    if (source !== undefined) yield { path: [key], source };
  }
  for (const [name, constraint] of Object.entries(step.envelope ?? {})) {
    for (const [, source] of expressionsIn(constraint)) yield { path: ["envelope", name], source };
  }
}
