import { checkAnswer } from "../approvals/decide.js";
import { asksAboutCompensation, keepsCleanUp } from "../approvals/stop.js";
import type { AnyState } from "../state/load.js";
import { PlanState } from "../state/plan-state.js";
import type { Answer } from "../state/statement.js";
import { RefusedError } from "../util/errors.js";
import type { Review, ReviewAnswer } from "./review.js";

type Meanings = Partial<Record<ReviewAnswer["action"], string>>;

const SKIP = "Drops only these calls, and lets the rest run.";

const UNMADE_CLEAN_UP: Meanings = {
  approve: "Signs that somebody has seen to these calls. Nothing is sent.",
  reject: "Gives them up.",
};
const MEANINGS: Record<Review["type"], Meanings> = {
  plan: { approve: "Signs the plan as it is shown.", reject: "Refuses the plan." },
  scope: { approve: "Signs the scope as it is shown.", reject: "Refuses the scope." },
  amendment: { approve: "Signs what is shown, and raises no other bound.", skip: SKIP },
  skip: { skip: SKIP },
  outcome: {
    done: "It happened. It is not sent again.",
    retry: "It did not happen. It is sent again, as it was.",
    skip: "Goes on without it, and without whatever needs it.",
  },
  undo: { approve: "Signs the undo of these calls.", reject: "Leaves them in effect." },
  cleanup: { approve: "Signs what is left of the rollback and clean-up." },
  none: {},
};

function rejection(state: PlanState): string {
  if (!keepsCleanUp(state, "rejected"))
    return "Ends the run, WITHOUT what is left of its rollback and clean-up.";
  if (state.stopping && asksAboutCompensation(state))
    return "Drops these calls, and runs the rest of the clean-up.";
  if (state.stopping) return "Refuses this. The rollback and clean-up are still owed, and ask once more.";
  if (asksAboutCompensation(state))
    return state.refusedBy("rejected").length > 0
      ? "Ends the run, drops these calls, and runs the rest of the clean-up."
      : "Ends the run. Its clean-up is still owed, and asks again about any of these calls that it needs.";
  const needsBudget =
    state.plan.hasCleanUp && state.request?.divergences.some(({ kind }) => kind === "budget");
  return `Ends the run, with its clean-up${needsBudget ? ", which asks again if the budget does not cover it" : ""}. What is done stays done.`;
}

function meaningsOf(type: Review["type"], state: AnyState): Meanings {
  if (state.kind === "scope" || !["amendment", "skip", "cleanup"].includes(type)) return MEANINGS[type];
  return state.ended ? UNMADE_CLEAN_UP : { ...MEANINGS[type], reject: rejection(state) };
}

function isAccepted(state: AnyState, answer: Answer, now: number): boolean {
  try {
    checkAnswer(state, state.request!.digest, answer, now);
    return true;
  } catch (error) {
    if (error instanceof RefusedError) return false;
    throw error;
  }
}

/** The answers that would be accepted now. For an outcome, it is enough that one of its calls can take it. */
export function answersTo(type: Review["type"], state: AnyState, now: number): ReviewAnswer[] {
  const calls = type === "outcome" ? state.request!.divergences.map(({ call }) => call) : [undefined];
  const meanings = meaningsOf(type, state);
  return (Object.entries(meanings) as [ReviewAnswer["action"], string][])
    .filter(
      ([action]) => action === "reject" || calls.some((call) => isAccepted(state, { action, call }, now)),
    )
    .map(([action, text]) => ({ action, text }));
}
