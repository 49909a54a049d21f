import { addSignature, checkAnswer, signAnswer, type SignOptions } from "../approvals/decide.js";
import { reviewedAnswer } from "../approvals/reviewed-digest.js";
import { checkTenant } from "../approvals/signatory.js";
import { stop, type StopOptions } from "../approvals/stop.js";
import type { Deps } from "../deps.js";
import { askAboutUnmadeCleanUp, endAfterAnswer, endIfUndone, endOrAsk } from "../executor/end-run.js";
import { executeUnlessBusy } from "../executor/execute.js";
import { loadToolsFor } from "../executor/needed-tools.js";
import { mayNeedRecovery, recover } from "../executor/recovery.js";
import { Session } from "../executor/session.js";
import { cleanUpDueAt } from "../state/listing.js";
import { loadState, type AnyState } from "../state/load.js";
import type { PlanState } from "../state/plan-state.js";
import { isSettled, wereShown, type Shown } from "../state/shown.js";
import type { Answer } from "../state/statement.js";
import { InputError, messageOf, RefusedError } from "../util/errors.js";
import { copyJson, type Json } from "../util/json.js";
import { shownWithoutReads, storeShown } from "./shown.js";

export interface ResolveOptions extends SignOptions {
  action: "done" | "retry" | "skip";
  /** With `done`: the result that later steps are to see. */
  result?: unknown;
  /** One call of the request, by number. Default: all of them. */
  call?: number;
}

/** Loads a plan or scope, having first settled what a dead process left, and asked for a clean-up that nobody will run. */
export async function currentState(deps: Deps, id: string): Promise<AnyState> {
  return settled(deps, await loadState(deps, id));
}

/** As `currentState`, for one that is loaded. */
export async function settled(deps: Deps, loaded: AnyState): Promise<AnyState> {
  if (loaded.kind === "scope") return loaded;
  let state = loaded;
  if (mayNeedRecovery(state)) {
    const session = await Session.open(deps, state.id, state);
    await recover(session, false);
    state = session.state;
  }
  const plan = state;
  const isDue = (now: number): boolean => now >= (cleanUpDueAt(plan) ?? Infinity) && !mayNeedRecovery(plan);
  if (isDue(deps.clock()))
    await deps.journal.commit([plan], (transaction) => isDue(transaction.now) && endOrAsk(transaction, plan));
  return plan;
}

/** A caller cannot know beforehand whether a plan will need a person, so approving one that did not is no error. */
function neededNobody(state: AnyState, now: number): boolean {
  if (state.kind === "scope" || state.grants.length > 0) return false;
  return state.statusAt(now) === "approved" || (state.goalCheck !== undefined && !state.hasStarted);
}

function notShown({ id }: PlanState): RefusedError {
  const message = `Plan ${id} has calls that another plan has sent, and that no review has shown. Review it again.`;
  return new RefusedError("digest", message);
}

/** Another plan may have sent more since the review. Where that made reads, only another preview could tell. */
async function checkNoNewRepeats(deps: Deps, state: PlanState, options: SignOptions): Promise<void> {
  const { preview = "", repeats: choice = options.repeats } = reviewedAnswer(state, options.digest);
  const shown = state.previews.get(preview);
  if (!shown || choice !== "send" || shown.values || shown.outside) return;
  const { repeats = [] } = await shownWithoutReads(deps, state);
  if (
    !wereShown(
      repeats.filter(({ seen }) => seen === undefined),
      [shown],
    )
  )
    throw notShown(state);
}

/** A program that signs a plan which nobody has been shown has nobody to make a choice, so only `once` holds it. */
async function repeatsToAnswer(deps: Deps, state: PlanState, options: SignOptions): Promise<Shown> {
  const { repeats = [] } = await shownWithoutReads(deps, state);
  const wasReviewed = state.previewsStored > 0 || deps.reviewed.has(state.id);
  const mustBeShown = repeats.filter(({ seen }) => wasReviewed || seen !== undefined);
  if (options.repeats === "send" && !wereShown(mustBeShown, state.previews.values())) throw notShown(state);
  const isUnseen = !wasReviewed && !options.byPerson && options.repeats === undefined;
  const answered = isUnseen ? repeats.filter(isSettled) : repeats;
  return answered.length > 0 ? { repeats: answered } : {};
}

export async function answer(
  deps: Deps,
  id: string,
  given: Answer,
  options: SignOptions,
  reason?: string,
): Promise<AnyState> {
  const state = await currentState(deps, id);
  const { digest, readMs, as: user } = options ?? {};
  checkTenant(state, user ?? {});
  const now = deps.clock();
  if (given.action === "approve" && neededNobody(state, now) && digest === state.digest) return state;
  checkAnswer(state, digest, given, now);
  // The plan's own digest covers no preview, but its repeats are answered all the same.
  const isPlain = state.kind === "plan" && state.request!.type === "plan" && digest === state.request!.digest;
  if (state.kind === "plan") await checkNoNewRepeats(deps, state, options);
  const shown = isPlain
    ? await storeShown(deps, state, await repeatsToAnswer(deps, state, options))
    : undefined;
  const signature = await signAnswer(
    deps,
    state,
    given,
    { ...options, digest: shown?.digest ?? digest },
    now,
    reason && deps.secrets.hideIn(reason),
  );
  await addSignature(deps, state, signature, { readMs });
  deps.reviewed.delete(id);
  return cleanUpIfStopped(deps, state);
}

/** Nobody runs a plan that a person has stopped, so its clean-up runs now, unless a worker will run it. */
export async function cleanUpIfStopped(deps: Deps, state: AnyState): Promise<AnyState> {
  if (state.kind === "scope") return state;
  // The answer may have settled the last undo.
  if (state.ended && !state.request && state.grants.at(-1)?.type === "outcome")
    await deps.journal.commit([state], (transaction) => endIfUndone(transaction, state));
  // A request about an undo takes the place of one about the clean-up, until it is answered.
  if (state.ended && state.plan.hasCleanUp)
    await deps.journal.commit([state], (transaction) => askAboutUnmadeCleanUp(transaction, state));
  if (state.continuesOnError && state.grants.at(-1)?.type === "outcome" && !state.isQueued)
    await deps.journal.commit([state], (transaction) => endAfterAnswer(transaction, state));
  if (state.ended || state.isQueued) return state;
  const isSignedFor = state.grants.at(-1)?.type === "cleanup";
  const isStopped = state.stopping !== undefined && (state.stopping.status !== "failed" || isSignedFor);
  if (!isStopped && !(state.mayOweCleanUp && state.isExpired(deps.clock()))) return state;
  await loadToolsFor(deps, state);
  const session = await Session.open(deps, state.id, state);
  await executeUnlessBusy(session);
  return session.state;
}

/** The result that a person gives for a call, as JSON. Throws InputError. */
export function copyResult(result: unknown): Json {
  try {
    return copyJson(result);
  } catch (cause) {
    throw new InputError(`The result ${messageOf(cause)}.`, [], { cause });
  }
}

/** Stops a plan or scope, and runs the plan's clean-up unless a living process or a worker will. */
export async function stopAndCleanUp(
  deps: Deps,
  id: string,
  status: "rejected" | "cancelled",
  reason: string,
  options: StopOptions,
): Promise<AnyState> {
  // Stopping must work even where a signature no longer verifies, so recovery waits for the clean-up.
  const state = await loadState(deps, id);
  await stop(deps, state, status, reason, options);
  return cleanUpIfStopped(deps, state);
}
