import type { CallRecord } from "./call-record.js";

/** What became of a call. The outcome, the log, lists, pages and the answers to an agent are all drawn from this. */
export type CallAccount =
  | "running"
  | "made"
  /** It is known to have changed nothing. */
  | "refused"
  /** It threw, and may have done part of its work. */
  | "failed"
  | "in-doubt"
  /** It failed or was in doubt, and a person went on without it. */
  | "skipped"
  | "undone";

export function accountOf({ status, isMade, undoneBy, doubt, reversibility }: CallRecord): CallAccount {
  if (status === "running") return "running";
  if (isMade) return undoneBy?.status === "done" ? "undone" : "made";
  if (status === "abandoned") return "skipped";
  if (doubt === "unknown") return "in-doubt";
  return doubt || reversibility === "reversible" ? "failed" : "refused";
}

/** Whether its undo was sent, and gave no result. */
export function mayBeUndone({ undoneBy }: CallRecord): boolean {
  return undoneBy?.doubt === "unknown" && !undoneBy.isMade;
}

/** Each completes a sentence about a call. */
export const ACCOUNT_WORDS: Record<CallAccount, string> = {
  running: "is under way",
  made: "was made",
  refused: "was refused, and changed nothing",
  failed: "failed",
  "in-doubt": "may or may not have happened",
  skipped: "gave no result, and a person skipped it",
  undone: "was made, and then undone",
};
