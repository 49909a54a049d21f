import { isAuthentic } from "../approvals/signature.js";
import { claimedName, type Trust } from "../approvals/trust.js";
import type { AnyState } from "../state/load.js";
import type { Signature } from "../state/statement.js";
import type { ReviewFact } from "./review.js";
import { factsOf, literal } from "./words.js";

/** What these signers wrote. A comment on an earlier revision says so. */
export function commentFacts(
  { revision }: AnyState,
  signatures: readonly Signature[],
  trust: Trust | undefined,
): ReviewFact[] {
  return signatures
    .filter((signature) => signature.statement.comment !== undefined && isAuthentic(signature))
    .map(({ statement }) => {
      const about = statement.revision < revision ? `, on revision ${statement.revision}` : "";
      const name = trust?.nameOf(statement) ?? claimedName(statement);
      return { label: "Comment", text: `${name}${about}: ${literal(statement.comment)}` };
    });
}

/** The reasons and comments of the requests that have been answered, oldest first. */
export function earlierAnswerFacts(state: AnyState, trust: Trust | undefined): ReviewFact[] {
  return state.grants.flatMap(({ askedBecause = [], reason, isReplaced, signatures }) => [
    ...factsOf([
      ["Asked because", !isReplaced && askedBecause.join("; ")],
      ["Skipped because", reason && literal(reason)],
    ]),
    ...commentFacts(state, signatures, trust),
  ]);
}
