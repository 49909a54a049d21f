import type { Facts } from "../authorizer/decision.js";
import { isLost, lookahead, type View } from "../authorizer/lookahead.js";
import { admits, replacementOf } from "../divergence/admission.js";
import { hasOwnCompensation, type Block, type CallStep, type Slot } from "../divergence/compiled-plan.js";
import { divergenceOf, type Divergence } from "../divergence/divergence.js";
import { placeOf, type Placement } from "../divergence/placement.js";
import { ownCall } from "../divergence/planned-call.js";
import type { Progress } from "../divergence/progress.js";
import { callOf } from "../plan/call.js";
import type { JsonObject } from "../util/json.js";
import { toPointer } from "../util/pointer.js";

// Version 0.1.0 miscalculated some expressions. A run's progress is worked out from its expressions, so a run
// that 0.1.0 left open goes on only where the right values agree with what has happened.

const CAUSE = "version 0.1.0 worked out its expressions differently";

/** Division, a parenthesis after an operator, a long number or a conversion. */
const MAY_BE_MISCALCULATED = /[/%]|[-+*=]\s*\(|\.\d{10}|\d{16}|\de-\d|\b(u?int|round|sum|double)\(/i;

/** Calls are tied to elements by position, so a list that has changed would repeat some elements and miss others. */
function hasShifted(step: CallStep, { state: { progress }, tools }: Facts): boolean {
  const { block, id, envelope, source } = step;
  const tool = tools.get(step.tool);
  if (!tool || !block.forEach || block.forEach.path) return false;
  // A calculated argument may differ by itself, so it identifies the element only where nothing else does.
  const fromItem = envelope.leaves.filter(({ from }) => from?.variables.has("item"));
  const copied = fromItem.filter(({ from }) => from!.path);
  const identifying =
    copied.length > 0 || !MAY_BE_MISCALCULATED.test(block.forEach.source) ? copied : fromItem;
  const differs = (args: JsonObject | undefined, element: number): boolean =>
    args !== undefined &&
    (element >= progress.knownSizeOf(block) ||
      progress
        .faultsAt(step, element, callOf(tool, args), true)
        .some(({ foreign, path }) => foreign && identifying.some((leaf) => toPointer(leaf.path) === path)));
  return (
    (progress.stepStates.of(id).sentArgs ?? []).some(differs) ||
    (source.exceptions ?? []).some(
      ({ args, element, later }) =>
        element !== undefined && !later && Object.keys(args).length > 0 && differs(args, element),
    )
  );
}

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
  const own = admission && tool && ownCall(slot, tool, progress);
  if (own?.kind !== "call" || admits(admission!, slot, own.call, progress, true)) return undefined;
  const message = `the call that was admitted has other values, since ${CAUSE}`;
  return divergenceOf("arguments", own.call, message, placeOf(slot));
}

/** The next call of each element that was begun, and that its group's `when` now leaves out. */
function abandonedElements(block: Block, progress: Progress): Divergence[] {
  const mains = block.members.filter((step) => step.phase === "steps" && step.required);
  const { states } = progress.stepStates.of(mains[0]?.id ?? "");
  return states.flatMap((state, element): Divergence[] => {
    const next = mains.find(({ id }) => progress.stepStates.of(id).states[element] === undefined);
    if (!state || !next || next.isDroppedAt(element) || progress.stateOf(next, element) !== "skipped")
      return [];
    if (next.when && !progress.isPassedOver(block) && !block.elementWhen) return [];
    const message = `this element was begun and is now left out, since ${CAUSE}. See the log, and finish it by hand if need be`;
    return [{ kind: "order", tool: next.tool, step: next.id, element, message }];
  });
}

/** What a person must settle before such a run goes on. Approving drops what is left of a step, or admits the right call. */
export function inexactRunDivergences(facts: Facts): Divergence[] {
  const { plan, progress, ending } = facts.state;
  const view: View = { progress, toolOf: ({ tool }) => facts.tools.get(tool) };
  const lastStarted = plan.blocks.findLastIndex((block) => block.inOrder && progress.hasStarted(block));

  return plan.blocks.flatMap((block): Divergence[] => {
    const steps = block.members.filter((step) => step.calculates && step.isRequired);
    if (steps.length === 0 || isLost(block, progress)) return [];
    const hasOpenCleanUp = hasOwnCompensation(block) && progress.underWay(block).size > 0;
    const warning = hasOpenCleanUp
      ? ". Its own rollback and clean-up will NOT run: see the log, and make those calls by hand"
      : "";
    const place = { kind: "order", tool: steps[0]!.tool, step: block.id } as const;
    const stop = (why: string): Divergence[] => [{ ...place, message: `${why}, since ${CAUSE}${warning}` }];
    const upcoming = [...lookahead(view, steps)].filter(({ element }) => element !== undefined) as Slot[];
    // If a later block has started, this one was finished, and only calls that would be added to it matter.
    const isOpen = upcoming.length > 0 || (!ending && block.index >= lastStarted);
    if (isOpen && steps.some((step) => hasShifted(step, facts)))
      return stop("its list is not the one that its calls were made for");
    if (upcoming.some((slot) => !slot.step.isRollback && isOvertaken(slot, lastStarted, progress)))
      return stop("it was passed over, and later steps have run");
    const abandoned = !ending && block.index >= lastStarted ? abandonedElements(block, progress) : [];
    return [...abandoned, ...upcoming.flatMap((slot) => outdatedAdmission(slot, facts) ?? [])];
  });
}
