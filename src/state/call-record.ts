import type { Recorded } from "../divergence/step-states.js";
import type { Json } from "../util/json.js";
import type { IntentEvent, OutcomeEvent } from "./events.js";

export type CallStatus =
  | Recorded
  /** It may be sent again as it is, under the same idempotency key. */
  | "retryable"
  /** It changed nothing, and has given back what it reserved. */
  | "released";

/** A call's intent, and what has become of it. */
export interface WritableCallRecord extends Omit<IntentEvent, "type"> {
  /** The `seq` of its intent. */
  number: number;
  at: number;
  status: CallStatus;
  attempts: number;
  /** While `running`: it is not at its tool, so a crash leaves no doubt about it. */
  isWaiting?: boolean;
  /** Its tool returned, or a person said that it was done. */
  isMade?: boolean;
  /** What went wrong, or why `expect` does not hold. */
  problem?: string | undefined;
  result?: Json | undefined;
  omitted?: string | undefined;
  isVoid?: true | undefined;
  vaulted?: string | undefined;
  saved?: { data?: Json | undefined; vaulted?: string | undefined };
  /** How an earlier attempt at a write ended, if that may have taken effect. */
  doubt?: "failed" | "unknown" | undefined;
  mayStillArrive?: boolean | undefined;
  /** The success that its process reported after it had lost the run. */
  late?: OutcomeEvent;
  /** Marks the other plans' calls that its signed retry was shown to repeat. */
  seen?: string[] | undefined;
  /** Only on the copy that a request is made from: no run sends it unasked. `seen` marks the other plans' calls that it would repeat. */
  held?: { seen?: string[] | undefined };
  /** A person signed a retry, and no attempt has reached the tool since. */
  isSigned?: boolean;
  /** For a read whose `expect` was false: the plan has been edited since, so it is made again. */
  isOutdated?: boolean;
  /** For a read: a result that a person accepted although `expect` was false. */
  accepted?: Json | undefined;
  /** For an undoable call: the call that reverses it. */
  undoneBy?: CallRecord | undefined;
  /** Why its last undo changed nothing. */
  undoRefusal?: string | undefined;
}

export type CallRecord = Readonly<WritableCallRecord>;

/** Whether an undoable call's undo has yet to be sent, or may be sent again. */
export function awaitsUndo({ undoneBy }: CallRecord): boolean {
  return undoneBy === undefined || undoneBy.status === "retryable";
}

export const isInDoubtUnsigned = ({ doubt, isSigned }: CallRecord): boolean =>
  doubt === "unknown" && !isSigned;

/** Whether a person has signed its retry, or its tool has found that it did not happen. */
export const isDueAgain = ({ doubt, isSigned }: CallRecord): boolean => isSigned === true || !doubt;

export function idempotencyKeyOf(plan: string, { key, number }: Pick<CallRecord, "key" | "number">): string {
  return key ?? `${plan}-${number}`;
}
