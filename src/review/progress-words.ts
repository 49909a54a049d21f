import type { PlanState, PlanStatus } from "../state/plan-state.js";
import { count, figure, listed } from "../util/words.js";
import type { ReviewFact, ReviewStep } from "./review.js";
import { factsOf, literal } from "./words.js";

const MOST_STEPS = 12;

function callsLeft(steps: readonly ReviewStep[], left: (step: ReviewStep) => number, ending: string): string {
  const writes = steps.filter((step) => step.reversibility !== "reversible" && left(step) > 0);
  return listed(
    writes.map((step) => `${step.id} (${count(left(step), "call")} of ${step.tool}${ending})`),
    MOST_STEPS,
  );
}

export function standingSentence(
  { approval, ended, stopping, pause }: PlanState,
  status: PlanStatus,
): string {
  const scopes = approval?.by === "scope" ? listed([...new Set(Object.values(approval.scopes))]) : "";
  const by =
    approval &&
    { signature: "by a person", policy: "by policy", scope: `under scope ${scopes}` }[approval.by];
  const reason = ended?.reason ?? stopping?.reason ?? pause?.reason;
  const standing =
    status === "approved" ? `Approved ${by}` : `${by ? `Approved ${by}, and now` : "It is"} ${status}`;
  return `${standing}${reason ? `: ${literal(reason)}` : ""}. Nothing waits for a decision.`;
}

/** What has been sent that cannot be taken back. */
export function sentSentence({ calls }: PlanState): string {
  const sent = [...calls.irreversibleByTool].filter(([, number]) => number > 0);
  if (sent.length === 0) return "Nothing that cannot be undone has been sent.";
  return `Sent already: ${listed(
    sent.map(([tool, number]) => `${count(number, "call")} of ${tool}`),
    MOST_STEPS,
  )}.`;
}

/** What is done, and what `left` may still do. `before` is what was left until calls were dropped. */
export function progressOf(
  state: PlanState,
  left: readonly ReviewStep[],
  before: readonly ReviewStep[] = [],
): ReviewFact[] {
  if (!state.hasStarted) return [];
  const { stepStates, counts, undoable, givenUp } = state.calls;
  const done = [...state.plan.steps.values()].flatMap(({ id, tool, reversibility }) => {
    const number = stepStates.of(id).states.filter((each) => each === "done").length;
    return number > 0 && reversibility !== "reversible"
      ? [`${id} (${count(number, "call")} of ${tool})`]
      : [];
  });
  const undone = [...undoable.values()].filter(({ undoneBy }) => undoneBy?.status === "done").length;
  const remaining = new Map(left.map(({ id, calls }) => [id, calls]));
  const isMain = ({ id }: ReviewStep): boolean => state.plan.steps.get(id)?.isCompensation !== true;
  return factsOf([
    [
      "Done",
      `${listed(done, MOST_STEPS) || "no write"}${counts.reads > 0 ? `; ${count(counts.reads, "read")}` : ""}`,
    ],
    ["Undone", undone > 0 && `${figure(undone)} of ${count(undoable.size, "change")}`],
    ["Given up", givenUp.length > 0 && count(givenUp.length, "call")],
    ["Also dropped", callsLeft(before, ({ id, calls }) => calls - (remaining.get(id) ?? 0), "")],
    [
      "Remains",
      !state.ended && (callsLeft(left.filter(isMain), ({ calls }) => calls, " at most") || "no other write"),
    ],
  ]);
}
