import { requestRate } from "../approvals/decide.js";
import type { Deps } from "../deps.js";
import { dryRun } from "../executor/dry-run.js";
import { findAdmittedRepeats } from "../executor/repeats.js";
import type { ReviewContext } from "../review/context.js";
import { reviewOf } from "../review/review-of.js";
import type { Review, ReviewRows } from "../review/review.js";
import { reviewRowsOf, type RowQuery } from "../review/rows.js";
import { loadState, type AnyState } from "../state/load.js";
import { PlanState } from "../state/plan-state.js";
import type { Repeat, RepeatsChoice } from "../state/shown.js";
import { describeProblem, InputError, messageOf, RefusedError } from "../util/errors.js";
import { currentState } from "./answers.js";
import { resolveInput, type DocumentInput, type DocumentOptions } from "./documents.js";
import { PREVIEW_TIMEOUT_MS, previewPlan, writesWithin } from "./previewing.js";
import { shownWithoutReads, storeShown } from "./shown.js";
import { readerOf, type ReaderOptions } from "./signing.js";

export interface ReviewOptions extends ReaderOptions {
  /**
   * Makes the plan's reads, and adds the writes that would follow. For a plan that waits, the digest then covers their
   * values. `auto` previews only such a plan, and goes without where the tools cannot be loaded.
   */
  preview?: boolean | "auto";
  /** As `preview`, with the reads that follow a write too. Nothing of it is signed or stored. */
  dryRun?: boolean;
  /** With `preview`: approving admits the calls that are out of bounds, instead of dropping them. */
  admit?: boolean;
  /** Reviews the plan with this choice made about the calls that other plans have sent. */
  repeats?: RepeatsChoice;
  /** Reviews what `reject --skip` would sign. */
  skip?: boolean;
  /** Holds every row of each batch, and not only the first. */
  allRows?: boolean;
}

type Beside = Pick<ReviewContext, "preview" | "shown" | "repeats" | "repeated">;

/** Signatures add up only if they are for the same thing, so a later approver is shown what the first was. */
async function besideWaitingPlan(deps: Deps, state: PlanState, options: ReviewOptions): Promise<Beside> {
  const first = state.signatures[0]?.statement.answer;
  const signed = first && (state.previews.get(first.preview ?? "") ?? {});
  const repeats = options.repeats ?? first?.repeats;
  const isAuto = options.preview === "auto" && !options.admit;
  let previews = isAuto
    ? !signed || Object.keys(signed).some((part) => part !== "repeats")
    : Boolean(options.preview || options.admit);
  if (previews)
    await deps.toolbox.require(Object.keys(state.resolved.tools)).catch((error: unknown) => {
      if (!isAuto) throw error;
      deps.logger.warn({}, `The review has no preview: ${messageOf(error)}`);
      previews = false;
    });
  deps.reviewed.add(state.id);
  if (!previews)
    return { repeats, shown: await storeShown(deps, state, await shownWithoutReads(deps, state)) };
  const admit = options.admit ?? signed?.outside?.action === "admit";
  const { preview, shown } = await previewPlan(deps, state, { admit, repeats });
  // With nothing read, the steps show the same calls.
  const addsNothing =
    isAuto && preview.reads === 0 && preview.failures.length === 0 && preview.divergences.length === 0;
  return { repeats, shown: await storeShown(deps, state, shown), preview: addsNothing ? undefined : preview };
}

async function contextFor(deps: Deps, state: AnyState, options: ReviewOptions): Promise<ReviewContext> {
  const { skip, allRows, repeats } = options;
  const waits = state.kind === "plan" && state.number > 0 && state.requestAt(deps.clock())?.type === "plan";
  let beside: Beside = {};
  let repeated: Repeat[] | undefined;
  if (waits && !options.dryRun) beside = await besideWaitingPlan(deps, state, options);
  else if (options.preview === true || options.dryRun) {
    if (state.kind === "scope") throw new InputError(`${state.id} is a scope, which has no run to preview.`);
    const run = await dryRun(deps, state, {
      repeats,
      timeoutMs: options.dryRun ? Infinity : PREVIEW_TIMEOUT_MS,
    });
    beside.preview = { ...run.preview, writes: writesWithin(run) };
    repeated = run.repeats;
  }
  // A review that is not stored names the repeats too, under no digest of their own.
  if (state.kind === "plan" && state.request?.type === "plan" && (state.number === 0 || options.dryRun)) {
    const content = repeated ? { repeats: repeated } : await shownWithoutReads(deps, state);
    if (content.repeats?.length) beside.shown = { digest: state.request.digest, content };
  }
  if (state.kind === "plan" && state.request?.type === "amendment" && !skip)
    beside.repeated = await findAdmittedRepeats(deps, state);
  return {
    now: deps.clock(),
    skip,
    allRows,
    repeats,
    ...beside,
    tools: deps.tools(),
    budget: deps.agents.find(({ name }) => name === state.resolved.agent.name)?.budget,
  };
}

/** What a person reads before deciding on a plan or scope. */
export async function review(deps: Deps, id: string, options: ReviewOptions = {}): Promise<Review> {
  const state = await currentState(deps, id);
  const reader = readerOf(deps, state, options);
  return reviewOf(state, {
    ...(await contextFor(deps, state, options)),
    trust: deps.trust,
    reader,
    isBehind: await deps.witness.isBehind(),
    approvalMs: deps.approvalMs,
    requests: await requestRate(deps, state),
  });
}

/** The review that a document would get. It stores nothing, so there is nothing to sign. */
export async function reviewDocument(
  deps: Deps,
  document: DocumentInput,
  options: Omit<ReviewOptions, "skip"> & DocumentOptions = {},
): Promise<Review> {
  const { resolved, asks, denials } = await resolveInput(deps, document, options);
  if (denials.length > 0)
    throw new RefusedError("denied", `The plan is denied: ${denials.map(describeProblem).join("; ")}.`);
  const state = PlanState.inMemory(resolved, deps.clock(), "pending", { reasons: asks });
  const {
    digest: _digest,
    requestDigest: _plain,
    ...unsigned
  } = reviewOf(state, await contextFor(deps, state, options));
  return { ...unsigned, type: "none", answers: [] };
}

/** One page of the rows of a batch. */
export async function reviewRows(deps: Deps, id: string, query: RowQuery = {}): Promise<ReviewRows> {
  const state = await loadState(deps, id);
  const waits = state.kind === "plan" && state.request?.type === "plan";
  const shown = waits ? { digest: "", content: await shownWithoutReads(deps, state) } : undefined;
  return reviewRowsOf(state, query, { now: deps.clock(), tools: deps.tools(), shown });
}
