import { activeScopes, loadPlan } from "../state/load.js";
import { carryOver } from "./editing.js";
import { coverPlan, sameContent } from "../authorizer/scope-fit.js";
import type { Origin } from "../state/events.js";
import { PlanState } from "../state/plan-state.js";
import type { ScopeState } from "../state/scope-state.js";
import type { Investigation } from "../executor/investigation.js";
import { describeProblem, InputError, messageOf, RefusedError } from "../util/errors.js";
import { jsonEqual } from "../util/json.js";
import type { Spend } from "../policy/budget.js";
import type { Transaction } from "../store/journal.js";
import {
  invalid,
  seal,
  sealContext,
  sealInput,
  sourceOf,
  type DocumentInput,
  type Sealed,
} from "./documents.js";
import type { Services } from "../deps.js";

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
  sealing: Sealed;
  origin: Origin;
  spend: Partial<Spend>;
  denials?: Investigation["denials"] | undefined;
  feedback?: string;
  /** An edit is always signed by somebody. */
  needsPerson?: boolean;
}

const NOTHING_SPENT: Spend = { calls: 0, tokens: 0, costUsd: 0 };

export async function spentBefore(services: Services, follows: string | undefined): Promise<Spend> {
  return follows === undefined ? NOTHING_SPENT : (await loadPlan(services, follows)).spend;
}

function needsApproval({ sealed, asks }: Sealed): boolean {
  return asks.length > 0 || Object.values(sealed.classes).includes("irreversible");
}

async function scopesFor(services: Services, { sealing, needsPerson }: Revision): Promise<ScopeState[]> {
  if (needsPerson || !needsApproval(sealing)) return [];
  return activeScopes(services, (error) =>
    services.logger.warn({}, `A scope is passed over: ${messageOf(error)}`),
  );
}

/** Appends a revision and what follows from it: a denial, an approval that needs nobody, or a request. */
function appendRevision(
  transaction: Transaction,
  services: Services,
  state: PlanState,
  revision: Revision,
  scopes: ScopeState[],
): void {
  const { sealing, origin, spend, feedback, needsPerson } = revision;
  const { sealed, denials, asks } = sealing;
  transaction.append(state, {
    type: "submitted",
    sealed,
    requester: services.trust.localRequester(),
    origin,
    feedback,
  });
  if (Object.values(spend).some(Boolean)) transaction.append(state, { type: "spent", ...spend });
  for (const denial of revision.denials ?? []) transaction.append(state, { ...denial });
  for (const { tool, step, rule, message } of denials)
    transaction.append(state, { type: "denied", tool, step, rule, reason: message });
  if (denials.length > 0) {
    return transaction.append(state, {
      type: "ended",
      status: "denied",
      reason: denials.slice(0, 20).map(describeProblem).join("; "),
    });
  }
  if (!needsPerson && !needsApproval(sealing))
    return transaction.append(state, { type: "approved", by: "policy" });
  const cover = scopes.length > 0 ? coverPlan(state, scopes, services.tools(), transaction.now) : undefined;
  if (cover?.scopes && Object.keys(cover.scopes).length > 0)
    return transaction.append(state, { type: "approved", by: "scope", scopes: cover.scopes });
  const misfits = cover?.misfits.every((misfit) => misfit.includes("no scope allows"))
    ? []
    : (cover?.misfits ?? []);
  const reasons = [...asks, ...misfits.slice(0, 50)];
  const request = {
    type: "plan" as const,
    digest: state.digest,
    divergences: [],
    patch: [],
    reasons,
    expiresAt: transaction.now + services.requestMs,
  };
  transaction.append(state, { type: "requested", request });
}

export async function findByKey(services: Services, key: string | undefined): Promise<PlanState | undefined> {
  const head = key === undefined ? undefined : await services.journal.head({ key });
  return head && loadPlan(services, head.id);
}

/** Stores a new plan, or finds the one that has its key. */
export async function storePlan(
  services: Services,
  revision: Revision,
  key: string | undefined,
): Promise<PlanState> {
  const state = new PlanState(services.journal.id, services.newId());
  const scopes = await scopesFor(services, revision);
  const isNew = await services.journal.create(state, key, (transaction) =>
    appendRevision(transaction, services, state, revision, scopes),
  );
  return isNew ? state : (await findByKey(services, key))!;
}

/** Replaces the plan that `state` was loaded with, unless somebody has moved it on since. */
export async function storeRevision(services: Services, state: PlanState, revision: Revision): Promise<void> {
  const { seq } = state;
  const scopes = await scopesFor(services, revision);
  await services.journal.commit([state], (transaction) => {
    if (state.seq !== seq)
      throw new RefusedError("digest", `Plan ${state.id} has changed in the meantime. Look at it again.`);
    appendRevision(transaction, services, state, revision, scopes);
  });
}

export async function submit(
  services: Services,
  input: DocumentInput,
  options: SubmitOptions,
): Promise<PlanState> {
  const { author = "person", request, investigation, follows, key } = options;
  const sealing = await sealInput(services, input, options, author === "model");
  const origin = {
    author,
    request: request && services.secrets.hideIn(request),
    findings: investigation?.findings,
    follows,
  };
  const spend = investigation?.spend ?? (await spentBefore(services, follows));
  const state =
    (await findByKey(services, key)) ??
    (await storePlan(services, { sealing, origin, spend, denials: investigation?.denials }, key));

  const { original } = state;
  const { sealed } = sealing;
  if (
    original !== sealed &&
    !(
      original.agent.name === sealed.agent.name &&
      sameContent(original.document, sealed.document) &&
      jsonEqual(original.params, sealed.params)
    )
  ) {
    throw new InputError(
      `The key ${JSON.stringify(key)} belongs to plan ${state.id}, which has other steps, parameters or another agent. Use another key for other work.`,
    );
  }
  return state;
}

/** Replaces a plan that waits for a person with their edit of it, which then needs its own signature. */
export async function edit(
  services: Services,
  id: string,
  input: DocumentInput,
  digest: string,
): Promise<PlanState> {
  const state = await loadPlan(services, id);
  const { request, sealed, origin } = state;
  services.trust.verify(state);
  const isWaiting = request?.type === "plan" || request?.type === "amendment";
  if (!isWaiting || state.ending || state.isExpired(services.clock()) || state.runner !== undefined) {
    throw new RefusedError(
      "state",
      `Plan ${id} is ${state.statusAt(services.clock())}. Only a plan that waits for approval can be edited.`,
    );
  }
  if (request.digest !== digest)
    throw new RefusedError("digest", `That digest is not the one that plan ${id} waits on. Review it again.`);

  const source = await sourceOf(input);
  const sealing = seal(services, source, {
    ...(await sealContext(services, sealed.agent.name)),
    params: sealed.params,
  });
  const problems = carryOver(state, sealing.sealed.document);
  if (problems.length > 0) throw invalid(services, "edit", source, problems);
  if (sealing.denials.length > 0)
    throw new RefusedError(
      "denied",
      `The edit is denied: ${sealing.denials.map(describeProblem).join("; ")}.`,
    );
  await storeRevision(services, state, {
    sealing,
    origin: origin.author === "model" ? { drafted: sealed.document, ...origin } : origin,
    spend: {},
    needsPerson: true,
  });
  return state;
}
