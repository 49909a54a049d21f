import type { PlanState } from "../state/plan-state.js";
import { count, listed } from "../util/words.js";
import type { Outcome } from "./outcome.js";
import type { ReviewFact, ReviewStep } from "./review.js";
import { undoFacts } from "./undo-words.js";
import { factsOf, literal } from "./words.js";

const MOST_STEPS = 12;

function callsLeft(steps: readonly ReviewStep[], left: (step: ReviewStep) => number, ending: string): string {
  const writes = steps.filter(
    (step) => (step.reversibility !== "reversible" || step.raised) && left(step) > 0,
  );
  return listed(
    writes.map((step) => `${step.id} (${count(left(step), "call")} of ${step.tool}${ending})`),
    MOST_STEPS,
  );
}

export function standingSentence({ approval }: PlanState, { status, reason }: Outcome): string {
  const scopes = approval?.by === "scope" ? listed([...new Set(Object.values(approval.scopes))]) : "";
  const by =
    approval &&
    { signature: "by a person", policy: "by policy", scope: `under scope ${scopes}` }[approval.by];

  const now = status === "approved" ? reason && "stopped" : status;
  const standing = by ? `Approved ${by}${now ? `, and now ${now}` : ""}` : `It is ${status}`;
  return `${standing}${reason ? `: ${literal(reason)}` : ""}. Nothing waits for a decision.`;
}

/** What has been sent that cannot be taken back. */
export function sentSentence({ calls, wasRestored }: PlanState): string {
  const made = Array.from(
    calls.irreversibleByTool,
    ([tool, number]) => `${count(number, "call")} of ${tool}`,
  );
  const open = [...calls.unsettled.values(), ...calls.givenUp].filter(
    (call) => call.reversibility === "irreversible" && !call.isMade,
  );
  const { length: unsure } = open.filter(({ doubt }) => doubt);
  const { length: running } = open.filter(({ doubt, status }) => !doubt && status === "running");
  const sentences = [
    wasRestored && "The restored store may not know of every call.",
    made.length > 0 && `Sent already: ${listed(made, MOST_STEPS)}.`,
    running > 0 &&
      `${count(running, "call")} that cannot be undone ${running === 1 ? "is" : "are"} under way.`,
    unsure > 0 &&
      `${count(unsure, "call")} that cannot be undone ${unsure === 1 ? "has" : "have"} no result, and may have had an effect.`,
  ];
  return sentences.filter(Boolean).join(" ") || "Nothing that cannot be undone has been sent.";
}

/** What is done, and what `left` may still do. `before` is what was left until calls were dropped. */
export function progressOf(
  state: PlanState,
  left: readonly ReviewStep[],
  before: readonly ReviewStep[] = [],
): ReviewFact[] {
  if (!state.hasStarted) return [];
  const { stepStates, counts, givenUp } = state.calls;
  const done = [...state.plan.steps.values()].flatMap(({ id, tool }) => {
    const made = stepStates.of(id).writesMade;
    return made > 0 ? [`${id} (${count(made, "call")} of ${tool})`] : [];
  });
  const remaining = new Map(left.map(({ id, calls }) => [id, calls]));
  const isToCome = ({ id }: ReviewStep): boolean =>
    state.ending || state.plan.steps.get(id)?.isRollback !== true;
  const facts = factsOf([
    [
      "Done",
      `${listed(done, MOST_STEPS) || "no write"}${counts.reads > 0 ? `; ${count(counts.reads, "read")}` : ""}`,
    ],
    ["Given up", givenUp.length > 0 && count(givenUp.length, "call")],
    ["Also dropped", callsLeft(before, ({ id, calls }) => calls - (remaining.get(id) ?? 0), "")],
    [
      "Remains",
      !state.ended &&
        (callsLeft(left.filter(isToCome), ({ calls }) => calls, " at most") || "no other write"),
    ],
  ]);
  return [...facts, ...undoFacts(state)];
}
