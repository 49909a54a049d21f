import { compileConstraint } from "../plan/constraint.js";
import type { Constraint } from "../plan/document.js";
import { NO_BINDINGS } from "../plan/expression.js";
import type { ScopeDocument } from "../plan/scope-document.js";
import { durationMs } from "../util/duration.js";
import { own, type JsonObject } from "../util/json.js";
import { getOrCreate } from "../util/maps.js";
import type { ReadOnly } from "../util/read-only.js";
import { count } from "../util/words.js";

/** What a scope for a whole runbook asks of a plan: the values of its parameters, and room for one more run. */
export class RunbookTermsWriter {
  /** By plan, when it first used the scope, and the calls that have not given their use back. */
  readonly #runs = new Map<string, { at: number; calls: Set<number | undefined> }>();

  constructor(
    readonly params: Readonly<Record<string, Constraint>>,
    readonly limits: NonNullable<ScopeDocument["limits"]>,
  ) {}

  /** Why these values need a person, or "" if they do not. */
  paramsFault(values: JsonObject): string {
    for (const [name, constraint] of Object.entries(this.params)) {
      const test = compileConstraint(constraint, undefined, undefined);
      const failure = test(own(values, name), { bindings: NO_BINDINGS, isAhead: false });
      if (failure) return `the parameter ${name} ${failure.reason}`;
    }
    return "";
  }

  runsAt(now: number): number {
    const since = this.limits.per === undefined ? -Infinity : now - durationMs(this.limits.per);
    return [...this.#runs.values()].filter(({ at }) => at > since).length;
  }

  /** Why this plan may not begin a run, or "" if it may. One that has begun is counted already. */
  runsFault(plan: string, now: number): string {
    const { runs, per } = this.limits;
    if (this.#runs.has(plan) || this.#runs.size < runs || this.runsAt(now) < runs) return "";
    return `the limit of ${count(runs, "run")} is used up${per ? ` (per ${per})` : ""}`;
  }

  use({ plan, call, at }: { plan: string; call?: number; at: number }): void {
    getOrCreate(this.#runs, plan, () => ({ at, calls: new Set<number | undefined>() })).calls.add(call);
  }

  release(plan: string, call: number): void {
    const calls = this.#runs.get(plan)?.calls;
    if (calls?.delete(call) && calls.size === 0) this.#runs.delete(plan);
  }
}

export type RunbookTerms = ReadOnly<RunbookTermsWriter, "use" | "release">;
