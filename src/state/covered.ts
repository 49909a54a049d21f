import type { CompiledPlan } from "../divergence/compiled-plan.js";
import type { Reversibility } from "../plan/tool-contract.js";
import { own } from "../util/json.js";
import type { Request } from "./request.js";

/** A kind of call that a signature would allow. */
export interface Covered {
  name: string;
  capability?: string | undefined;
  reversibility: Reversibility;
}

/** The kinds of call that granting a plan's request would allow. They decide the quorum. */
export function coveredBy(request: Request, plan: CompiledPlan): Covered[] {
  const { divergences, tools } = request;
  const pinOf = (name: string): Partial<Covered> | undefined =>
    own(tools, name) ?? own(plan.resolved.tools, name);
  const calls = divergences.map(({ tool, reversibility }) => ({
    tool,
    reversibility: reversibility ?? pinOf(tool)?.reversibility,
  }));
  // An answer that is about more than single writes lets the rest of the plan go on.
  if (
    divergences.length === 0 ||
    divergences.some(({ args, reversibility }) => !args || reversibility === "reversible")
  ) {
    for (const step of plan.steps.values()) calls.push(step);
  }
  const kinds = new Map<string, Covered>();
  for (const { tool: name, reversibility } of calls) {
    if (reversibility)
      kinds.set(`${reversibility} ${name}`, { name, capability: pinOf(name)?.capability, reversibility });
  }
  return [...kinds.values()];
}
