import { secretOf } from "../plan/secret-reference.js";
import { RefusedError } from "../util/errors.js";
import { endRun, type Stop } from "./end-run.js";
import { busyError, recover } from "./recovery.js";
import { RunLoop, type LoopOptions, type Source } from "./run-loop.js";
import type { Session } from "./session.js";
import { PlannedCalls } from "./sources/planned-calls.js";
import { Scheduler } from "./sources/scheduler.js";
import { takeRun } from "./take-run.js";

/** Fails now what would otherwise fail halfway: a secret that is not set, or a vault that cannot be written. */
export function preflight({ state, deps }: Session): void {
  const policy = deps.policyOf(state.resolved.agent.name);
  for (const [name, steps] of state.plan.byTool) {
    const tool = deps.tools().get(name);
    if (!tool) continue;
    if (tool.pin.undo && (deps.secrets.areKnown || policy.maskedFields(tool).size > 0)) deps.vault.prepare();
    for (const { source, block } of tool.sensitive ? steps : []) {
      if (state.progress.statusOf(block) === "finished") continue;
      const names = Object.values(source.envelope ?? {}).flatMap((each) => secretOf(each) ?? []);
      for (const secret of names) deps.secrets.get(secret);
    }
  }
}

/** Takes the run for this process alone, makes the source's calls, and ends it. False if it could not start. */
export async function runAlone(
  session: Session,
  mode: "executor" | "undo",
  source: Source & { stop: Stop },
  options: LoopOptions,
): Promise<boolean> {
  try {
    const taken = await session.commit((transaction) => takeRun(transaction, session, mode));
    if (taken === "busy") throw busyError(session.state);
    if (taken === "closed") return false;
    await new RunLoop(session, source, options).run();
    // A commit that seemed to fail may have let go of the run already.
    let wasOwn = false;
    await session.commitWithRetry((transaction) => {
      const { runner, ended } = session.state;
      wasOwn ||= runner === session.holder || ended?.by !== undefined;
      endRun(transaction, session, source.stop);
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
    if (!(error instanceof RefusedError && error.reason === "busy")) throw error;
  });
}

/** Runs a plan until it ends, halts, fails or is interrupted. False if it could not start. */
export async function execute(session: Session, options: LoopOptions = {}): Promise<boolean> {
  if (!(await recover(session, true))) throw busyError(session.state);
  const { state } = session;
  const source = new PlannedCalls(session, new Scheduler(), options);
  if (state.approval && !state.ended && !state.isExpired(session.deps.clock())) {
    preflight(session);
    if (!state.stopping && !state.request) await source.generator.prepare();
  }
  return runAlone(session, "executor", source, options);
}
