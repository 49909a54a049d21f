import type { Json, JsonObject } from "../util/json.js";
import type { Constraint } from "./document.js";
import type { ToolContract } from "./tool-contract.js";

/** All that a model is shown when it supplies a call's open values. */
export interface ValueRequest {
  goal: string;
  why?: string;
  now: Date;
  tool: ToolContract;
  known: JsonObject;
  /** `name` is an argument's name or a JSON Pointer. */
  open: readonly { name: string; path: readonly string[]; constraint: Constraint }[];
  where?: string;
  item?: Json;
  results: Record<string, Json>;
  check(values: Record<string, Json>): readonly string[];
}

export type ValueSupplier = (request: ValueRequest) => Promise<Record<string, Json>>;
