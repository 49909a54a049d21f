import { isLost, possibleCalls } from "../authorizer/lookahead.js";
import type { Deps } from "../deps.js";
import { CompiledPlan, hasOwnCompensation, type CallStep } from "../divergence/compiled-plan.js";
import { closingOf } from "../divergence/rounds.js";
import { identityOf } from "../divergence/usage.js";
import { walkSteps, type Step } from "../plan/document.js";
import { progressUnder } from "../review/remaining-work.js";
import type { Addition } from "../state/events.js";
import { extendedPlan, withSteps } from "../state/goal-check.js";
import type { PlanState } from "../state/plan-state.js";
import type { Problem } from "../util/errors.js";
import { isObject, type JsonObject } from "../util/json.js";
import { tryResolve } from "./documents.js";
import { editableDocument, repeatedCalls } from "./editing.js";
import type { ResolveContext } from "./resolve-plan.js";
import { needsApproval } from "./submit.js";

export type ResolvedAddition = { added: Addition; asks: string[] };

/** How often steps may be added to one plan. */
const MOST_ROUNDS = 5;

/** Keys that hold for the whole plan, and so were settled with its first round. */
const WHOLE_PLAN = ["onFailure", "finally", "reads", "budget", "onDivergence", "lock"];

function pick<Value>(record: Record<string, Value>, keys: readonly string[]): Record<string, Value> {
  return Object.fromEntries(
    keys.filter((key) => Object.hasOwn(record, key)).map((key) => [key, record[key]!]),
  );
}

/** Why no step can be added, if that is so. */
export function whyClosed({ plan, progress, calls }: PlanState): string | undefined {
  if (calls.stepStates.round >= MOST_ROUNDS)
    return `steps have been added ${MOST_ROUNDS} times, which is the limit`;
  // Added again under another id, such a step would have its effect with no clean-up.
  const needed = [...plan.steps.values()]
    .flatMap(({ block, names }) =>
      block.phase === "steps" ? [] : [...names, ...block.reads.map(({ id }) => id)],
    )
    .map((id) => plan.blockOf.get(id)!)
    .find((block) => block.phase === "steps" && progress.statusOf(block) !== "finished");
  return (
    needed && `the plan's rollback or clean-up needs the result of step ${needed.id}, which has not finished`
  );
}

/** To drop the rest of such an element would lose its clean-up. */
export function isMidElement({ progress }: PlanState): boolean {
  return [...progress.open].some((block) => hasOwnCompensation(block) && progress.underWay(block).size > 0);
}

/** What the model saw decides what it proposes, and never who must approve that. */
export function whoApproves(
  { grants }: PlanState,
  { added, asks }: ResolvedAddition,
): "person" | "scope" | "policy" {
  // A signed review is an upper bound, for changes that can be undone too.
  const writes = Object.values(added.classes).some((each) => each !== "reversible");
  if (grants.length > 0) return writes || asks.length > 0 ? "person" : "policy";
  return needsApproval({ resolved: added, asks }) ? "scope" : "policy";
}

/** What of the added steps could not run as a review would show it, or would repeat a call. */
function problemsAhead(state: PlanState, added: Addition, { tools }: ResolveContext): Problem[] {
  const plan = new CompiledPlan(extendedPlan(state.plan, added));
  const seen = state.calls.withStatus("unexpected").map(({ number }) => number);
  const progress = progressUnder(state, plan, seen, "done", closingOf(state.progress));
  const steps = [...plan.steps.values()];
  const callsOf = (step: CallStep): string[] =>
    step.reversibility !== "reversible"
      ? Array.from(possibleCalls(progress, step, tools), ({ args }) => identityOf(step.tool, args))
      : [];
  const owed = new Set(steps.filter(({ block }) => block.phase === "finally").flatMap(callsOf));
  const problemOf = (step: CallStep): string | false => {
    const followsDropped = step.block.after.some(({ id }) => progress.stepStates.closed.get(id)?.isDropped);
    if (followsDropped || isLost(step.block, progress) || progress.missingBefore(step))
      return "reads, or comes after, a step that has not finished or a check that was false";
    const calls = callsOf(step);
    if (calls.some((call) => state.declined.has(call))) return "makes a call that a person has dropped";
    return calls.some((call) => owed.has(call)) && "makes a call that the plan's finally makes";
  };
  const problems = steps.flatMap((step) => {
    const message = !state.plan.steps.has(step.id) && problemOf(step);
    return message ? { step: step.id, message } : [];
  });
  return [...problems, ...repeatedCalls(state, progress, tools)];
}

/** Validates, pins and classes the steps that a model wants to add to its plan. */
export function resolveAddition(
  deps: Deps,
  state: PlanState,
  draft: JsonObject,
  context: ResolveContext,
): ResolvedAddition | Problem[] {
  const { steps } = draft;
  if (!Array.isArray(steps) || steps.length === 0)
    return [{ message: "there is no step to add; give the answer, or say that the goal is unmet" }];
  const misplaced = WHOLE_PLAN.filter((key) => key in draft);
  if (misplaced.length > 0)
    return misplaced.map((field) => ({ field, message: "cannot be added to a plan that has run" }));
  const taken = steps.flatMap((step) =>
    isObject(step) && state.plan.blockOf.has(step.id as string) ? [step.id as string] : [],
  );
  if (taken.length > 0)
    return taken.map((step) => ({ step, field: "id", message: "is used by an earlier step" }));

  const earlier = editableDocument(state);
  const { params } = state.resolved;
  const whole = withSteps({ ...earlier, reads: [] }, steps as unknown as Step[]);
  const settled = state.plan.blockOf;
  const { resolved, problems, denials, asks } = tryResolve(deps, whole, {
    ...context,
    params,
    settled,
    byModel: true,
  });
  if (!resolved || problems.length + denials.length > 0) return [...problems, ...denials];

  const own = resolved.document.steps.slice(earlier.steps.length);
  const all = Array.from(walkSteps({ steps: own }), ({ step }) => step);
  const ids = all.map(({ id }) => id);
  const added: Addition = {
    steps: own,
    tools: pick(
      resolved.tools,
      all.flatMap(({ tool }) => tool ?? []),
    ),
    classes: pick(resolved.classes, ids),
    written: pick(resolved.written, ids),
    files: resolved.files,
  };
  const ahead = problemsAhead(state, added, context);
  return ahead.length > 0 ? ahead : { added, asks };
}
