import type { Covered } from "../state/covered.js";
import type { ShownDetails } from "../state/details.js";
import type { Person, Requester } from "../state/statement.js";
import { isMet, type Counted, type Trust } from "./trust.js";

/** The places, in the quorum, of the unmet requirements that this person's signature would take further. */
export function rulesAdvancedBy(
  trust: Trust,
  person: Counted,
  { covered, signers, requester }: { covered: readonly Covered[]; signers: Counted[]; requester: Requester },
): number[] {
  const before = trust.quorumAmong(covered, signers, requester);
  const after = trust.quorumAmong(covered, [...signers, person], requester);
  return before.flatMap((status, rule) =>
    !isMet(status) && after[rule]!.signedBy.length > status.signedBy.length ? rule : [],
  );
}

/** Whether a request, as its row in a list has it, still needs this person's signature. It checks no signature, and so decides nothing. */
export function awaits(
  trust: Trust,
  { open, requester }: ShownDetails,
  person: Person,
  now: number,
): boolean {
  if (!open || !requester) return false;
  const answers = open.answers.filter(({ expiresAt }) => expiresAt > now);
  if (answers.some((answer) => trust.signerOf(answer)?.name === person.name)) return false;
  // Only the same answers add up, and any of them may be the one that prevails.
  const actions = answers.length > 0 ? answers.map(({ action }) => action) : [undefined];
  return actions.some((action) => {
    const signers = answers.flatMap((each) => (each.action === action && trust.signerOf(each)) || []);
    return rulesAdvancedBy(trust, person, { covered: open.covered, signers, requester }).length > 0;
  });
}
