import type { Facts } from "../authorizer/decision.js";
import { isLost, lookahead, type View } from "../authorizer/lookahead.js";
import { admits, replacementOf } from "../divergence/admission.js";
import { hasOwnCompensation, type Block, type CallStep, type Slot } from "../divergence/compiled-plan.js";
import { divergenceOf, type Divergence } from "../divergence/divergence.js";
import { placeOf, type Placement } from "../divergence/placement.js";
import { intendedArgs, ownCall } from "../divergence/planned-call.js";
import type { Progress } from "../divergence/progress.js";
import { callOf } from "../plan/call.js";
import { Expression, unlessFaulty } from "../plan/expression.js";
import { keyOf, type JsonObject } from "../util/json.js";

// Version 0.1.0 miscalculated some expressions. A run's progress is worked out from its expressions, so a run
// that 0.1.0 left open goes on only where the right values agree with what has happened.

const CAUSE = "version 0.1.0 may have worked out its expressions differently";

/** Division, a parenthesis after an operator, a long number or a conversion. */
const MAY_BE_MISCALCULATED = /[/%]|[-+*=]\s*\(|\.\d{10}|\d{16}|\de-\d|\b(u?int|round|sum|double)\(/i;

const isSuspect = (expression: Expression | undefined): boolean =>
  MAY_BE_MISCALCULATED.test(expression?.source ?? "");

function isFalseNow(when: Expression | undefined, { step, element }: Slot, progress: Progress): boolean {
  const bindings = progress.bindingsOf(step.block, element);
  return when?.isKnown(bindings) === true && unlessFaulty(() => when.test(bindings)) === false;
}

const conditionsOf = ({ when, block }: CallStep): (Expression | undefined)[] => [
  when,
  block.when,
  block.elementWhen,
];

/** Whether the step's arguments differ from each element to every other. */
function namesElements(step: CallStep, progress: Progress): boolean {
  const keyAt = (element: number): string =>
    keyOf(unlessFaulty(() => intendedArgs({ step, element }, progress).args) ?? null);
  const size = progress.knownSizeOf(step.block);
  return new Set(Array.from({ length: size }, (_, element) => keyAt(element))).size === size;
}

/** By element, the calls that were made, or that a person decided on. */
function pastCalls({ id, source }: CallStep, { stepStates }: Progress): [number, JsonObject][] {
  const sent = (stepStates.of(id).sentArgs ?? []).map((args, element) => ({ args, element }));
  return [...sent, ...(source.exceptions ?? [])].flatMap((each) =>
    each?.args && each.element !== undefined ? [[each.element, each.args]] : [],
  );
}

/** Whether one of those calls has another value than the step gives now. */
function differs(step: CallStep, { state: { progress }, tools }: Facts): boolean {
  const tool = tools.get(step.tool);
  return pastCalls(step, progress).some(
    ([element, args]) =>
      tool && progress.faultsAt(step, element, callOf(tool, args), true).some(({ foreign }) => foreign),
  );
}

/** Calls are tied to elements by position, so a list that has changed would repeat some elements and miss others. */
function hasShifted(block: Block, facts: Facts): boolean {
  const { progress } = facts.state;
  const past = isSuspect(block.forEach) ? block.members.flatMap((step) => pastCalls(step, progress)) : [];
  if (past.some(([element]) => element >= progress.knownSizeOf(block))) return true;

  return (
    past.length > 0 &&
    (!namesElements(block.members[0]!, progress) || block.members.some((step) => differs(step, facts)))
  );
}

const hasSuspectArguments = ({ envelope }: CallStep): boolean =>
  envelope.leaves.some(({ from }) => isSuspect(from));

/** A call that was passed over, and would now come after calls that had to follow it. */
function isOvertaken({ step, element }: Placement, lastStarted: number, { stepStates }: Progress): boolean {
  const hasHadCall = (other: CallStep): boolean => stepStates.of(other.id).states[element ?? 0] !== undefined;
  return (
    step.block.index < lastStarted ||
    step.block.members.some((other) => other.waitsFor.includes(step) && hasHadCall(other))
  );
}

/** An admitted call that stands in for the plan's own, which has other values now. */
function outdatedAdmission(slot: Slot, { state: { progress }, tools }: Facts): Divergence | undefined {
  const [admission, tool] = [replacementOf(slot, progress), tools.get(slot.step.tool)];
  const own = admission && tool && hasSuspectArguments(slot.step) ? ownCall(slot, tool, progress) : undefined;
  if (own?.kind !== "call" || admits(admission!, slot, own.call, progress, true)) return undefined;
  const message = `the call that was admitted has other values, since ${CAUSE}`;
  return divergenceOf("arguments", own.call, message, placeOf(slot));
}

/** The calls that were made under a `when` that is false now. */
function contradictedCalls(progress: Progress): Slot[] {
  return [...progress.plan.steps.values()].flatMap((step) => {
    const suspects = conditionsOf(step).filter(isSuspect);
    if (suspects.length === 0 || progress.knownSizeOf(step.block) === 0) return [];
    return progress.stepStates
      .of(step.id)
      .states.flatMap((state, element) =>
        state && suspects.some((when) => isFalseNow(when, { step, element }, progress))
          ? { step, element }
          : [],
      );
  });
}

/** What is left of such a call's element: all of its main calls if the group now leaves it out, and any with a doubtful `when`. */
function restOfElement(made: Slot, progress: Progress): Divergence[] {
  const {
    step: { block },
    element,
  } = made;
  const isLeftOut = [block.when, block.elementWhen].some((when) => isFalseNow(when, made, progress));
  const message = `this element was begun under a when that is now false, since ${CAUSE}. See the log, and finish it by hand if need be`;
  return block.members
    .filter(
      (step) =>
        step.required && !step.isDroppedAt(element) && !progress.stepStates.of(step.id).states[element],
    )
    .filter((step) =>
      step.phase === "steps"
        ? !progress.stepStates.stopped && (isLeftOut || isSuspect(step.when))
        : isSuspect(step.when) && isFalseNow(step.when, { step, element }, progress),
    )
    .map(({ tool, id }) => ({ kind: "order", tool, step: id, element, message }));
}

/** Going by the journal alone, since an element that was begun may no longer be in the list. */
function hasOpenCleanUp(block: Block, { stepStates }: Progress): boolean {
  const statesOf = ({ id }: CallStep): readonly unknown[] => stepStates.of(id).states;
  const last =
    block.members.findLast(({ phase }) => phase === "finally") ??
    block.members.findLast(({ phase }) => phase === "steps")!;
  return (
    hasOwnCompensation(block) &&
    block.members.some((step) => statesOf(step).some((state, element) => state && !statesOf(last)[element]))
  );
}

/** What a person must settle before such a run goes on. Approving drops what is left of a step, or admits the right call. */
export function inexactRunDivergences(facts: Facts): Divergence[] {
  const { plan, progress, ending } = facts.state;
  const contradicted = contradictedCalls(progress);
  const shifted = new Set(plan.blocks.filter((block) => hasShifted(block, facts)));
  const firstWrong = plan.blocks.find(
    (block) => shifted.has(block) || contradicted.some(({ step }) => step.block === block),
  );
  const miscalculated = [...plan.steps.values()].filter(
    (step) => progress.stepStates.of(step.id).started && hasSuspectArguments(step) && differs(step, facts),
  );
  const view: View = { progress, toolOf: ({ tool }) => facts.tools.get(tool) };
  const lastStarted = plan.blocks.findLastIndex((block) => block.inOrder && progress.hasStarted(block));

  return plan.blocks.flatMap((block): Divergence[] => {
    const steps = block.members.filter((step) => step.isRequired);
    if (steps.length === 0 || isLost(block, progress)) return [];
    const owes = block.phase !== "steps" || (block.index >= lastStarted && hasOpenCleanUp(block, progress));
    const warning = owes
      ? ". Its rollback and clean-up will NOT run: see the log, and make those calls by hand"
      : "";
    const place = { kind: "order", tool: steps[0]!.tool, step: block.id } as const;
    const stop = (why: string): Divergence[] => [{ ...place, message: `${why}, since ${CAUSE}${warning}` }];
    const upcoming = [...lookahead(view, steps)].filter(({ element }) => element !== undefined) as Slot[];
    // If a later block has started, this one was finished, and only calls that would be added to it matter.
    const isOpen = upcoming.length > 0 || owes || (!ending && block.index >= lastStarted);
    if (isOpen && shifted.has(block))
      return stop("its list cannot be shown to be the one that its calls were made for");
    if (upcoming.some((slot) => !slot.step.isRollback && isOvertaken(slot, lastStarted, progress)))
      return stop("it was passed over, and later steps have run");
    // It may be the other half of a choice, or the clean-up, of calls that were made by the wrong values.
    const isChosen = isSuspect(block.forEach) || steps.flatMap(conditionsOf).some(isSuspect);
    if (firstWrong && firstWrong !== block && block.index >= lastStarted && isChosen)
      return stop(
        `its list or when is in doubt: step ${firstWrong.id} made calls that it would not make now`,
      );
    // A read answered the wrong question, or a rollback or clean-up would not mirror the call that was made.
    const cause = miscalculated.find(({ id, reversibility, block: made }) =>
      upcoming.some(({ step }) =>
        reversibility === "reversible"
          ? step.names.includes(id) || block.reads.includes(made)
          : step.isCompensation && hasSuspectArguments(step),
      ),
    );
    if (cause) return stop(`it goes by step ${cause.id}, which was sent with other values`);
    const begun = new Map(
      contradicted.filter(({ step }) => step.block === block).map((slot) => [slot.element, slot]),
    );
    const rest =
      block.index >= lastStarted ? [...begun.values()].flatMap((slot) => restOfElement(slot, progress)) : [];
    return [...rest, ...upcoming.flatMap((slot) => outdatedAdmission(slot, facts) ?? [])];
  });
}
