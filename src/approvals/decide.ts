import type { Deps } from "../deps.js";
import { scopeExpiry } from "../plan/scope-document.js";
import type { SigningEvent } from "../state/events.js";
import type { AnyState } from "../state/load.js";
import type { PlanState } from "../state/plan-state.js";
import { ANSWERS, type Request } from "../state/request.js";
import { isSettled, needsChoice, type Repeat, type RepeatsChoice } from "../state/shown.js";
import type { Answer, Signature } from "../state/statement.js";
import { query } from "../store/driver.js";
import type { Transaction } from "../store/commit.js";
import { countEvents } from "../store/listings.js";
import type { Stream } from "../store/stream.js";
import { durationMs, HOUR_MS } from "../util/duration.js";
import { InputError, RefusedError } from "../util/errors.js";
import { jsonEqual, type JsonObject } from "../util/json.js";
import { count, listed } from "../util/words.js";
import { checkResult } from "./given-result.js";
import { isAsShown, raiseRequest } from "./request.js";
import { checkDigest, isPreview, withChoice } from "./reviewed-digest.js";
import { signatoryOf, type SignerOptions } from "./signatory.js";
import { commentOf, isAuthentic, signStatement } from "./signature.js";
import { isMet } from "./trust.js";

const HOW_TO_ANSWER: Record<Request["type"], string> = {
  plan: "waits to be approved or rejected as a whole",
  scope: "waits to be approved or rejected as a whole",
  amendment: "has an amendment to approve or reject",
  outcome: "has a call whose outcome must be resolved as done, to retry or to skip",
  undo: "has an undo to approve",
  cleanup: "has a clean-up to approve or reject",
};

export function nothingWaits(state: AnyState, now: number): RefusedError {
  const status = state.statusAt(now);
  const message = `The ${state.kind} ${state.id} is ${status}, and nothing in it waits for a decision.`;
  return new RefusedError(status === "expired" ? "expired" : "state", message);
}

/** Throws unless this answer, to this digest, is one that could be given now. */
export function checkAnswer(state: AnyState, digest: string, answer: Answer, now: number): Request {
  const { request, kind, id } = state;
  const { action, call, result } = answer;

  if (typeof digest !== "string" || digest === "")
    throw new InputError("A decision needs the digest of what was reviewed.");
  if (state.isExpired(now) && !state.requestAt(now)) {
    const renewal =
      state.kind === "plan" &&
      !state.whyNotRenewable &&
      `\`asplanned renew ${id}\` asks for it again, and it goes on from where it stands.`;
    const advice =
      kind === "scope" ? "Request it again." : renewal || "Its log shows the calls that it made.";
    throw new RefusedError("expired", `The ${kind} ${id} has expired. ${advice}`);
  }
  if (!request) throw nothingWaits(state, now);
  checkDigest(state, digest);
  if (!ANSWERS[request.type].includes(action))
    throw new RefusedError("state", `The ${kind} ${id} ${HOW_TO_ANSWER[request.type]}.`);
  if (state.kind === "plan" && !isAsShown(state, request))
    throw state.tampered("its request would change more than it shows");
  if (state.kind === "plan") checkPreview(state, answer);
  const { divergences, type } = request;
  if (state.kind === "plan" && divergences.some((each) => state.calls.unsettled.get(each.call!)?.isOutdated))
    throw new RefusedError("state", `Plan ${id} has been edited since that read. Run it, to read again.`);
  const denied = action === "approve" && divergences.find((each) => each.denied);
  if (denied) throw new RefusedError("denied", `No approval lifts a deny: ${denied.message}.`);
  if (action === "skip" && divergences.some((each) => each.kind === "definition" || each.kind === "budget"))
    throw new RefusedError("state", "This request is not about single calls, so there is nothing to skip.");
  if (call !== undefined && (type !== "outcome" || !divergences.some((each) => each.call === call)))
    throw new InputError(`Call ${call} is not in the request.`);
  if (action === "retry" && state.kind === "plan") checkRetry(state, request, answer, now);
  if (result !== undefined && call === undefined && divergences.length > 1) {
    throw new InputError(
      `The request holds ${divergences.length} calls. Name the one that the result belongs to.`,
    );
  }
  return request;
}

function checkPreview(state: PlanState, { preview, repeats: choice }: Answer): void {
  if (preview === undefined) return;
  if (!isPreview(state, preview)) checkDigest(state, "");
  const { repeats = [] } = state.previews.get(preview)!;
  if (choice !== undefined || !needsChoice(repeats)) return;
  const found = repeatSentence(repeats);
  throw new InputError(`${found} Choose with --repeats skip or --repeats send, or with the option repeats.`);
}

function repeatSentence(repeats: readonly Repeat[]): string {
  const open = repeats.filter((each) => !isSettled(each));
  const plans = listed([...new Set(open.map(({ plan }) => plan))], 4);
  return `${count(open.length, "call was", "calls were")} sent already, by a plan that stopped partway or had failures (${plans}).`;
}

/** The answer with what its digest covers beside the plan, and the choice about repeats. */
function withPreview(state: AnyState, answer: Answer, { digest, repeats }: SignOptions): Answer {
  if (repeats !== undefined && repeats !== "skip" && repeats !== "send")
    throw new InputError('repeats must be "skip" or "send".');
  if (state.request?.type !== "plan") {
    const isKept =
      state.kind === "plan" &&
      state.signedPreview?.choice === "skip" &&
      !state.request?.divergences.some((each) => each.repeats);
    if (repeats !== "skip" || isKept || state.request?.type !== "amendment" || answer.action !== "approve")
      return answer;
    throw new InputError(
      `Approving a halt sends the calls that it shows, so it cannot skip repeats. To go on without them: asplanned reject ${state.id} --skip`,
    );
  }
  const preview = isPreview(state, digest) ? digest : undefined;
  // Only what was shown can be sent again. Whatever turns up in the run can be skipped.
  const matters = repeats === "skip" || (state.kind === "plan" && state.previews.get(digest)?.repeats);
  return { ...answer, ...(preview && { preview }), ...(repeats && matters && { repeats }) };
}

function checkRetry(state: PlanState, { divergences }: Request, answer: Answer, now: number): void {
  const { calls, ending, ended, id } = state;
  for (const { call } of divergences) {
    const record = call === (answer.call ?? call) ? calls.unsettled.get(call!) : undefined;
    if (record?.late)
      throw new RefusedError(
        "state",
        `The process that made call ${call} has since reported that it was done. Run the plan to go on.`,
      );
    if (record && ending && record.undoes === undefined && (ended ?? !calls.stepOf(record)?.isCompensation)) {
      throw new RefusedError(
        "state",
        `Plan ${id} has been stopped, so nothing is sent again. Resolve the call as done, or skip it.`,
      );
    }
    // A clean-up is owed after the approval has run out too. The next run asks for the time to make it.
    if (record && state.isExpired(now) && !calls.stepOf(record)?.isCleanUp) {
      throw new RefusedError(
        "expired",
        `The approval of plan ${id} has expired, so nothing is sent again. Renew it first, resolve the call as done, or skip it.`,
      );
    }
  }
}

export interface SignOptions extends SignerOptions {
  /** The digest of what was reviewed. */
  digest: string;
  /** How long the signature lasts, such as `2h`. A scope says so itself. */
  expiresIn?: string;
  /** What becomes of the plan's calls that another plan has sent. */
  repeats?: RepeatsChoice;
  /** A person gives this answer, and so is asked about repeats even if no review has shown them. */
  byPerson?: boolean;
  /** Signed with the answer, and shown in the log and the review. */
  comment?: string;
  /** How long the review was on the screen, for the approval report. */
  readMs?: number;
}

/** What signing needs. The store is not among it, so it can be done on another machine. */
export type SigningDeps = Pick<Deps, "keyring" | "trust" | "approvalMs">;

/** Signs an answer to the open request, with the reason for a skip. */
export function signAnswer(
  deps: SigningDeps,
  state: AnyState,
  given: Answer,
  options: SignOptions,
  now: number,
  reason?: string,
): Promise<Signature> {
  const answer = withPreview(state, given, withChoice(state, given, options));
  const { signer, signatory } = signatoryOf(deps, state, options);
  const comment = commentOf(options.comment);
  const lastsMs = options.expiresIn === undefined ? deps.approvalMs : durationMs(options.expiresIn);
  checkAnswer(state, options.digest, answer, now);
  if (state.kind === "plan") checkResult(state, answer);
  const expiresAt = state.kind === "scope" ? scopeExpiry(state.resolved.document, now)! : now + lastsMs;
  const statement = { ...state.subject(), answer, ...signatory, expiresAt };
  const words = { ...(comment && { comment }), ...(reason && { reason: reason.toWellFormed() }) };
  return signStatement({ ...statement, ...words }, signer);
}

/** Each tenant has its own approval budget. */
export async function requestRate(
  deps: Deps,
  { tenant }: AnyState,
): Promise<{ lastHour: number; perHour: number }> {
  const lastHour = await deps.journal.driver.read(countEvents("requested", deps.clock() - HOUR_MS, tenant));
  return { lastHour, perHour: deps.requestsPerHour };
}

export function enqueuePlan(transaction: Transaction, { journal }: Deps, { id }: PlanState): void {
  const job = journal.driver.dialect.enqueue?.(id);
  if (job) transaction.also(query(job.sql, ...job.params));
}

/** Hands a queued plan to the workers, in the transaction that made it runnable. */
export function enqueueIfRunnable(transaction: Transaction, deps: Deps, state: PlanState): void {
  if (state.isQueued && !state.request && !state.ended) enqueuePlan(transaction, deps, state);
}

/** Whether two answers say different things of one call. An answer that names no call is about all of them. */
function contradicts(one: Answer, other: Answer): boolean {
  const call = one.call ?? other.call;
  const aboutCall = (answer: Answer): JsonObject => ({ ...answer, call: call ?? null }) as JsonObject;
  return call === (other.call ?? call) && !jsonEqual(aboutCall(one), aboutCall(other));
}

/**
 * Records a signature and, once enough people have given the same answer, carries the answer out. `unsignedReason` is
 * for a signature file of version 0.1.0, whose reason stands beside the signature.
 */
export async function addSignature(
  deps: Deps,
  state: AnyState,
  signature: Signature,
  { unsignedReason, readMs }: { unsignedReason?: string; readMs?: number },
): Promise<void> {
  const { statement } = signature;
  if (!isAuthentic(signature)) throw new RefusedError("signature", "The signature is not valid.");
  deps.trust.checkTrusted(statement);
  const { name, vouches } = deps.trust.signerOf(statement)!;
  // Hiding it would void the signature.
  for (const field of ["comment", "reason"] as const)
    if (deps.secrets.appearIn(statement[field] ?? null))
      throw new InputError(`The ${field} holds a secret, which may not be stored. Sign again without it.`);
  const { lastHour, perHour } = await requestRate(deps, state);

  await deps.journal.commit([state], (transaction) => {
    const { now } = transaction;
    const { answer } = statement;
    deps.trust.verify(state);
    checkAnswer(state, statement.digest, answer, now);
    if (!state.isAbout(statement))
      throw new RefusedError(
        "signature",
        `The signature is not for ${state.kind} ${state.id} in this store.`,
      );
    if (statement.expiresAt <= now) throw new RefusedError("expired", "The signature has expired.");

    const earlier = state.signaturesFor(answer, now);
    const before = deps.trust.quorumOf(state.covered(), earlier, state.requester);
    const after = deps.trust.quorumOf(state.covered(), [...earlier, signature], state.requester);
    const addsNobody = after.every(
      ({ signedBy }, index) => signedBy.length === before[index]!.signedBy.length,
    );
    if (!after.every(isMet) && addsNobody) {
      const hasSigned = earlier.some(
        (other) => !deps.trust.distrustOf(other) && deps.trust.nameOf(other.statement) === name,
      );
      const lack = vouches
        ? "a quorum is of people, so this key must name one with the option as"
        : "they made the request, or lack the role that is needed";
      const why = hasSigned ? "they have already signed" : lack;
      throw new RefusedError("signature", `The signature of ${name} does not count: ${why}.`);
    }
    const signed = state as Stream as Stream<SigningEvent>;
    const overBudget = lastHour > perHour || undefined;
    const outdated = state.signatures
      .filter(
        (other) => deps.trust.nameOf(other.statement) === name && contradicts(other.statement.answer, answer),
      )
      .map((other) => other.signature);
    const withdraws = outdated.length > 0 ? outdated : undefined;
    transaction.append(signed, { type: "signed", signature, withdraws, readMs, overBudget });
    if (!after.every(isMet)) return;
    const unexpected = state.kind === "plan" ? checkResult(state, answer) : undefined;
    const reasons = [
      ...earlier.map((each) => each.statement.reason),
      statement.reason ?? (unsignedReason && deps.secrets.hideIn(unsignedReason)),
    ];
    const reason = [...new Set(reasons.filter(Boolean))].join("; ") || undefined;
    transaction.append(signed, { type: "granted", answer, reason, unexpected });
    if (state.kind === "scope") return;
    raiseRequest(transaction, state, { divergences: [], expiresAt: now + deps.requestMs });
    enqueueIfRunnable(transaction, deps, state);
  });
}
