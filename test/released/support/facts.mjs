// What is compared between the release and a later version. Wording and new fields are left out.
const pick = (from, keys) => from && Object.fromEntries(keys.split(" ").map((key) => [key, from[key]]));

const summaryOf = (from) => ({
  ...pick(from, "kind status goal agent revision approvedBy expiresAt"),
  calls: pick(from.calls, "reads undoable irreversible unsupervised freeReads"),
  spend: pick(from.spend, "calls tokens costUsd"),
});

function shown(outcome) {
  const { request, failures, usage } = outcome;
  return {
    ...summaryOf(outcome),
    ...pick(outcome, "digest remaining"),
    request: request && {
      ...pick(request, "type digest"),
      divergences: request.divergences.map((each) => pick(each, "kind tool step element call args")),
    },
    failures: failures?.map((each) => pick(each, "call tool args")),
    usage: usage?.map((each) => pick(each, "tool calls sums")),
  };
}

function logged({ entries }) {
  return entries
    .filter(({ type }) => type === "call")
    .map((call) => ({
      ...pick(call, "seq tool args step element outcome attempts result settledBy undoes undoneBy"),
      allowedBy: pick(call.allowedBy, "by revision scope signers"),
    }));
}

/** For each step that has made calls: how many, and the values that the review gives for them. */
function reviewed(review) {
  const steps = review.sections.flatMap((section) => section.steps).filter(({ done }) => done > 0);
  const sent = ({ batch, arguments: all }) =>
    batch?.rows.filter(({ status }) => status === "sent").map(({ values }) => values) ??
    Object.fromEntries(all.map(({ name, value }) => [name, value]));
  return {
    ...pick({ ...review, digest: review.requestDigest ?? review.digest }, "type status digest"),
    signedBy: review.quorum.map(({ signedBy }) => signedBy),
    steps: Object.fromEntries(steps.map((step) => [step.id, { done: step.done, sent: sent(step) }])),
  };
}

/** The row and the events come first, since `show` adds to the journal of a process that was killed. */
export async function factsOf(orchestrator, id) {
  const row = (await orchestrator.list({ limit: 1000 })).find((each) => each.id === id);
  const events = [];
  for await (const { type } of orchestrator.events(id)) events.push(type);
  const facts = {
    list: { ...summaryOf(row), ...pick(row, "waiting request createdAt") },
    events: events.join(" "),
    show: shown(await orchestrator.show(id)),
    log: logged(await orchestrator.log(id)),
    review: reviewed(await orchestrator.review(id)),
  };
  return JSON.parse(JSON.stringify(facts));
}
