import type { Divergence } from "../divergence/divergence.js";
import { secretOf } from "../plan/secret-reference.js";
import type { BudgetKey } from "../policy/budget.js";
import type { PlanState } from "../state/plan-state.js";
import { isDenied } from "../state/request.js";
import type { Transaction } from "../store/journal.js";
import { RefusedError } from "../util/errors.js";
import { ArgumentGenerator } from "./argument-generator.js";
import { Foresight } from "./foresight.js";
import { buryTheDead, isBusyElsewhere, mayNeedRecovery, reconcile } from "./recover.js";
import type { Session } from "./session.js";
import { PlanOrder } from "./sources/scheduler.js";
import { Walker, type WalkEnd } from "./walker.js";

export interface ExecuteOptions {
  /** Lets calls in flight finish, starts no more, and leaves the run resumable. */
  signal?: AbortSignal | undefined;
  /** Carries on past a failed `forEach` element, and reports it at the end. */
  continueOnError?: boolean | undefined;
}

export function busyError({ id }: PlanState): RefusedError {
  return new RefusedError("busy", `Plan ${id} is being run by another process.`);
}

/** Takes stock after any dead process. False while a living one has the run. */
export async function recover(session: Session, withTools: boolean): Promise<boolean> {
  const takeStock = (transaction: Transaction): boolean => {
    if (isBusyElsewhere(transaction, session)) return false;
    if (buryTheDead(transaction, session) && !withTools) session.halt(transaction, []);
    return true;
  };
  if (mayNeedRecovery(session.state) && !(await session.commit(takeStock))) return false;
  if (withTools) await reconcile(session);
  return true;
}

/** Fails now what would otherwise fail halfway: a secret that is not set, or a vault that cannot be written. */
export function checkSupplies({ state, deps }: Session): void {
  const policy = deps.policyOf(state.resolved.agent.name);
  for (const [name, steps] of state.plan.byTool) {
    const tool = deps.tools().get(name);
    if (!tool) continue;
    if (tool.pin.undo && (deps.secrets.areKnown || policy.maskedFields(tool).size > 0)) deps.vault.prepare();
    for (const { source, block } of tool.sensitive ? steps : []) {
      if (state.progress.statusOf(block) === "finished") continue;
      for (const secret of Object.values(source.envelope ?? {}).flatMap(
        (constraint) => secretOf(constraint) ?? [],
      ))
        deps.secrets.get(secret);
    }
  }
}

/** Whether a halted run can go on without an answer, because what stopped it has changed or can be read again. */
function hasCleared(transaction: Transaction, session: Session): boolean {
  const { state, judge } = session;
  const { divergences, type } = state.request!;
  const statusOf = ({ call }: Divergence): string | undefined => state.calls.unsettled.get(call ?? 0)?.status;
  if (type === "outcome") return divergences.every((divergence) => statusOf(divergence) === "due");
  if (type !== "amendment") return false;
  if (divergences.some(({ call, reversibility }) => call !== undefined && reversibility !== "reversible"))
    return false;
  if (divergences.some(({ call }) => call !== undefined)) return true;

  const isOutside = ({ kind, path, proposed }: Divergence): boolean =>
    kind === "budget"
      ? (judge.budget[path!.slice(1) as BudgetKey] ?? Infinity) >= (proposed as number)
      : ["definition", "scope", "policy"].includes(kind);
  if (!divergences.every(isOutside)) return false;
  let current = session.definitionChanges();
  if (current.length === 0)
    current = [...new Foresight(state.progress, judge).look(transaction.now).divergences.values()].flat();
  if (
    current.length > 0 &&
    (isDenied(state.request!) || divergences.some(({ kind }) => kind === "definition"))
  )
    session.halt(transaction, current);
  return current.length === 0;
}

/** Takes the run. False if it may not run now. */
function claim(transaction: Transaction, session: Session): boolean {
  const { state, holder, lease } = session;
  if (isBusyElsewhere(transaction, session)) throw busyError(state);
  buryTheDead(transaction, session);
  if (state.calls.inDoubt(state.ending).length > 0) return !session.halt(transaction, []);
  if (state.ended) return false;
  if (state.isExpired(transaction.now)) {
    end(transaction, session);
    return false;
  }
  if (state.request ? !hasCleared(transaction, session) : !state.approval) return false;
  transaction.also(lease.take());
  transaction.append(state, { type: "started", holder, mode: "executor" });
  return true;
}

function end(transaction: Transaction, { state }: Session): void {
  const { stopping, calls, progress } = state;
  const failed = calls.givenUp.filter(({ status }) => status === "failedFinal");
  const reasons = failed.slice(0, 3).map(({ step, problem }) => `step ${step} failed: ${problem}`);
  if (stopping && !reasons.includes(stopping.reason)) reasons.unshift(stopping.reason);
  if (failed.length > 3) reasons.push(`and ${failed.length - 3} more`);
  const isUnfinished = !state.hasStarted || progress.frontier !== undefined;
  const status = stopping?.status ?? (isUnfinished ? "expired" : failed.length > 0 ? "failed" : "completed");
  transaction.append(state, { type: "ended", status, reason: reasons.join("; ") || undefined });
}

/** Stores how a walk ended: a request, a pause or the end of the run. */
function conclude(
  transaction: Transaction,
  session: Session,
  { divergences, failure, exhausted }: WalkEnd,
): void {
  const { state, holder } = session;
  if (state.ended) return void session.halt(transaction, []);
  if (state.runner !== holder) return;
  const isInDoubt = state.calls.inDoubt(state.ending).length > 0;
  if ((state.progress.frontier === undefined && !isInDoubt) || state.isExpired(transaction.now)) {
    end(transaction, session);
    return void session.halt(transaction, []);
  }
  for (const { denied, tool, args, step, rule, message } of divergences.slice(0, 100)) {
    if (denied) transaction.append(state, { type: "denied", tool, args, step, rule: rule!, reason: message });
  }
  const isAsking = session.halt(transaction, divergences, exhausted);
  transaction.append(state, {
    type: "paused",
    reason: failure ?? (isAsking ? undefined : "it was interrupted"),
    ...(failure !== undefined && { failed: true }),
  });
}

/** Runs a plan until it ends, halts, fails or is interrupted. */
export async function execute(
  session: Session,
  { signal, continueOnError }: ExecuteOptions = {},
): Promise<void> {
  if (!(await recover(session, true))) throw busyError(session.state);
  const { state } = session;
  const filler = new ArgumentGenerator(session);
  if (state.approval && !state.ended && !state.isExpired(session.deps.clock())) {
    checkSupplies(session);
    if (!state.stopping && !state.request) await filler.prepare();
  }
  try {
    if (!(await session.commit((transaction) => claim(transaction, session)))) return;
    session.hasRun = true;
    const walked = await new Walker(session, new PlanOrder(), filler, {
      isExecutor: true,
      carriesOn: continueOnError,
      signal,
    }).walk();
    // A commit that seemed to fail may have let go of the run already.
    let wasOwn = false;
    await session.commitWithRetry((transaction) => {
      wasOwn ||= session.state.runner === session.holder || session.state.ended?.by !== undefined;
      conclude(transaction, session, walked);
      transaction.also(session.lease.give());
    });
    if (!wasOwn)
      throw new RefusedError(
        "busy",
        `Another process took plan ${state.id} over, because this one's lease ran out.`,
      );
  } finally {
    await session.release();
  }
}
