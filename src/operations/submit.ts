import { activeScopes } from "../approvals/active-scopes.js";
import { checkDigest } from "../approvals/reviewed-digest.js";
import type { Deps } from "../deps.js";
import type { Investigation } from "../executor/investigation.js";
import { sameContent, type ResolvedPlan } from "../plan/resolved-plan.js";
import { linesOfParams } from "../plan/row-lines.js";
import type { Spend } from "../policy/budget.js";
import type { GoalCheck, Origin } from "../state/events.js";
import type { Finding } from "../state/finding.js";
import { unmetReason } from "../state/goal-check.js";
import { loadPlan } from "../state/load.js";
import { PlanState } from "../state/plan-state.js";
import { wholeRequest } from "../state/request.js";
import type { ScopeState } from "../state/scope-state.js";
import { showKey } from "../store/details.js";
import type { Transaction } from "../store/journal.js";
import { describeProblem, InputError, RefusedError } from "../util/errors.js";
import { jsonEqual } from "../util/json.js";
import {
  invalid,
  documentContext,
  resolveInput,
  resolveSource,
  sourceOf,
  type DocumentInput,
  type ValidResolution,
} from "./documents.js";
import { carryOver } from "./editing.js";
import { coverPlan } from "./scope-cover.js";

export interface TaskOptions {
  agent?: string;
  /** Makes a second submission pick up the plan that the first one stored. */
  key?: string;
  /** An earlier plan for the same task. What it spent counts against this one's budget. */
  follows?: string;
}

export interface SubmitOptions extends TaskOptions {
  params?: Record<string, unknown>;
  /** `model` refuses an unbounded argument on an irreversible step. Default `person`. */
  author?: Origin["author"];
  /** The person's own words, for the review to trace values to. */
  request?: string;
  /** The reads that led to the plan. */
  investigation?: Pick<Investigation, "findings" | "denials" | "spend">;
}

export interface Revision {
  resolution: ValidResolution;
  origin: Origin;
  spend: Partial<Spend>;
  denials?: Investigation["denials"] | undefined;
  feedback?: string;
  /** An edit is always signed by somebody. */
  needsPerson?: boolean;
  /** The model's verdict, where it needed no step. */
  check?: GoalCheck;
}

const NOTHING_SPENT: Spend = { calls: 0, tokens: 0, costUsd: 0 };

export async function spentBefore(deps: Deps, follows: string | undefined): Promise<Spend> {
  return follows === undefined ? NOTHING_SPENT : (await loadPlan(deps, follows)).spend;
}

export function needsApproval({
  resolved,
  asks,
}: {
  resolved: Pick<ResolvedPlan, "classes">;
  asks: string[];
}): boolean {
  return asks.length > 0 || Object.values(resolved.classes).includes("irreversible");
}

/** Appends an approval by the scopes if they cover what is new in the plan, and otherwise a request. */
export function askOrCover(
  transaction: Transaction,
  deps: Deps,
  state: PlanState,
  asks: string[],
  scopes: ScopeState[],
): void {
  const cover = coverPlan(state, scopes, deps.tools(), transaction.now);
  if (cover.kind === "covered")
    return transaction.append(state, { type: "approved", by: "scope", scopes: cover.scopes });
  const reasons = [...asks, ...cover.misfits.slice(0, 50)];
  const request = { ...wholeRequest(state), reasons, expiresAt: transaction.now + deps.requestMs };
  transaction.append(state, { type: "requested", request });
}

async function scopesFor(deps: Deps, { resolution, needsPerson }: Revision): Promise<ScopeState[]> {
  return needsPerson || !needsApproval(resolution) ? [] : activeScopes(deps);
}

/** Appends a revision and what follows from it: a denial, an approval that needs nobody, or a request. */
function appendRevision(
  transaction: Transaction,
  deps: Deps,
  state: PlanState,
  revision: Revision,
  scopes: ScopeState[],
): void {
  const { resolution, origin, spend, feedback, needsPerson, check } = revision;
  const { resolved, denials, asks } = resolution;
  const requester = deps.trust.localRequester();

  transaction.append(state, { type: "submitted", sealed: resolved, requester, origin, feedback });
  if (Object.values(spend).some(Boolean)) transaction.append(state, { type: "spent", ...spend });
  for (const denial of revision.denials ?? []) transaction.append(state, { ...denial });
  for (const { tool, step, rule, message } of denials)
    transaction.append(state, { type: "denied", tool, step, rule, reason: message });
  if (denials.length > 0) {
    const reason = denials.slice(0, 20).map(describeProblem).join("; ");
    return transaction.append(state, { type: "ended", status: "denied", reason });
  }
  if (needsPerson || needsApproval(resolution)) return askOrCover(transaction, deps, state, asks, scopes);
  transaction.append(state, { type: "approved", by: "policy" });
  if (!check) return;
  transaction.append(state, { type: "checked", check, findings: [] });
  const reason = check.kind === "unmet" ? unmetReason(check.reason) : undefined;
  transaction.append(state, { type: "ended", status: reason ? "failed" : "completed", reason });
}

export async function findByKey(deps: Deps, key: string | undefined): Promise<PlanState | undefined> {
  const head = key === undefined ? undefined : await deps.journal.head({ key });
  return head && loadPlan(deps, head.id);
}

/** Stores a new plan, or finds the one that has its key. */
export async function storePlan(deps: Deps, revision: Revision, key: string | undefined): Promise<PlanState> {
  const state = PlanState.empty(deps.journal.id, deps.newId());
  const scopes = await scopesFor(deps, revision);
  const isNew = await deps.journal.create(state, key, (transaction) => {
    appendRevision(transaction, deps, state, revision, scopes);
    if (key !== undefined) transaction.also(showKey(state.id, deps.secrets.hideIn(key)));
  });
  return isNew ? state : (await findByKey(deps, key))!;
}

/** Replaces the plan that `state` was loaded with, unless somebody has moved it on since. */
export async function storeRevision(deps: Deps, state: PlanState, revision: Revision): Promise<void> {
  // Looking at a plan does not change it.
  const changes = (): number => state.seq - state.previewsStored;
  const before = changes();
  const scopes = await scopesFor(deps, revision);
  await deps.journal.commit([state], (transaction) => {
    if (changes() !== before)
      throw new RefusedError("digest", `Plan ${state.id} has changed in the meantime. Look at it again.`);
    appendRevision(transaction, deps, state, revision, scopes);
  });
}

export function keyInUse(key: string | undefined, { id }: PlanState, difference: string): InputError {
  return new InputError(
    `The key ${JSON.stringify(key)} belongs to plan ${id}, which has ${difference}. Use another key for other work.`,
  );
}

export async function submit(deps: Deps, input: DocumentInput, options: SubmitOptions): Promise<PlanState> {
  const { author = "person", request, investigation, follows, key } = options;
  const resolution = await resolveInput(deps, input, options, author === "model");
  const isRead = ({ tool }: Finding): boolean => {
    const contract = deps.tools().get(tool);
    return !contract || contract.reversibility === "reversible" || contract.fetches !== undefined;
  };
  const origin = {
    author,
    request: request && deps.secrets.hideIn(request),
    findings: investigation?.findings.map((each) =>
      isRead(each) ? each : { ...each, isLogged: true as const },
    ),
    follows,
    lines: linesOfParams(options.params),
  };
  const spend = investigation?.spend ?? (await spentBefore(deps, follows));
  const state =
    (await findByKey(deps, key)) ??
    (await storePlan(deps, { resolution, origin, spend, denials: investigation?.denials }, key));

  const { original } = state;
  const { resolved } = resolution;
  if (original === resolved) return state;
  const isSame =
    original.agent.name === resolved.agent.name &&
    sameContent(original.document, resolved.document) &&
    jsonEqual(original.params, resolved.params);
  if (!isSame) throw keyInUse(key, state, "other steps, parameters or another agent");
  return state;
}

/** Replaces a plan that waits for a person with their edit of it, which then needs its own signature. */
export async function edit(deps: Deps, id: string, input: DocumentInput, digest: string): Promise<PlanState> {
  const state = await loadPlan(deps, id);
  const { request, resolved, origin } = state;
  deps.trust.verify(state);
  const isWaiting = request?.type === "plan" || request?.type === "amendment";
  if (!isWaiting || state.ending || state.isExpired(deps.clock()) || state.runner !== undefined) {
    throw new RefusedError(
      "state",
      `Plan ${id} is ${state.statusAt(deps.clock())}. Only a plan that waits for approval can be edited.`,
    );
  }
  checkDigest(state, digest);

  const source = await sourceOf(input);
  const context = await documentContext(deps, resolved.agent.name, source);
  const { params, document } = resolved;
  const resolution = resolveSource(deps, source, { ...context, params, earlierReads: document.reads });
  const problems = carryOver(state, resolution.resolved, context);
  if (problems.length > 0) throw invalid(deps, "edit", source, problems);
  if (resolution.denials.length > 0)
    throw new RefusedError(
      "denied",
      `The edit is denied: ${resolution.denials.map(describeProblem).join("; ")}.`,
    );
  await storeRevision(deps, state, {
    resolution,
    origin: origin.author === "model" ? { ...origin, drafted: origin.drafted ?? resolved.document } : origin,
    spend: {},
    needsPerson: true,
  });
  return state;
}
