import { accountOf } from "../state/account.js";
import type { CallRecord } from "../state/call-record.js";
import type { PlanState } from "../state/plan-state.js";
import { isBlocking } from "../state/request.js";
import type { JsonObject } from "../util/json.js";
import { outcomeOf, type Outcome } from "./outcome.js";

export interface UndoneCall {
  call: number;
  tool: string;
  step: string | undefined;
  args: JsonObject;
}

export interface UndoOutcome extends Outcome {
  /** Why this undo stopped, if a call could not be reversed. */
  failure?: { status: "failed" | "denied"; reason: string } | undefined;
  /** Newest first. */
  undone: UndoneCall[];
  /** Undoable calls that are still in effect, or may be. */
  notUndone: (UndoneCall & { reason: string })[];
  /** What no undo can take back. */
  irreversible: { tool: string; calls: number }[];
}

function describe({ number: call, tool, step, args }: CallRecord): UndoneCall {
  return { call, tool, step, args };
}

export function undoOutcomeOf(state: PlanState, failure: UndoOutcome["failure"], now: number): UndoOutcome {
  const { undoable, irreversibleByTool, givenUp, unsettled } = state.calls;
  const calls = [...undoable.values()].sort((one, other) => other.number - one.number);
  const inDoubt = [...givenUp, ...unsettled.values()].filter(
    (call) =>
      call.reversibility === "undoable" &&
      call.undoes === undefined &&
      !call.isMade &&
      accountOf(call) !== "refused",
  );
  const outcome = outcomeOf(state, now);
  const request = isBlocking(state.request) ? state.request : undefined;
  const waits = request && state.inDoubt.every(({ status }) => status !== "failed");
  return {
    ...outcome,
    ...(failure && !waits ? failure : request && { status: waits ? "halted" : "failed" }),
    failure: waits ? undefined : failure,
    undone: calls.filter(({ undoneBy }) => undoneBy?.status === "done").map(describe),
    notUndone: [
      ...calls
        .filter(({ undoneBy }) => undoneBy?.status !== "done")
        .map((call) => ({
          ...describe(call),
          reason: call.undoneBy?.problem ?? call.undoRefusal ?? "its undo has not run",
        })),
      ...inDoubt.map((call) => ({
        ...describe(call),
        reason: `the call gave no result to undo from: ${call.problem}`,
      })),
    ],
    irreversible: Array.from(irreversibleByTool, ([tool, count]) => ({ tool, calls: count })),
  };
}
