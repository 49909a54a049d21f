import { expect } from "vitest";

const withoutAccounts = ({ show, list, review, ...facts }) => ({
  ...facts,
  show: { ...show, calls: undefined, failures: undefined },
  list: { ...list, calls: undefined },
  review: { ...review, steps: undefined },
});

/** The release noticed a dead process only in `show`, and a list now says the same. */
function withRecovery(released) {
  const { events, list, show } = released;
  if (list.status !== "running" && !events.endsWith("intent")) return released;
  const { status, spend, expiresAt, request } = show;
  const recovery = [
    events.endsWith("intent") && "outcome",
    events.endsWith("intent") && !list.goal.startsWith("agent") && "paused",
    request && "requested",
  ];
  return {
    ...released,
    events: [events, ...recovery].filter(Boolean).join(" "),
    list: {
      ...list,
      status,
      spend,
      expiresAt: request ? undefined : expiresAt,
      request: request?.type,
      waiting: request?.digest,
    },
  };
}

/** The release counted every call that was tried, so what was made is worked out from its log. */
export function expectSameFacts(facts, released) {
  expect(withoutAccounts(facts)).toEqual(withoutAccounts(withRecovery(released)));
  const isDone = (seq) => released.log.some((call) => call.seq === seq && call.outcome === "done");
  const own = released.log.filter(({ undoes }) => undoes === undefined);
  const made = own.filter(({ seq, undoneBy }) => isDone(seq) && !isDone(undoneBy));
  const { reads = 0, undoable = 0, irreversible = 0 } = facts.show.calls ?? {};
  expect(reads + undoable + irreversible).toBe(made.length);
  expect(facts.show.failures ?? []).toEqual(expect.arrayContaining(released.show.failures ?? []));
  const stillMade = Object.entries(released.review.steps).filter(
    ([id]) => released.show.kind === "scope" || made.some(({ step }) => step === id),
  );
  expect(facts.review.steps).toEqual(Object.fromEntries(stillMade));
}
