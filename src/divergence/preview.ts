import type { Reversibility } from "../plan/tool-contract.js";
import type { JsonObject } from "../util/json.js";
import type { Divergence } from "./divergence.js";

export interface PreviewedWrite {
  step: string;
  /** Absent when the step's list depends on a write. */
  element: number | undefined;
  tool: string;
  reversibility: Reversibility;
  args: JsonObject;
  /** Arguments that wait for a write's result or for a model. */
  later: string[];
}

/** What a run from the start would do, going by what the reads say now. */
export interface Preview {
  /** Absent for a plan that is not stored. */
  id?: string | undefined;
  reads: number;
  writes: PreviewedWrite[];
  divergences: Divergence[];
  /** Reads that failed or were refused. What depends on them is left open. */
  failures: string[];
}
