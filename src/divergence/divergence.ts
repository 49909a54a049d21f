import type { Call } from "../plan/call.js";
import type { PinnedFile } from "../plan/pinned-file.js";
import type { Reversibility } from "../plan/tool-contract.js";
import type { Json, JsonObject } from "../util/json.js";

export type DivergenceKind =
  | "tool"
  | "arguments"
  | "reversibility"
  | "limit"
  | "order"
  | "expectation"
  | "definition"
  | "budget"
  | "policy"
  | "scope"
  | "content"
  | "unknown";

/** One place where what was proposed is not what was approved. */
export interface Mismatch {
  /** A JSON Pointer into the arguments, or into a tool's definition. */
  path: string;
  /** The approved value, where only one would do. */
  approved?: Json;
  /** What is allowed, in words, where several values would do. */
  allowed?: string;
  proposed?: Json;
}

/** Something that a run may not do without a person. The first mismatch is repeated at the top level. */
export interface Divergence extends Partial<Mismatch> {
  kind: DivergenceKind;
  /** Empty when no single tool is concerned. */
  tool: string;
  message: string;
  /** The nearest step. */
  step?: string;
  /** The element whose call this would be: 0 for a step without `forEach`. */
  element?: number;
  /** False when the call differs from the element's own in a fixed value, so dropping it does not drop that one. */
  planned?: boolean;
  /** For a step without `forEach`: it takes the place of the approved call. */
  replaces?: true;
  /** Its step will not run, so approving gives it a step of its own. */
  apart?: true;
  /** It sends the values of a tool's `once` again, so admitting it signs that repeat. */
  repeats?: true;
  /** The marks of the other plans' calls that it repeats. Admitting it covers no others. */
  seen?: string[];
  /** For `content`: the file as it is now, which approving signs. */
  file?: PinnedFile;
  /** For a call that could be sent again: no run does so until a person signs that. */
  isHeld?: true;
  /** Its cause may pass, so the executor tries again without an answer. */
  isTransient?: true;
  /** Absent when there is no call that could be admitted. */
  args?: JsonObject;
  /** Arguments that are not known yet. */
  later?: string[];
  reversibility?: Reversibility;
  mismatches?: Mismatch[];
  /** The number of the journalled call, when it has already been made. */
  call?: number;
  /** The policy rule behind it. */
  rule?: string;
  /** Why the agent says that it needs the call. Its own words, which prove nothing. */
  note?: string;
  /** No approval lifts it. */
  denied?: true;
}

type Details = Omit<Divergence, "kind" | "tool" | "message">;

export function divergenceOf(
  kind: DivergenceKind,
  call: Call,
  message: string,
  details: Details = {},
): Divergence {
  return {
    kind,
    tool: call.tool.name,
    message,
    ...details.mismatches?.[0],
    ...details,
    args: call.args,
    reversibility: call.reversibility,
    ...(call.unknownArgs.length > 0 && { later: [...call.unknownArgs] }),
  };
}

/** Whether admitting its call adds a step to the plan. */
export function needsOwnStep({ args, step, apart }: Divergence): boolean {
  return args !== undefined && (step === undefined || apart === true);
}
