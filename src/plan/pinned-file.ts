import type { JsonObject } from "../util/json.js";
import type { ToolContract } from "./tool-contract.js";

/** The text of a file that a step's call names in an argument of its tool's `pinContent`. */
export interface PinnedFile {
  step: string;
  path: string;
  /** SHA-256 of its bytes. */
  digest: string;
  /** With secrets hidden. */
  text: string;
}

/** Gives the file as it is now, or why it cannot be shown. */
export type ReadFile = (tool: ToolContract, path: string) => Pick<PinnedFile, "digest" | "text"> | string;

export const fileKeyOf = ({ step, path }: Pick<PinnedFile, "step" | "path">): string => `${step} ${path}`;

/** The paths that a call names. An argument may hold one, or a list. */
export function pinnedPathsOf({ pinContent = [] }: ToolContract, args: JsonObject): string[] {
  return pinContent
    .flatMap((name) => args[name] ?? [])
    .map((path) => (typeof path === "string" ? path : JSON.stringify(path)));
}
