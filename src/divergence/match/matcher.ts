import type { Call } from "../../plan/call.js";
import type { Contracts } from "../../plan/tool-contract.js";
import { own } from "../../util/json.js";
import { memoFor } from "../../util/maps.js";
import type { CallStep } from "../compiled-plan.js";
import { isAdmitted, type Placement } from "../placement.js";
import type { Progress } from "../progress.js";
import { readinessOf, takesExtraCalls } from "../readiness.js";
import { identityOf, Projection } from "../usage.js";
import { AdmissionIndex } from "./admission-index.js";
import { loosenessOfStep } from "../looseness.js";
import { matchAt, type Match } from "./match.js";
import { MissExplainer } from "./miss-explainer.js";
import { ReadyIndex, type Candidates } from "./ready-index.js";

/** The tighter step takes a call, and of two that are equally tight, the earlier. */
function goesBefore(one: CallStep, other: CallStep): boolean {
  const position = (step: CallStep): number => step.block.members.indexOf(step);
  return (
    (loosenessOfStep(one) - loosenessOfStep(other) ||
      one.block.index - other.block.index ||
      position(one) - position(other)) < 0
  );
}

/** A place is best. After that comes an answer that asks no person. */
const PREFERENCE: Record<Match["kind"], number> = {
  step: 0,
  read: 0,
  early: 1,
  resend: 1,
  repeat: 1,
  diverge: 2,
};

/** Proposes the place in the plan for a live agent's call. It changes nothing. */
class Matcher {
  readonly #ready: ReadyIndex;
  readonly #admissions: AdmissionIndex;
  readonly #explainer: MissExplainer;

  constructor(
    private readonly progress: Progress,
    tools: Contracts,
  ) {
    this.#ready = new ReadyIndex(progress, tools);
    this.#admissions = new AdmissionIndex(progress.plan);
    this.#explainer = new MissExplainer(progress);
    for (const step of progress.plan.steps.values()) {
      if (!step.block.forEach && progress.stepStates.of(step.id).states[0] !== undefined)
        this.#ready.addExtra(step);
    }
  }

  /** The one place that the call could take, unchecked. Most calls have one, and `authorize` checks it anyway. */
  guess(call: Call): Placement | undefined {
    const buckets = this.#ready.bucketsFor(call);
    if (buckets.length !== 1 || buckets[0]!.length !== 1 || this.#admissions.placementsFor(call))
      return undefined;
    const { step, elements, first } = buckets[0]![0]!;
    if (elements.length - first !== 1) return undefined;
    const element = takesExtraCalls(step, this.progress) ? undefined : elements[first];
    return { step, element, exception: undefined };
  }

  match(call: Call): Match {
    const found = this.#admitted(call) ?? this.#tightestFit(call);
    if (found?.kind === "step") return found;
    const { plan, stepStates } = this.progress;
    if (call.reversibility === "reversible" && own(plan.resolved.reads, call.tool.name) !== undefined)
      return { kind: "read" };
    if (found && found.kind !== "diverge") return found;

    // A step that is used up may hide a later one, for which the call is merely early.
    const miss = found ? (this.#explainer.earlyForAnother(call) ?? found) : this.#explainer.explain(call);
    if (miss.kind !== "diverge") return miss;
    const first = stepStates.sent.get(identityOf(call.tool.name, call.args));
    if (first) return { kind: "resend", call: first.latest ?? first.call, divergence: miss.divergence };
    const block = plan.blockOf.get(miss.divergence.step ?? "");
    if (block && this.progress.isPassedOver(block)) miss.divergence.apart = true;
    return this.#explainer.leftToCleanUp(call) ?? miss;
  }

  #admitted(call: Call): Match | undefined {
    const progress = this.progress;
    let early: Match | undefined;
    for (const placement of this.#admissions.placementsFor(call) ?? []) {
      const isWaiting = readinessOf(placement, progress) === "early";
      if (!isAdmitted(placement, call, progress, isWaiting ? Projection.FROZEN : undefined)) continue;
      // A call that was admitted beside the slot's own is an extra once that slot is used.
      const match =
        matchAt(placement, call, progress) ?? matchAt({ ...placement, element: undefined }, call, progress);
      if (match?.kind === "step") return match;
      early ??= match;
    }
    return early;
  }

  /** The tightest step that takes the call or, failing that, why a step whose arguments fit does not. */
  #tightestFit(call: Call): Match | undefined {
    let best: Match | undefined;
    let bestStep: CallStep | undefined;
    for (const bucket of this.#ready.bucketsFor(call)) {
      for (let index = 0; index < bucket.length; index++) {
        const candidates = bucket[index]!;
        const { step } = candidates;
        if (best?.kind === "step" && !goesBefore(step, bestStep!)) continue;
        const match = this.#tryStep(candidates, call);
        if (candidates.first >= candidates.elements.length) bucket.splice(index--, 1);
        if (!match) continue;
        const gain = best ? PREFERENCE[best.kind] - PREFERENCE[match.kind] : 1;
        if (gain > 0 || (gain === 0 && goesBefore(step, bestStep!))) [best, bestStep] = [match, step];
      }
    }
    return best;
  }

  #tryStep(candidates: Candidates, call: Call): Match | undefined {
    const progress = this.progress;
    const { step, elements } = candidates;
    const isExtra =
      takesExtraCalls(step, progress) && progress.stepStates.of(step.id).usage.calls < step.bounds.calls;
    let crowded: Match | undefined;
    for (let position = candidates.first; position < elements.length; position++) {
      const element = elements[position]!;
      if (!isExtra && progress.stateOf(step, element) !== "ready") {
        if (position === candidates.first) candidates.first++;
        continue;
      }
      if (progress.faultsAt(step, element, call).length > 0) continue;
      const placement = { step, element: isExtra ? undefined : element, exception: undefined };
      if (crowded && !progress.underWay(step.block).has(element)) continue;
      const match = matchAt(placement, call, progress);
      if (match?.kind === "early") crowded = match;
      else if (match) return match;
    }
    return crowded;
  }
}

/** A matcher's indexes follow one progress, so each progress has its own. */
export const matcherOf = memoFor((progress: Progress, tools: Contracts) => new Matcher(progress, tools));
