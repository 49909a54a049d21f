import type { Call } from "../../plan/call.js";
import { unlessFaulty } from "../../plan/expression.js";
import { own } from "../../util/json.js";
import type { CallStep, Slot } from "../compiled-plan.js";
import type { DivergenceKind } from "../divergence.js";
import type { Fault } from "../envelope.js";
import { argumentsDivergence, diverge, placeOf, type Placement } from "../placement.js";
import { isSlotsOwn } from "../planned-call.js";
import type { Progress, SlotState } from "../progress.js";
import { matchAt, tooEarly, type Match, type Miss } from "./match.js";
import { NearIndex } from "./near-index.js";

interface Comparison extends Placement {
  state: SlotState;
  faults: Fault[];
}

/** Among steps that a call is equally near, the one that it could still become comes first. */
const USEFULNESS: Partial<Record<SlotState, number>> = {
  ready: 0,
  waiting: 1,
  dropped: 4,
  lost: 4,
  skipped: 6,
};
/** A call that only breaks a bound of a later step is that step's, and not another call of the one that is ready. */
const rank = ({ faults, state }: Comparison): number =>
  faults.length * 10 +
  (USEFULNESS[state] ?? 5) +
  (state === "ready" || state === "waiting" ? 2 * Number(faults.some(({ foreign }) => foreign)) : 0);

const PASSED_OVER: Partial<Record<SlotState, { kind: DivergenceKind; why: string }>> = {
  dropped: { kind: "order", why: "had this call dropped from the plan" },
  lost: { kind: "order", why: "will not run: what must come before it failed or was dropped" },
  skipped: { kind: "tool", why: "does not apply: its when is false, or its list is empty" },
  faulty: { kind: "expectation", why: "has a when that cannot be evaluated" },
};

/** Says why a call fits no slot that is ready, by comparing it with the nearest ones. */
export class MissExplainer {
  readonly #near: NearIndex;

  constructor(private readonly progress: Progress) {
    this.#near = new NearIndex(progress);
  }

  /** Set if the plan's clean-up is sure to make this very call. Admitting it would have it made twice. */
  leftToCleanUp(call: Call): Miss | undefined {
    const progress = this.progress;
    const isDue = (step: CallStep, element: number): boolean => {
      const bindings = progress.bindingsOf(step.block, element);
      return (
        ["ready", "waiting"].includes(progress.stateOf(step, element)) &&
        [step.block.when, step.when].every(
          (when) => !when || (when.isKnown(bindings) && unlessFaulty(() => when.test(bindings))),
        ) &&
        isSlotsOwn({ step, element }, call, progress)
      );
    };
    const elementsOf = ({ phase, block }: CallStep): number[] => {
      if (phase !== "steps") return [...progress.underWay(block)];
      return block.forEach ? [...Array(progress.knownSizeOf(block)).keys()] : [0];
    };
    const step = progress.plan.byTool
      .get(call.tool.name)
      ?.find(
        (each) =>
          each.isCleanUp &&
          each.isRequired &&
          !progress.willBePassedOver(each.block) &&
          elementsOf(each).some((element) => isDue(each, element)),
      );
    const message = `Step ${step?.id} is the plan's clean-up, and makes this call for you when its time comes.`;
    return step && { kind: "early", step: step.id, message, reads: [] };
  }

  /** Set if the call may fit a slot that is not ready yet. */
  earlyForAnother(call: Call, near: readonly Comparison[] = this.#nearTo(call)): Miss | undefined {
    const isFitting = ({ state, faults }: Comparison): boolean => state === "waiting" && faults.length === 0;
    let fitting = near.filter(isFitting);
    if (fitting.length === 0) {
      const unindexed = this.#near.unindexed(call.tool.name).map((slot) => this.#compareSlot(slot, call));
      fitting = unindexed.filter(isFitting).slice(0, 1);
    }
    const misses = fitting.map((place) => tooEarly(place, this.progress));
    return misses.find(({ reads }) => reads.length > 0) ?? misses[0];
  }

  explain(call: Call): Match {
    const progress = this.progress;
    const near = this.#nearTo(call);
    const nearest = near.reduce<Comparison | undefined>(
      (best, next) => (best && rank(best) <= rank(next) ? best : next),
      undefined,
    );
    if (!nearest) {
      const kind = progress.plan.byTool.has(call.tool.name) ? "main " : "";
      return own(progress.plan.resolved.reads, call.tool.name) === undefined
        ? diverge("tool", call, `no ${kind}step of the plan calls ${call.tool.name}`)
        : diverge("reversibility", call, `this call is ${call.reversibility}, and only reads were approved`);
    }

    const { step, element, state, faults } = nearest;
    const forAnother = faults.length > 0 || state !== "ready" ? this.earlyForAnother(call, near) : undefined;
    if (forAnother) return forAnother;
    if (faults.length === 0) return this.#explainFitting(nearest, call);
    const isItsElement =
      !step.block.forEach ||
      !faults.some((fault) => fault.foreign) ||
      this.#near.identifies(step, element ?? -1, call.args);
    // To show how it differs from a call that will not be made would present that one as approved.
    const passedOver = isItsElement && this.#passedOver(nearest, call);
    if (passedOver) return passedOver;
    const isOpen = isItsElement && (state === "ready" || state === "waiting");
    return {
      kind: "diverge",
      divergence: argumentsDivergence({ step, element: isOpen ? element : undefined }, call, faults),
      reads: state === "waiting" ? tooEarly(nearest, progress).reads : undefined,
    };
  }

  /** The arguments fit, so the state of the slot is the reason. */
  #explainFitting(nearest: Comparison, call: Call): Match {
    const { step, element, state } = nearest;
    const progress = this.progress;
    const { id } = step;

    // The comparison passed over what was not known, which is too lenient for a call that is to be made.
    const fits = element !== undefined && progress.faultsAt(step, element, call).length === 0;
    const match = fits ? matchAt({ step, element }, call, progress) : undefined;
    if (match) return match;
    const passedOver = this.#passedOver(nearest, call);
    if (passedOver) return passedOver;
    if ((state === "ready" && !step.required) || (step.block.phase === "steps" && progress.hasBegunCleanUp))
      return diverge("order", call, `step ${id} comes before a clean-up that has run`, { step: id });
    if (state === "ready") {
      const message = `an amendment has replaced this call of step ${id}`;
      return diverge("limit", call, message, placeOf({ step, element }));
    }
    const used = step.block.forEach
      ? "this element has had its call"
      : `the limit of ${step.bounds.calls} is used up`;
    return diverge("limit", call, `${used} in step ${id}`, { step: id });
  }

  #passedOver({ step, element = -1, state, faults }: Comparison, call: Call): Miss | undefined {
    const { id } = step;
    const earlier = faults.length === 0 && this.progress.stepStates.of(id).leftOut?.get(element);
    if (earlier && isSlotsOwn({ step, element }, call, this.progress))
      return { kind: "repeat", earlier, call, placement: undefined };
    const passedOver = PASSED_OVER[state];
    return passedOver && diverge(passedOver.kind, call, `step ${id} ${passedOver.why}`, { step: id });
  }

  #nearTo(call: Call): Comparison[] {
    return this.#near.steps(call.tool.name, call.args).flatMap((step) => this.#compare(step, call));
  }

  #compare(step: CallStep, call: Call): Comparison[] {
    const progress = this.progress;
    const { block } = step;
    const count = progress.knownSizeOf(block);
    if (count === 0) {
      const state = progress.statusOf(block) === "waiting" ? "waiting" : progress.stateOf(step, 0);
      const faults = step.envelope.faults(call, progress.bindings, true);
      const isEmpty = state === "waiting" && progress.statusOf(block) === "finished";
      return [{ step, element: undefined, state: isEmpty ? "skipped" : state, faults }];
    }
    return (block.forEach ? this.#near.elements(step, count, call.args) : [0]).map((element) =>
      this.#compareSlot({ step, element }, call),
    );
  }

  #compareSlot({ step, element }: Slot, call: Call): Comparison {
    const state = this.progress.stateOf(step, element);
    const faults = this.progress.faultsAt(step, element, call, state !== "ready");
    return { step, element, state, faults };
  }
}
