import { requestsInLastHour } from "../approvals/decide.js";
import { loadState, type AnyState } from "../state/load.js";
import type { ReviewContext } from "../review/context.js";
import { reviewOf } from "../review/review-of.js";
import type { Review, ReviewRows } from "../review/review.js";
import { reviewRowsOf, type RowQuery } from "../review/rows.js";
import { PlanState } from "../state/plan-state.js";
import type { Preview } from "../divergence/preview.js";
import { dryRun } from "../executor/dry-run.js";
import { describeProblem, InputError, RefusedError } from "../util/errors.js";
import type { SealedPlan } from "../plan/resolved-plan.js";
import { currentState } from "./answers.js";
import { seal, sealContext, sourceOf, type DocumentInput } from "./documents.js";
import type { Services } from "../deps.js";
import type { SubmitOptions } from "./submit.js";

export interface ReviewOptions {
  /** Makes the plan's reads, and adds the writes that would follow. */
  preview?: boolean;
  /** Reviews what `reject --skip` would sign. */
  skip?: boolean;
  /** Holds every row of each batch, and not only the first. */
  allRows?: boolean;
}

/** A plan as it would wait for approval, stored nowhere. */
class Unstored extends PlanState {
  constructor(sealed: SealedPlan, reasons: string[], at: number) {
    super(sealed.store, "(not stored)");
    this.fold({ type: "submitted", sealed, requester: { name: "" }, origin: { author: "person" }, at });
    this.request = { type: "plan", digest: this.digest, divergences: [], patch: [], reasons };
  }
}

async function contextFor(
  services: Services,
  state: AnyState,
  options: ReviewOptions,
): Promise<ReviewContext> {
  let preview: Preview | undefined;
  if (options.preview) {
    if (state.kind === "scope") throw new InputError(`${state.id} is a scope, which has no run to preview.`);
    await services.toolbox.load();
    preview = await dryRun(services, state);
  }
  return {
    now: services.clock(),
    skip: options.skip,
    allRows: options.allRows,
    preview,
    tools: services.tools(),
    budget: services.agents.find(({ name }) => name === state.sealed.agent.name)?.budget,
  };
}

/** What a person reads before deciding on a plan or scope. */
export async function review(services: Services, id: string, options: ReviewOptions = {}): Promise<Review> {
  const state = await currentState(services, id);
  return reviewOf(state, {
    ...(await contextFor(services, state, options)),
    trust: services.trust,
    approvalMs: services.approvalMs,
    requests: { lastHour: await requestsInLastHour(services), perHour: services.requestsPerHour },
  });
}

/** The review that a document would get. It stores nothing, so there is nothing to sign. */
export async function reviewDocument(
  services: Services,
  document: DocumentInput,
  options: Omit<ReviewOptions, "skip"> & Pick<SubmitOptions, "params" | "agent"> = {},
): Promise<Review> {
  const context = await sealContext(services, services.chooseAgent(options.agent));
  const { sealed, asks, denials } = seal(services, await sourceOf(document), {
    ...context,
    params: options.params,
  });
  if (denials.length > 0)
    throw new RefusedError("denied", `The plan is denied: ${denials.map(describeProblem).join("; ")}.`);
  const state = new Unstored(sealed, asks, services.clock());
  const { digest: _digest, ...unsigned } = reviewOf(state, await contextFor(services, state, options));
  return { ...unsigned, type: "none", answers: [] };
}

/** One page of the rows of a batch. */
export async function reviewRows(services: Services, id: string, query: RowQuery = {}): Promise<ReviewRows> {
  return reviewRowsOf(await loadState(services, id), query, {
    now: services.clock(),
    tools: services.tools(),
  });
}
