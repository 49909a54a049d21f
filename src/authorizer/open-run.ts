import type { Attempt, Closure, Facts, Refusal } from "./decision.js";
import { settingChange } from "./definitions.js";

// Whether a run takes calls at all.

/** Why the run takes no new call from this holder, if it does not. A run that is stopping still takes its clean-up. */
export function closureOf({ state, now, holder, mode }: Facts, isInFlight = false): Closure | undefined {
  if (state.ended || state.isExpired(now)) return "over";
  // A halt lets the calls in flight finish, with their retries.
  if (state.request && !isInFlight) return "waiting";
  if (!state.approval) return "unapproved";
  return state.runner === (mode === "agent" ? undefined : holder) ? undefined : "busy";
}

function closureFor(attempt: Attempt, facts: Facts): Closure | undefined {
  const { state, holder, mode } = facts;
  if (state.number === 0) return "unapproved";
  // Asking a tool what became of a call changes nothing, and is needed after the end too.
  if (attempt.kind === "reconcile") return undefined;
  if (attempt.kind === "undo") {
    if (!state.ended || mode !== "undo" || state.runner !== holder) return "busy";
    return state.inDoubt.length > 0 ? "waiting" : undefined;
  }
  const record = "record" in attempt ? attempt.record : undefined;
  const step = attempt.kind === "step" ? attempt.placement.step : record && state.calls.stepOf(record);
  if (state.stopping && !step?.isCompensation) return "over";
  return closureOf(facts, record?.status === "running");
}

export function checkRun(attempt: Attempt, facts: Facts): Refusal | undefined {
  const closure = closureFor(attempt, facts);
  if (closure) return { kind: "closed", closure };
  if (attempt.kind === "undo" || attempt.kind === "reconcile") return undefined;
  const divergence = settingChange(facts.state, facts.setting);
  return divergence && { kind: "diverge", divergence };
}
