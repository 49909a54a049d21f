import { PHASES, walkSteps, type PlanDocument, type Step } from "../plan/document.js";
import type { Json } from "../util/json.js";
import { differences } from "../util/pointer.js";
import type { ReviewChange } from "./review.js";
import { literal, plainName } from "./words.js";

/** A plan's or a step's own keys, without the steps in it. */
function ownKeys(holder: PlanDocument | Step): Json {
  return Object.fromEntries(
    Object.entries(holder).filter(([key]) => !PHASES.some((phase) => phase === key)),
  ) as Json;
}

function changesIn(subject: string, before: PlanDocument | Step, after: PlanDocument | Step): ReviewChange[] {
  return Array.from(differences(ownKeys(before), ownKeys(after)), (found) => ({
    subject: `${subject}${found.path.map((key) => plainName(String(key))).join(".")}`,
    before: literal(found.before),
    after: literal(found.after),
  }));
}

function placesOf(document: PlanDocument): Map<string, { step: Step; place: string }> {
  return new Map(
    Array.from(walkSteps(document), ({ step, phase, group }) => [
      step.id,
      { step, place: group ? `${phase} of ${group.step.id}` : phase },
    ]),
  );
}

const summaryOf = ({ tool }: Step): string => (tool === undefined ? "a group" : `a call of ${tool}`);

/** What changed between two revisions. Steps are matched by id, so that one new step does not change all later ones. */
export function changesBetween(previous: PlanDocument, current: PlanDocument): ReviewChange[] {
  const [before, after] = [placesOf(previous), placesOf(current)];
  const changes = changesIn("", previous, current);
  for (const [id, { step, place }] of after) {
    const old = before.get(id);
    if (!old) changes.push({ subject: `step ${id}`, before: "absent", after: summaryOf(step) });
    else {
      if (old.place !== place)
        changes.push({ subject: `step ${id}`, before: `in ${old.place}`, after: `in ${place}` });
      changes.push(...changesIn(`step ${id}: `, old.step, step));
    }
  }
  for (const [id, { step }] of before)
    if (!after.has(id)) changes.push({ subject: `step ${id}`, before: summaryOf(step), after: "absent" });
  const order = (one: typeof before, other: typeof before): string =>
    [...one.keys()].filter((id) => other.has(id)).join(", ");
  if (order(before, after) !== order(after, before))
    changes.push({ subject: "order", before: order(before, after), after: order(after, before) });
  return changes;
}
