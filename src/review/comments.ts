import { isAuthentic } from "../approvals/signature.js";
import { claimedName } from "../approvals/trust.js";
import type { AnyState } from "../state/load.js";
import type { ReviewContext } from "./context.js";
import type { ReviewFact } from "./review.js";
import { literal } from "./words.js";

/** What the signers wrote, oldest first. A comment on an earlier revision says so. */
export function commentFacts(state: AnyState, { trust }: ReviewContext): ReviewFact[] {
  return [...state.grants.flatMap(({ signatures }) => signatures), ...state.signatures]
    .filter((signature) => signature.statement.comment !== undefined && isAuthentic(signature))
    .map(({ statement }) => {
      const about = statement.revision < state.revision ? `, on revision ${statement.revision}` : "";
      const name = trust?.nameOf(statement) ?? claimedName(statement);
      return { label: "Comment", text: `${name}${about}: ${literal(statement.comment)}` };
    });
}
