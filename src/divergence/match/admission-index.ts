import type { Call } from "../../plan/call.js";
import type { JsonObject } from "../../util/json.js";
import { getOrCreate } from "../../util/maps.js";
import type { CompiledPlan } from "../compiled-plan.js";
import type { Placement } from "../placement.js";
import { identityOf } from "../usage.js";

/** The admitted calls of one tool that left the same arguments unknown, by the values that they show. */
interface Group {
  later: readonly string[];
  byIdentity: Map<string, Placement[]>;
}

function shownIdentity(tool: string, args: JsonObject, later: readonly string[]): string {
  if (later.length === 0) return identityOf(tool, args);
  return identityOf(tool, Object.fromEntries(Object.entries(args).filter(([name]) => !later.includes(name))));
}

/** Finds the exceptions that may admit a call. */
export class AdmissionIndex {
  readonly #byTool = new Map<string, Map<string, Group>>();

  constructor(plan: CompiledPlan) {
    for (const step of plan.steps.values()) {
      if (step.isCompensation || !step.source.exceptions) continue;
      const groups = getOrCreate(this.#byTool, step.tool, () => new Map<string, Group>());
      for (const [exception, { action, args, element, later = [] }] of step.source.exceptions.entries()) {
        if (action !== "admit") continue;
        const { byIdentity } = getOrCreate(groups, later.join(), () => ({ later, byIdentity: new Map() }));
        getOrCreate(byIdentity, shownIdentity(step.tool, args, later), () => []).push({
          step,
          element,
          exception,
        });
      }
    }
  }

  placementsFor({ tool, args }: Call): Placement[] | undefined {
    const groups = this.#byTool.get(tool.name);
    return (
      groups &&
      [...groups.values()].flatMap(
        ({ later, byIdentity }) => byIdentity.get(shownIdentity(tool.name, args, later)) ?? [],
      )
    );
  }
}
