import { activeScopes } from "../approvals/active-scopes.js";
import { checkDigest } from "../approvals/reviewed-digest.js";
import type { Deps } from "../deps.js";
import type { Investigation } from "../executor/investigation.js";
import type { Owner } from "../plan/owner.js";
import { sameContent, type ResolvedPlan } from "../plan/resolved-plan.js";
import { linesOfParams } from "../plan/row-lines.js";
import type { Spend } from "../policy/budget.js";
import type { GoalCheck, Origin } from "../state/events.js";
import type { Finding } from "../state/finding.js";
import { draftOf, unmetReason } from "../state/goal-check.js";
import { loadPlan, notFound } from "../state/load.js";
import { PlanState } from "../state/plan-state.js";
import { wholeRequest } from "../state/request.js";
import type { ScopeState } from "../state/scope-state.js";
import type { Requester } from "../state/statement.js";
import { showKey } from "../store/details.js";
import type { Transaction } from "../store/commit.js";
import { describeProblem, InputError, RefusedError } from "../util/errors.js";
import { jsonEqual } from "../util/json.js";
import { optionalName } from "../util/names.js";
import {
  actorOf,
  invalid,
  documentContext,
  resolveInput,
  resolveSource,
  sourceOf,
  type DocumentInput,
  type ValidResolution,
} from "./documents.js";
import { carryOver } from "./editing.js";
import { requesterOf, type OwnerOptions, type RequesterOptions } from "./ownership.js";
import { coverPlan } from "./scope-cover.js";

export interface TaskOptions extends OwnerOptions {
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
  /** For a live agent's plan: the name under which `list` finds it again. */
  conversation?: string | undefined;
  /** The reads that led to the plan. */
  investigation?: Pick<Investigation, "findings" | "denials" | "spend">;
}

/** `requester` is who edits, for the log. */
export type EditOptions = RequesterOptions & { digest: string };

export interface Revision {
  resolution: ValidResolution;
  origin: Origin;
  requester: Requester;
  spend: Partial<Spend>;
  denials?: Investigation["denials"] | undefined;
  feedback?: string;
  /** An edit is always signed by somebody. */
  needsPerson?: boolean;
  /** The model's verdict, where it needed no step. */
  check?: GoalCheck;
}

const NOTHING_SPENT: Spend = { calls: 0, tokens: 0, costUsd: 0 };

export async function spentBefore(
  deps: Deps,
  follows: string | undefined,
  { tenant }: Owner,
): Promise<Spend> {
  if (follows === undefined) return NOTHING_SPENT;
  const earlier = await loadPlan(deps, follows);
  if (earlier.tenant !== tenant) throw notFound(follows);
  return earlier.spend;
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
  return needsPerson || !needsApproval(resolution) ? [] : activeScopes(deps, resolution.resolved);
}

/** Appends a revision and what follows from it: a denial, an approval that needs nobody, or a request. */
function appendRevision(
  transaction: Transaction,
  deps: Deps,
  state: PlanState,
  revision: Revision,
  scopes: ScopeState[],
): void {
  const { resolution, origin, requester, spend, feedback, needsPerson, check } = revision;
  const { resolved, denials, asks } = resolution;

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

export async function findByKey(
  deps: Deps,
  key: string | undefined,
  { tenant }: Owner,
): Promise<PlanState | undefined> {
  const head = key === undefined ? undefined : await deps.journal.head({ key, tenant });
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
  return isNew ? state : (await findByKey(deps, key, state))!;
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

/** The stored plan would otherwise run for one user's request with another's context. */
export function checkSameContext(key: string | undefined, state: PlanState, { context = {} }: Owner): void {
  if (!jsonEqual(state.resolved.context ?? {}, context)) throw keyInUse(key, state, "another context");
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
    conversation: optionalName("conversation", options.conversation),
    draft: author === "model" ? draftOf(input) : undefined,
    lines: linesOfParams(options.params),
  };
  const { resolved } = resolution;
  const requester = requesterOf(deps, options);
  const spend = investigation?.spend ?? (await spentBefore(deps, follows, resolved));
  const state =
    (await findByKey(deps, key, resolved)) ??
    (await storePlan(deps, { resolution, origin, requester, spend, denials: investigation?.denials }, key));

  const { original } = state;
  if (original === resolved) return state;
  const isSame =
    original.agent.name === resolved.agent.name &&
    sameContent(original.document, resolved.document) &&
    jsonEqual(original.params, resolved.params);
  if (!isSame) throw keyInUse(key, state, "other steps, parameters or another agent");
  checkSameContext(key, state, resolved);
  return state;
}

/** Replaces a plan that waits for a person with their edit of it, which then needs its own signature. */
export async function edit(
  deps: Deps,
  id: string,
  input: DocumentInput,
  options: EditOptions,
): Promise<PlanState> {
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
  checkDigest(state, options.digest);

  const source = await sourceOf(input);
  const context = await documentContext(deps, actorOf(resolved), source);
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
    requester: requesterOf(deps, options),
    spend: {},
    needsPerson: true,
  });
  return state;
}
