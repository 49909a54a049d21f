import type { Json, JsonObject } from "../util/json.js";

/** What a model had read when it wrote its steps. */
export interface Finding {
  tool: string;
  args: JsonObject;
  result?: Json;
  error?: string;
  /** The call was made under a plan, whose log has it. */
  isLogged?: true;
}

/** A copy of a result to keep as a finding. That only shows where a plan's values came from, so a long one is cut. */
export function cutFinding(result: Json): Json {
  const text = JSON.stringify(result);
  return text.length > 200_000 ? text.slice(0, 200_000) : (JSON.parse(text) as Json);
}
