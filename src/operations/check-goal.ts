import { activeScopes } from "../approvals/active-scopes.js";
import { budgetOf } from "../authorizer/budget.js";
import type { Divergence, Mismatch } from "../divergence/divergence.js";
import type { Stop } from "../executor/end-run.js";
import { Session } from "../executor/session.js";
import type { RunReport } from "../planner/run-report.js";
import { ToolMask } from "../policy/tool-mask.js";
import { resultsOf } from "../review/provenance.js";
import { skippedCalls } from "../review/unmade.js";
import { ACCOUNT_WORDS } from "../state/account.js";
import type { GoalCheck } from "../state/events.js";
import { modelSays, unmetReason } from "../state/goal-check.js";
import { PlanState } from "../state/plan-state.js";
import { InputError, messageOf, type Problem } from "../util/errors.js";
import { own, type JsonObject } from "../util/json.js";
import { toPointer } from "../util/pointer.js";
import { truncate } from "../util/words.js";
import {
  isMidElement,
  resolveAddition,
  whoApproves,
  whyClosed,
  type ResolvedAddition,
} from "./added-steps.js";
import { Consultation, type ConsultOptions } from "./consult.js";
import { actorOf, resolveContext } from "./documents.js";
import { editableDocument } from "./editing.js";
import { MaskedPlan } from "./masked-plan.js";
import { usableTools } from "./resolve-plan.js";
import { askOrCover } from "./submit.js";

// After the run of a model's plan: the model sees the results, and answers, gives up or adds steps.

const POLL_MS = 500;
const LONGEST_CAUSE = 1000;

/** Whether the plan is at fault, and there is no call that a person might want to admit. */
function isForModel({ kind, args, call, step = "", mismatches }: Divergence, { plan }: PlanState): boolean {
  const wasNotFound = ({ path, proposed }: Mismatch): boolean =>
    proposed === undefined &&
    plan.steps
      .get(step)!
      .envelope.leaves.some((leaf) => leaf.constraint.foundIn && toPointer(leaf.path) === path);
  if (call !== undefined || (kind !== "arguments" && kind !== "expectation")) return false;
  return !args || (mismatches?.every(wasNotFound) ?? false);
}

/** Why a run that the model may take up has stopped: "" if it finished. Undefined if it is for a person, or for a later run. */
function causeOf(
  { state, deps }: Session,
  { divergences = [], failure, isRefusal, exhausted = [] }: Stop,
): string | undefined {
  const { calls, progress, ending, request } = state;
  const unsettled = [...calls.unsettled.values()];
  if (ending || request || exhausted.length > 0 || state.isExpired(deps.clock())) return undefined;
  if (unsettled.some(({ status }) => status !== "unexpected") || (failure !== undefined && !isRefusal))
    return undefined;
  if (!divergences.every((each) => isForModel(each, state)) || isMidElement(state)) return undefined;
  const causes = [
    ...unsettled.map(({ step, problem }) => `step ${step}: ${problem}`),
    ...divergences.map((each) => `step ${each.step}: ${deps.maskOf(each.tool).divergence(each).message}`),
    ...(failure === undefined ? [] : [failure]),
  ];
  if (causes.length > 0) return truncate(causes.join("; "), LONGEST_CAUSE).toWellFormed();
  return progress.frontier?.phase === "steps" ? undefined : "";
}

async function reportOf({ state, deps }: Session, cause: string): Promise<RunReport> {
  const { origin, resolved } = state;
  const maskOf = (tool: string): ToolMask => deps.maskOf(tool, resolved.tools);
  const { log } = await import("../audit/log.js");
  const logged = (await log(deps, state.id)).entries.filter((entry) => entry.type === "call");
  return {
    document: new MaskedPlan(editableDocument(state), maskOf).shown,
    isEdited: origin.drafted !== undefined,
    reads: origin.findings ?? [],
    calls: logged.map(({ step, tool, args, account, result, problem }) => ({
      step,
      why: state.plan.steps.get(step ?? "")?.source.why,
      tool,
      args,
      outcome: ACCOUNT_WORDS[account],
      result,
      problem,
    })),
    leftOut: skippedCalls(state).map(
      ({ step, element, reason }) =>
        `${step}${element === undefined ? "" : `, row ${element + 1}`}: ${reason}`,
    ),
    cause: cause || undefined,
    whyClosed: whyClosed(state),
  };
}

/** The check, and the rules that ask for a person if it adds steps. */
type Verdict = { check: GoalCheck; asks?: string[] };

async function askModel(
  session: Session,
  consultation: Consultation,
  cause: string,
  options: ConsultOptions,
): Promise<Verdict> {
  const { state, deps } = session;
  const context = await resolveContext(deps, actorOf(state.resolved));
  const run = await reportOf(session, cause);
  let addition: ResolvedAddition | undefined;
  const validate = (document: unknown): Problem[] => {
    const resolved = run.whyClosed ? [] : resolveAddition(deps, state, document as JsonObject, context);
    if (Array.isArray(resolved)) return resolved;
    addition = resolved;
    return [];
  };
  const mayRead = (name: string): boolean => own(state.resolved.reads, name) !== undefined;
  const tools = usableTools(context).filter(
    ({ name, reversibility }) => reversibility !== "reversible" || mayRead(name),
  );
  const drafted = await consultation.draft(
    { goal: consultation.request, tools, run, validate, mayRead },
    options,
  );
  if (drafted.kind === "answer") return { check: { kind: "met", answer: drafted.text } };
  if (drafted.kind !== "plan") return { check: { kind: "unmet", reason: modelSays(drafted.text) } };
  if (!addition)
    return { check: { kind: "unmet", reason: `the model wants more steps, but ${run.whyClosed}` } };
  return { check: { kind: "continued", added: addition.added, cause: run.cause }, asks: addition.asks };
}

async function record(
  session: Session,
  consultation: Consultation,
  { check, asks = [] }: Partial<Verdict>,
): Promise<void> {
  const { deps } = session;
  const approver =
    check?.kind === "continued" ? whoApproves(session.state, { added: check.added, asks }) : "policy";
  const scopes = approver === "scope" ? await activeScopes(deps, session.state) : [];
  const { request } = consultation;
  const events = consultation.takeEvents();
  await session.commit((transaction) => {
    const { state } = session;
    for (const event of events) transaction.append(state, event);
    // It may have been cancelled, or taken over, while the model thought.
    if (!check || state.ending || state.runner !== session.holder) return;
    transaction.append(state, {
      type: "checked",
      check,
      findings: [],
      ...(request !== state.origin.request && { request }),
    });
    if (approver !== "policy") askOrCover(transaction, deps, state, asks, scopes);
    // The clean-up does not wait for a model that may never answer.
    const stop = check.kind === "unchecked" && state.plan.hasCleanUp && state.unansweredStop;
    const reason = check.kind === "unmet" ? unmetReason(check.reason) : stop;
    // A result can sway a verdict, so a verdict alone sets off no rollback.
    if (reason) transaction.append(state, { type: "stopping", status: "failed", reason, isContained: true });
  });
  if (approver === "scope") await session.reloadScopes();
}

/** Gives `work` a signal that a cancel aborts too, from whichever process, so that the clean-up need not wait. */
async function untilStopped<T>(
  session: Session,
  given: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const stopped = new AbortController();
  const look = (): void => {
    if (session.state.ending) stopped.abort();
  };
  // A store that cannot be reached shows when the verdict is stored.
  const timer = setInterval(() => void session.commit(look, false).catch(() => {}), POLL_MS);
  return work(AbortSignal.any([stopped.signal, given ?? []].flat())).finally(() => clearInterval(timer));
}

/** Shows a run that has stopped to the model, if it is the model's to take up, and stores what that makes of it. */
export async function checkGoal(
  session: Session,
  stop: Stop,
  options: ConsultOptions,
): Promise<Stop | undefined> {
  const { deps, state } = session;
  const cause = options.signal?.aborted ? undefined : causeOf(session, stop);
  if (cause === undefined) return { ...stop, isUnchecked: !state.isExpired(deps.clock()) };

  const { origin, resolved, spend: spent } = state;
  const account = { actor: actorOf(resolved), spent, budget: budgetOf(session.facts(deps.clock())) };
  const consultation = new Consultation(deps, account, origin.request!, [
    ...(origin.findings ?? []),
    ...resultsOf(state),
  ]);
  consultation.onRead = () => record(session, consultation, {});
  const verdict = await untilStopped(session, options.signal, (signal) =>
    askModel(session, consultation, cause, { ...options, signal }).catch(
      (error: unknown): Partial<Verdict> => {
        if (signal.aborted) return {};
        const reason = deps.secrets.hideIn(messageOf(error)).toWellFormed();
        // A model that keeps proposing steps that are not valid does not think that the goal is reached.
        const hasProposed = error instanceof InputError && error.problems.length > 0;
        return { check: { kind: hasProposed ? "unmet" : "unchecked", reason } };
      },
    ),
  );
  await record(session, consultation, verdict);
  if (!verdict.check) return session.state.stopping ? undefined : { ...stop, isUnchecked: true };
  const isOwn = session.state.runner === session.holder;
  if (!isOwn) return stop;
  if (verdict.check.kind !== "unchecked" || session.state.ending) return undefined;
  if (cause !== "") return stop;
  const failure = session.state.unansweredStop;
  return failure === undefined ? undefined : { failure, isUnchecked: true };
}
