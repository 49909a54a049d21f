import { rulesAdvancedBy } from "../approvals/awaited.js";
import { reviewedAnswer } from "../approvals/reviewed-digest.js";
import { isAuthentic } from "../approvals/signature.js";
import { isMet, type Counted, type QuorumStatus, type Trust } from "../approvals/trust.js";
import type { AnyState } from "../state/load.js";
import type { Answer, Signature } from "../state/statement.js";
import { jsonEqual, type Json } from "../util/json.js";
import { count, listed } from "../util/words.js";
import { commentFacts } from "./comments.js";
import type { ReviewFact, ReviewSigning } from "./review.js";
import { factsOf, literal } from "./words.js";

// Who has answered the open request, who still must, and whether the reader is one of them.

export interface SigningContext {
  trust: Trust;
  now: number;
  /** Who reads the review, or why their key may sign nothing here. */
  reader?: Counted | { refusal: string } | undefined;
}

const OTHER_REVIEW = "approved it with OTHER values or choices than these, which does not count here";
const RESOLUTIONS = { done: "as done", retry: "to be sent again", skip: "to be skipped" };

/** The signatures that one more on the review with this digest would join. An outcome's review does not fix its answer. */
function signaturesJoined(state: AnyState, digest: string, now: number): Signature[] {
  if (state.request!.type === "outcome") return [];
  const { action, preview, repeats } = reviewedAnswer(state, digest);
  return state.signatures.filter(
    ({ statement: { answer, expiresAt } }) =>
      expiresAt > now &&
      answer.action === action &&
      answer.preview === preview &&
      answer.repeats === (repeats ?? answer.repeats),
  );
}

/** Where a review leaves the answer open, the one that is furthest along stands for it. */
function furthestOf(state: AnyState, candidates: readonly Signature[], now: number): Signature[] {
  const [furthest = []] = candidates
    .map(({ statement }) => state.signaturesFor(statement.answer, now))
    .sort((one, other) => other.length - one.length);
  return furthest;
}

function neededOf(state: AnyState, trust: Trust, signers: Counted[]): ReviewSigning["needed"] {
  const [covered, { requester, tenant }] = [state.covered(), state];
  const people = trust.peopleFor(tenant);
  return trust.quorumAmong(covered, signers, requester).flatMap((status, rule) => {
    if (isMet(status) || !status.excludesRequester) return [];
    const { approvals, role, signedBy } = status;
    const able = people.filter((person) =>
      rulesAdvancedBy(trust, person, { covered, signers, requester }).includes(rule),
    );
    const from = [...new Set(able.map(({ name }) => name))];
    return { signatures: approvals - signedBy.length, ...(role !== undefined && { role }), from };
  });
}

function signerOf(
  state: AnyState,
  { trust, reader }: SigningContext,
  signers: Counted[],
): ReviewSigning["signer"] {
  if (!reader) return undefined;
  if ("refusal" in reader) return { canSign: false, reason: reader.refusal };
  const { requester } = state;
  if (rulesAdvancedBy(trust, reader, { covered: state.covered(), signers, requester }).length > 0)
    return { canSign: true };
  if (signers.some(({ name }) => name === reader.name))
    return { canSign: false, hasSigned: true, reason: "You have signed this." };
  if (reader.vouches)
    return { canSign: false, reason: "A quorum is of people, and this key is an application's." };
  const why = trust.namesOfRequester(requester).includes(reader.name)
    ? "You made the request"
    : "You lack the role that is needed";
  return { canSign: false, reason: `${why}, so your signature does not count.` };
}

function quorumWords({ approvals, role, signedBy }: QuorumStatus): string {
  const from = role === undefined ? "" : `, from ${role}`;
  const signed = signedBy.length > 0 ? `; signed by ${listed(signedBy)}` : "";
  return `${signedBy.length} of ${approvals}${from}, not the requester's${signed}`;
}

export function neededWords({ signatures, role, from }: ReviewSigning["needed"][number]): string {
  const wanted = count(signatures, "more signature") + (role === undefined ? "" : ` with the role ${role}`);
  return from.length > 0 ? `${wanted}, from ${from.join(", ")}` : wanted;
}

/** Nothing for an approval, which the count of signatures tells. */
function choiceWords(state: AnyState, { action, call, result }: Answer): string | undefined {
  if (action === "approve") return undefined;
  if (state.request!.type !== "outcome") return "chose to skip these calls";
  const calls =
    call === undefined ? (state.request!.divergences.length > 1 ? "each call" : "it") : `call ${call}`;
  return `resolved ${calls} ${RESOLUTIONS[action]}${result === undefined ? "" : `, with the result ${literal(result)}`}`;
}

function factsAbout(state: AnyState, { given, quorum, needed }: Omit<ReviewSigning, "facts">): ReviewFact[] {
  const isSplit =
    state.request!.type === "outcome" &&
    given.some(({ answer }) => !jsonEqual(answer as Json, given[0]!.answer as Json));
  const which = isSplit ? ". Only equal answers add up" : "";
  type Entry = [string, string | undefined];
  return factsOf([
    ...given.map(({ by, answer, reason, differs }): Entry => {
      const choice = differs ? OTHER_REVIEW : choiceWords(state, answer);
      return ["Answered", choice && `${by} ${choice}${reason === undefined ? "" : `: ${literal(reason)}`}`];
    }),
    ...quorum
      .filter(({ excludesRequester }) => excludesRequester)
      .map((status): Entry => ["Signatures", quorumWords(status) + which]),
    ...needed.map((each): Entry => ["Still needed", neededWords(each)]),
  ]);
}

/** For the review that has this digest. The state must have an open request. */
export function signingOf(state: AnyState, digest: string, context: SigningContext): ReviewSigning {
  const { trust, now } = context;
  const { type } = state.request!;
  const joined = signaturesJoined(state, digest, now);
  const counted = trust.signersOf(furthestOf(state, type === "outcome" ? state.signatures : joined, now));
  const given = state.signatures
    .filter((each) => each.statement.expiresAt > now && isAuthentic(each) && !trust.distrustOf(each))
    .map((each) => ({
      by: trust.nameOf(each.statement),
      answer: structuredClone(each.statement.answer),
      ...(each.statement.reason !== undefined && { reason: each.statement.reason }),
      ...(type === "plan" && !joined.includes(each) && { differs: true as const }),
    }));
  const signer = signerOf(state, context, trust.signersOf(joined));
  const signing = {
    given,
    quorum: trust.quorumAmong(state.covered(), counted, state.requester),
    needed: neededOf(state, trust, counted),
    ...(signer && { signer }),
  };
  return {
    ...signing,
    facts: [...factsAbout(state, signing), ...commentFacts(state, state.signatures, trust)],
  };
}
