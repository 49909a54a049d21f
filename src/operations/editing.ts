import { possibleCalls } from "../authorizer/lookahead.js";
import { replacementOf } from "../divergence/admission.js";
import { CallStep, CompiledPlan, namedBy } from "../divergence/compiled-plan.js";
import type { Progress } from "../divergence/progress.js";
import { takesExtraCalls } from "../divergence/readiness.js";
import { identityOf } from "../divergence/usage.js";
import { PHASES, walkSteps, type PlacedStep, type PlanDocument, type Step } from "../plan/document.js";
import type { ResolvedPlan } from "../plan/resolved-plan.js";
import type { Contracts } from "../plan/tool-contract.js";
import { runBudget } from "../policy/budget.js";
import { progressUnder } from "../review/remaining-work.js";
import { isSameCall } from "../state/amend.js";
import type { PlanState } from "../state/plan-state.js";
import type { Problem } from "../util/errors.js";
import { copyJson, jsonEqual, own, type JsonObject } from "../util/json.js";
import { differences } from "../util/pointer.js";
import { listed } from "../util/words.js";
import type { ResolveContext } from "./resolve-plan.js";

/** The plan as a person may edit it: with its arguments as written, and without what amendments added. */
export function editableDocument({ resolved }: PlanState): PlanDocument {
  const document = structuredClone(resolved.document);
  for (const { step } of walkSteps(document)) {
    step.args = own(resolved.written, step.id) ?? step.args;
    if (!step.args) delete step.args;
    delete step.exceptions;
  }
  return document;
}

/** The keys that bound a step's calls. They may change for the calls that are still to come. */
const BOUNDS = ["args", "envelope", "where", "limits", "concurrency"] as const;

/** A step's keys as they bear on a run, with a group's members by id. */
function termsOf({ why: _why, exceptions: _exceptions, ...step }: Step, withBounds: boolean): JsonObject {
  const { sum = {}, distinct, repeat = false } = step.limits ?? {};
  // What the limits count must stay, or the calls that were made would be counted wrongly.
  const terms: Record<string, unknown> = {
    ...step,
    "what its limits count": [Object.keys(sum).sort(), distinct ?? null, repeat],
  };
  for (const phase of PHASES) terms[phase] = step[phase]?.map(({ id }) => id);
  for (const key of withBounds ? [] : BOUNDS) delete terms[key];
  return copyJson(terms) as JsonObject;
}

type Frozen = { why: string; withBounds: boolean };

/** Why an edit could not take effect on this step as a review would show it, if it could not. */
function frozenBy(id: string, { plan, progress, calls }: PlanState): Frozen | undefined {
  const block = plan.blockOf.get(id)!;
  const step = plan.steps.get(id);
  // A read that was not as expected is made again, so it can still change.
  const hasCalls = (each: CallStep): boolean => {
    const { states, made } = calls.stepStates.of(each.id);
    return each.reversibility === "reversible"
      ? states.some((state) => state && state !== "unexpected")
      : made > 0 || states.some(Boolean);
  };
  if (progress.statusOf(block) === "finished") {
    const takesMore = step && takesExtraCalls(step, progress) && step.bounds.calls > 1;
    return {
      why: block.members.some(hasCalls) ? "has finished" : "has been passed over",
      withBounds: !takesMore,
    };
  }
  // The call that is sent again is the one in the journal.
  if (calls.retryable.some((call) => call.step === id))
    return { why: "has a call to send again", withBounds: true };
  if (step && !block.forEach && (step.isDroppedAt(0) || replacementOf({ step, element: 0 }, progress)))
    return { why: "has had its call dropped or replaced", withBounds: true };
  if (block.members.some(hasCalls) && (!step || hasCalls(step) || step.isCleanUp))
    return { why: "has started", withBounds: false };
  const isOwed = block.phase === "finally" && calls.stepStates.writes > 0;
  return isOwed ? { why: "is clean-up that is owed", withBounds: false } : undefined;
}

function frozenSteps(state: PlanState, edited: ReadonlyMap<string, PlacedStep>): Problem[] {
  const named = new Set([...edited.values()].flatMap(({ step }) => namedBy(step)));
  return [...walkSteps(state.resolved.document)].flatMap(({ step, phase, group }) => {
    const frozen = frozenBy(step.id, state);
    if (!frozen) return [];
    const next = edited.get(step.id);
    const problem = (message: string): Problem => ({
      step: step.id,
      path: next?.path,
      message: `${frozen.why}, ${message}`,
    });
    if (next?.phase !== phase || next.group?.step.id !== group?.step.id)
      return problem("so it must keep its id and its place");
    const changed = Array.from(
      differences(termsOf(step, frozen.withBounds), termsOf(next.step, frozen.withBounds)),
      ({ path }) => String(path[0]),
    );
    if (changed.length > 0) return problem(`so it must keep ${listed([...new Set(changed)])}`);
    const block = state.plan.blockOf.get(step.id)!;
    const keptResults = block.members.every(
      (member) => member.isNamed || (member.id !== step.id && !step.steps),
    );
    return block.forEach && named.has(step.id) && !keptResults
      ? problem("and its results were not kept for other steps to read")
      : [];
  });
}

/** A step that is put before one that has started would not come first. */
function reordered({ plan, progress }: PlanState, { steps }: PlanDocument): Problem[] {
  if (progress.hasBegunCleanUp)
    return steps.flatMap((step, index) => {
      const before = plan.document.steps[index];
      const isSame = before?.id === step.id && jsonEqual(termsOf(before, true), termsOf(step, true));
      return isSame
        ? []
        : {
            step: step.id,
            path: ["steps", index],
            message: "cannot be added or changed, since the clean-up has begun",
          };
    });
  const last = plan.blocks.findLast(
    (block) => block.phase === "steps" && block.inOrder && progress.hasStarted(block),
  );
  const before = new Set(plan.blocks.slice(0, last?.index ?? 0).map(({ id }) => id));
  const at = steps.findIndex(({ id }) => id === last?.id);
  return steps.slice(0, Math.max(at, 0)).flatMap(({ id }, index) =>
    before.has(id) && plan.blocks[index]!.id === id
      ? []
      : {
          step: id,
          path: ["steps", index],
          message: `cannot be moved or added before step ${last!.id}, which has started`,
        },
  );
}

/** A call that has been made stays made, whichever step an edit would make it under. */
export function repeatedCalls(state: PlanState, progress: Progress, tools: Contracts): Problem[] {
  return [...progress.plan.steps.values()].flatMap((step) => {
    const before = state.plan.steps.get(step.id);
    if (
      step.bounds.repeat ||
      (before && (progress.stepStates.of(step.id).started || isSameCall(before, step)))
    )
      return [];
    for (const { args } of possibleCalls(progress, step, tools)) {
      const first = progress.stepStates.sent.get(identityOf(step.tool, args))?.call;
      if (first !== undefined)
        return {
          step: step.id,
          path: step.path,
          message: `would repeat call ${first}; give it limits.repeat if that is meant`,
        };
    }
    return [];
  });
}

function raisedBudget(
  { resolved, raised }: PlanState,
  { budget = {} }: PlanDocument,
  { policy }: ResolveContext,
): Problem[] {
  const ceiling = runBudget(policy.agent.budget, undefined, raised);
  return (Object.keys(budget) as (keyof typeof budget)[]).flatMap((key) =>
    budget[key] !== resolved.document.budget?.[key] && budget[key]! > (ceiling[key] ?? Infinity)
      ? {
          path: ["budget", key],
          field: `budget.${key}`,
          message: `cannot be over ${ceiling[key]}, since a plan only lowers the configured budget`,
        }
      : [],
  );
}

/** A parameter got its value when the plan was submitted, so another default would be shown and change nothing. */
function idleDefaults({ resolved }: PlanState, { params = {} }: PlanDocument): Problem[] {
  return Object.entries(params).flatMap(([name, { default: wanted }]) => {
    const [value, before] = [own(resolved.params, name), own(resolved.document.params, name)?.default];
    const isIdle =
      wanted !== undefined && value !== undefined && !jsonEqual(wanted, before) && !jsonEqual(wanted, value);
    const message =
      "has its value already, so another default would change nothing; edit the steps that use it";
    return isIdle ? { path: ["params", name, "default"], field: `parameter ${name}`, message } : [];
  });
}

/** Carries the signed exceptions over to an edited plan, and finds what of the edit could not take effect. */
export function carryOver(state: PlanState, edited: ResolvedPlan, context: ResolveContext): Problem[] {
  const { document } = edited;
  const after = new Map(Array.from(walkSteps(document), (placed) => [placed.step.id, placed]));
  const problems = [...raisedBudget(state, document, context), ...idleDefaults(state, document)];
  const listOf = ({ step, group }: PlacedStep): unknown => (group?.step ?? step).forEach;
  for (const before of walkSteps(state.resolved.document)) {
    const { id, tool, exceptions } = before.step;
    const next = after.get(id);
    if (!exceptions || !next) continue;
    if (next.step.tool === tool && listOf(next) === listOf(before)) next.step.exceptions = exceptions;
    else
      problems.push({
        step: id,
        path: next.path,
        message: "has calls that a person dropped or admitted, so it must keep its tool and its list",
      });
  }
  if (!state.hasStarted) return problems;
  if (document.lock !== state.resolved.document.lock)
    problems.push({ path: ["lock"], field: "lock", message: "cannot change once the plan has started" });
  problems.push(...frozenSteps(state, after), ...reordered(state, document));
  return problems.length > 0
    ? problems
    : repeatedCalls(state, progressUnder(state, new CompiledPlan(edited)), context.tools);
}
