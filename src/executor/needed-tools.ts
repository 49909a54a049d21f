import type { Deps } from "../deps.js";
import { awaitsUndo } from "../state/call-record.js";
import type { PlanState } from "../state/plan-state.js";
import { PATIENCE_MS } from "../tools/toolbox.js";

/** The tools that a run may yet call: for a step, a retry, a check that is read again or, with `mayUndo`, an undo. */
export function neededTools({ plan, progress, calls, ending }: PlanState, mayUndo = false): string[] {
  const steps = [...plan.steps.values()].filter(({ block }) => progress.statusOf(block) !== "finished");
  const records = [
    ...[...calls.unsettled.values()].filter((call) => !ending || calls.stepOf(call)?.isCompensation),
    ...(ending ? [] : [...calls.preconditions.values()].filter(calls.checkTest())),
    ...(mayUndo ? [...calls.undoable.values()].filter(awaitsUndo) : []),
  ];
  return [...new Set([...steps, ...records].map(({ tool }) => tool))];
}

/** Throws a server's own error before the run is taken. Later on, its tools would seem to have been removed. */
export async function loadToolsFor({ toolbox }: Deps, state: PlanState, mayUndo?: boolean): Promise<void> {
  // What was fetched for a person's request decides which addresses are free reads.
  const fetched = state.origin.findings?.map(({ tool }) => tool) ?? [];
  await Promise.all([
    toolbox.requireUp(neededTools(state, mayUndo)),
    toolbox.loadFor(fetched, PATIENCE_MS.unnamed),
  ]);
}
