import { setTimeout as sleep } from "node:timers/promises";
import { BEHIND } from "../store/witness.js";
import { RefusedError } from "../util/errors.js";
import { ArgumentGenerator } from "./argument-generator.js";
import { endRun, type Stop } from "./end-run.js";
import { applyForeseen } from "./foreseen.js";
import { preflight } from "./preflight.js";
import { busyError, reconcile, recover } from "./recovery.js";
import { RunLoop, type LoopOptions } from "./run-loop.js";
import type { Session } from "./session.js";
import { PlannedCalls } from "./sources/planned-calls.js";
import { Scheduler } from "./sources/scheduler.js";
import { lockedMessage, takeRun } from "./take-run.js";

const LOCK_POLL_MS = 50;

/** Takes the run for this process alone, has `makeCalls` make its calls, and ends it. False if it could not start. */
export async function runAlone(
  session: Session,
  mode: "executor" | "undo",
  makeCalls: () => Promise<Stop>,
  { signal, continueOnError }: LoopOptions = {},
): Promise<boolean> {
  try {
    const take = (): Promise<ReturnType<typeof takeRun>> =>
      session.commit((transaction) => takeRun(transaction, session, mode, continueOnError));
    let taken = await take();
    while (taken === "locked" && session.lockHolder?.isActive && !signal?.aborted)
      taken = await sleep(LOCK_POLL_MS).then(take);
    if (taken === "locked") throw new RefusedError("busy", lockedMessage(session));
    if (taken === "behind") throw new RefusedError("restored", BEHIND);
    if (taken === "busy") throw busyError(session.state);
    if (taken === "closed") return false;
    const stop = await makeCalls();
    // A commit that seemed to fail may have let go of the run already.
    let wasOwn = false;
    await session.commitWithRetry((transaction) => {
      const { runner, ended } = session.state;
      wasOwn ||= runner === session.holder || ended?.by !== undefined;
      endRun(transaction, session, stop);
      transaction.also(session.lease.give());
    });
    if (wasOwn) return true;
    throw new RefusedError(
      "busy",
      `Another process took plan ${session.state.id} over, because this one's lease ran out.`,
    );
  } finally {
    await session.release();
  }
}

/** Runs what a stopped plan owes, and ends it. If a living process has the run, that one does. */
export async function executeUnlessBusy(session: Session): Promise<void> {
  await execute(session).catch((error: unknown) => {
    if (!(error instanceof RefusedError && ["busy", "restored"].includes(error.reason))) throw error;
  });
}

/** Has a model look at a run that has stopped. Gives how the run is to stop, or nothing if it is to go on. */
export type CheckGoal = (stop: Stop) => Promise<Stop | undefined>;

async function runSlots(session: Session, options: LoopOptions): Promise<PlannedCalls> {
  const source = new PlannedCalls(session, new Scheduler(), options);
  await new RunLoop(session, source, options).run();
  return source;
}

/** The stop without what the plan's approval had answered. Nothing, if the run can go on. */
async function answerForeseen(session: Session, stop: Stop): Promise<Stop | undefined> {
  const { divergences = [], failure, exhausted = [] } = stop;
  if (divergences.length === 0 || !session.state.signedPreview?.foreseen.size) return stop;
  const answered = await session.commit((transaction) =>
    applyForeseen(transaction, session.state, divergences),
  );
  if (answered.size > 0 && failure === undefined && exhausted.length === 0) return undefined;
  return { ...stop, divergences: divergences.filter((each) => !answered.has(each)) };
}

/** Makes the plan's calls. With `checkGoal`, the clean-up waits until no more steps will be added. */
async function makePlannedCalls(
  session: Session,
  options: LoopOptions,
  checkGoal?: CheckGoal,
): Promise<Stop> {
  for (let hasChecked = false; ; hasChecked = true) {
    const { origin, goalCheck } = session.state;
    const isOpen =
      !goalCheck || goalCheck.kind === "continued" || (goalCheck.kind === "unchecked" && !hasChecked);
    const holdsCleanUp =
      checkGoal !== undefined && origin.checksGoal && isOpen && !session.state.hasBegunCleanUp;
    let source = await runSlots(session, { ...options, holdsCleanUp });
    // A batch that has gone past a lost reply asks the tool about it now, to spare a person and a second run.
    if (source.hasPassedDoubt && (await reconcile(session, { isRecent: true })))
      source = await runSlots(session, { ...options, holdsCleanUp });
    const unanswered = await answerForeseen(session, source.stop);
    const stop = unanswered && holdsCleanUp ? await checkGoal(unanswered) : unanswered;
    if (stop) return stop;
  }
}

/** Runs a plan until it ends, halts, fails or is interrupted. False if it could not start. */
export async function execute(
  session: Session,
  options: LoopOptions = {},
  checkGoal?: CheckGoal,
): Promise<boolean> {
  if (!(await recover(session, true))) throw busyError(session.state);
  const { state } = session;
  if (state.approval && !state.ended && !state.isExpired(session.deps.clock())) {
    preflight(session);
    if (!state.stopping && !state.request) await new ArgumentGenerator(session).prepare();
  }
  const makeCalls = (): Promise<Stop> => makePlannedCalls(session, options, checkGoal);
  return runAlone(session, "executor", makeCalls, options);
}
