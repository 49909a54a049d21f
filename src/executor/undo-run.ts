import { outcomeOf } from "../review/outcome.js";
import { undoOutcomeOf, type UndoOutcome } from "../review/undo-outcome.js";
import { execute, runAlone } from "./execute.js";
import { loadToolsFor } from "./needed-tools.js";
import { busyError, isBusyElsewhere } from "./recovery.js";
import { RunLoop, type LoopOptions } from "./run-loop.js";
import type { Session } from "./session.js";
import { callsToUndo, UndoCalls, type UndoRunOptions } from "./sources/undo.js";

/** Ends the run if it has not ended, with its clean-up, and then reverses it. */
export async function endAndUndo(
  session: Session,
  status: "failed" | "cancelled",
  reason: string,
  { step, signal }: UndoRunOptions,
): Promise<UndoOutcome> {
  await session.deps.toolbox.requireUp(callsToUndo(session.state, step).map(({ tool }) => tool));
  if (!session.state.ended) {
    await session.commit((transaction) => {
      if (isBusyElsewhere(transaction, session)) throw busyError(session.state);
      const { state } = session;

      if (!state.ending)
        transaction.append(state, {
          type: state.approval || state.mayOweCleanUp ? "stopping" : "ended",
          status,
          reason,
        });
    });
    await loadToolsFor(session.deps, session.state);
    await execute(session, { signal });
  }
  const source = new UndoCalls(session, { step, signal });
  await runAlone(session, "undo", () =>
    new RunLoop(session, source, { signal }).run().then(() => source.stop),
  );
  const outcome = undoOutcomeOf(session.state, source.failure, session.deps.clock());
  // These lists are a record of what was done, so they hide what the log hides.
  for (const call of [...outcome.undone, ...outcome.notUndone])
    call.args = session.deps.maskOf(call.tool).value(call.args);
  return outcome;
}

/** For `undoOnFailure`. Undefined if the run has not failed, or has nothing to undo. */
export async function undoIfFailed(
  session: Session,
  { signal }: LoopOptions,
): Promise<UndoOutcome | undefined> {
  const { status, reason } = outcomeOf(session.state, session.deps.clock());
  if (status !== "failed" || session.state.calls.undoable.size === 0) return undefined;
  const undone = await endAndUndo(session, "failed", reason ?? "it failed", { signal });
  return { ...undone, reason: [...new Set([reason, undone.reason])].filter(Boolean).join("; ") };
}
