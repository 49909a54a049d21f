import type { ShownDetails } from "../state/details.js";
import type { Person } from "../state/statement.js";
import { isMet, type Trust } from "./trust.js";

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
    const before = trust.quorumAmong(open.covered, signers, requester);
    return trust
      .quorumAmong(open.covered, [...signers, person], requester)
      .some(({ signedBy }, index) => !isMet(before[index]!) && signedBy.includes(person.name));
  });
}
