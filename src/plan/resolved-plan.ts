import { jsonEqual } from "../util/json.js";
import type { PlanDocument } from "./document.js";
import type { Owner } from "./owner.js";
import type { PinnedFile } from "./pinned-file.js";
import type { Reversibility, ToolPin } from "./tool-contract.js";
import type { ValidPlan } from "./validate-plan.js";

/** Who acts, and where. An approval is good for this setting only. */
export interface Setting {
  agent: { name: string; version: string };
  environment: string;
  store: string;
}

/** Everything that an approval covers. Its digest is the plan's digest. */
export interface ResolvedPlan extends ValidPlan, Setting, Owner {
  /** By step, the highest class that its calls may have. */
  classes: Record<string, Reversibility>;
  /** The definitions of the tools that steps call. */
  tools: Record<string, ToolPin>;
  /** The fingerprints of the tools that may be read freely. */
  reads: Record<string, string>;
  /** The files that its calls name, as they were when it was submitted. */
  files?: PinnedFile[];
}

/** `reads` is filled in from the day's tools, so it is no part of what was written. */
export function sameContent(one: PlanDocument, other: PlanDocument): boolean {
  return jsonEqual({ ...(one as object), reads: [] }, { ...(other as object), reads: [] });
}
