import { setTimeout as sleep } from "node:timers/promises";
import { enqueuePlan, type SignOptions } from "../approvals/decide.js";
import { signatoryOf } from "../approvals/signatory.js";
import type { Deps } from "../deps.js";
import { execute } from "../executor/execute.js";
import { loadToolsFor } from "../executor/needed-tools.js";
import type { LoopOptions } from "../executor/run-loop.js";
import { Session } from "../executor/session.js";
import type { UndoRunOptions } from "../executor/sources/undo.js";
import { endAndUndo, undoIfFailed } from "../executor/undo-run.js";
import { outcomeOf, type Outcome } from "../review/outcome.js";
import type { UndoOutcome } from "../review/undo-outcome.js";
import { loadPlan } from "../state/load.js";
import { InputError, RefusedError } from "../util/errors.js";
import { answer } from "./answers.js";
import type { ConsultOptions } from "./consult.js";
import { keptOutcome } from "./showing.js";

export interface RunOptions extends Omit<LoopOptions, "holdsCleanUp">, Pick<ConsultOptions, "onQuestion"> {
  /** Undoes the run if it fails. Default: the configuration's. */
  undoOnFailure?: boolean;
}

export type UndoOptions = UndoRunOptions & Partial<SignOptions>;

export interface WaitOptions {
  /** Past it, the plan is returned as it stands. Default: until the request expires. */
  timeoutMs?: number;
  signal?: AbortSignal;
}

const POLL_MS = 100;

function refuseReplay({ state }: Session): void {
  const { ended, id, request } = state;
  // A caller cannot know that the model would need no step.
  if (state.goalCheck && !state.hasStarted) return;
  // Nor that an answer would leave nothing to call.
  if (ended?.afterAnswer) return;
  if (ended && ["completed", "undone", "failed"].includes(ended.status) && request?.type !== "outcome") {
    throw new RefusedError("state", `Plan ${id} has already run, and is ${ended.status}. A plan runs once.`);
  }
}

export async function run(deps: Deps, id: string, options: RunOptions): Promise<Outcome> {
  return runSession(await Session.open(deps, id), options);
}

export async function runSession(session: Session, options: RunOptions): Promise<Outcome> {
  const { state, deps } = session;
  const undoes = options.undoOnFailure ?? deps.config.undoOnFailure;
  // A crash may have come between the failure and the end of its undo.
  const needsUndo =
    undoes &&
    state.ended?.status === "failed" &&
    !state.ended.by &&
    [...state.calls.undoable.values()].some((call) => call.undoneBy?.status !== "done");
  if (!needsUndo) refuseReplay(session);
  if (state.approval && (!state.ended || needsUndo || state.request)) await loadToolsFor(deps, state, undoes);
  const { seq } = state;
  const hasRun = await execute(session, options, async (stop) =>
    (await import("./check-goal.js")).checkGoal(session, stop, options),
  );
  // The run may have ended in another process between loading it and asking for it.
  if (!hasRun && !needsUndo && session.state.seq > seq) refuseReplay(session);

  return (undoes && (await undoIfFailed(session, options))) || keptOutcome(deps, session.state);
}

export async function undo(deps: Deps, id: string, options: UndoOptions): Promise<UndoOutcome> {
  const { digest } = options;
  const session = await Session.open(deps, id);
  // Most undos need no signature, so nothing later would ask whose plan it is.
  if (options.as ?? options.signer) signatoryOf(deps, session.state, options);
  if (digest !== undefined) {
    if (session.state.request?.type !== "undo")
      throw new RefusedError("state", `Plan ${id} has no undo that waits for a signature.`);
    await answer(deps, id, { action: "approve" }, { ...options, digest });
    await deps.journal.refresh(session.state);
  }
  const { plan, hasStarted } = session.state;
  if (options.step !== undefined && !plan.blockOf.has(options.step))
    throw new InputError(`Plan ${id} has no step ${options.step}.`);
  if (!hasStarted) throw new RefusedError("state", `Plan ${id} has not run, so there is nothing to undo.`);
  return endAndUndo(session, "cancelled", "it was stopped to be undone", options);
}

export function requireQueue({ journal }: Deps): void {
  if (!journal.driver.dialect.enqueue)
    throw new InputError("Workers need a shared store. Set store to a postgres:// URL.");
}

/** Hands a plan to the workers, now and after each later approval. */
export async function enqueue(deps: Deps, id: string): Promise<Outcome> {
  requireQueue(deps);
  const session = await Session.open(deps, id);
  await session.commit((transaction) => {
    const { state } = session;
    refuseReplay(session);
    if (!state.isQueued && !state.ended) transaction.append(state, { type: "queued" });
    // A halted run is tried too: what stopped it may have cleared.
    if (state.approval) enqueuePlan(transaction, deps, state);
  });
  return outcomeOf(session.state, deps.clock());
}

/** Resolves once the plan no longer waits for a person. Rejects with the signal's reason when aborted. */
export async function waitForDecision(
  deps: Deps,
  id: string,
  { timeoutMs = Infinity, signal }: WaitOptions,
): Promise<Outcome> {
  const deadline = performance.now() + timeoutMs;
  const state = await loadPlan(deps, id);
  while (state.request && !state.isExpired(deps.clock()) && performance.now() < deadline) {
    await sleep(Math.min(POLL_MS, deadline - performance.now()), undefined, { signal }).catch(() =>
      signal?.throwIfAborted(),
    );
    await deps.journal.refresh(state);
  }
  return outcomeOf(state, deps.clock());
}
