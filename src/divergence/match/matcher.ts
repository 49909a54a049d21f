import type { Contracts } from "../../plan/tool-contract.js";
import { jsonEqual, own } from "../../util/json.js";
import { valueAt } from "../../util/pointer.js";
import type { CallStep, Slot } from "../compiled-plan.js";
import { divergenceOf, type Call, type Divergence } from "../divergence.js";
import type { Fault } from "../envelope.js";
import { argumentsDivergence, checkFitting, type Placement } from "../placement.js";
import type { Progress, SlotState } from "../progress.js";
import { identityOf } from "../usage.js";
import { blockerOf, blockerWithin, stuckDivergence } from "./blockers.js";
import { NearIndex } from "./near-index.js";
import { ReadyIndex, type Candidates } from "./ready-index.js";

export type Verdict =
  | ({ verdict: "allow" } & Placement)
  /** With `reads`, the answer may change once those have run. */
  | { verdict: "diverge"; divergence: Divergence; reads?: Slot[] }
  | { verdict: "invalid"; message: string; step?: string; reads?: Slot[]; early?: true; resends?: number };

export const ALREADY_MADE = "This exact call was already made, and was not sent again.";

interface Comparison {
  step: CallStep;
  /** Absent while the step's list is not known, or is empty. */
  element: number | undefined;
  state: SlotState;
  faults: Fault[];
}

/** Among steps that a call is equally near, the one that it could still become comes first. */
const USEFULNESS: Partial<Record<SlotState, number>> = {
  ready: 0,
  waiting: 1,
  dropped: 2,
  lost: 2,
  skipped: 4,
};
const rank = ({ faults, state }: Comparison): number => faults.length * 10 + (USEFULNESS[state] ?? 3);
const tightness = (step: CallStep): number => step.looseness + (step.isRequired ? 0 : 0.001);

/** The tighter step takes a call, and of two that are equally tight, the earlier. */
function goesBefore(one: CallStep, other: CallStep): boolean {
  const position = (step: CallStep): number => step.block.members.indexOf(step);
  return (
    (tightness(one) - tightness(other) ||
      one.block.index - other.block.index ||
      position(one) - position(other)) < 0
  );
}

/** Whether the plan spells out this very call for the step, and does not merely leave room for it. */
function isSpeltOut({ envelope, hasOpenArguments }: CallStep, { args }: Call): boolean {
  return (
    !hasOpenArguments &&
    envelope.leaves.every(
      ({ source, path }) => source !== "args" || jsonEqual(valueAt(args, path), valueAt(envelope.args, path)),
    )
  );
}

/** Finds the place in the plan for a call that a live agent proposes. It changes nothing. */
export class Matcher {
  readonly progress: Progress;
  readonly #ready: ReadyIndex;
  readonly #near: NearIndex;
  readonly #admissions = new Map<string, [step: CallStep, exception: number][]>();

  constructor(progress: Progress, tools: Contracts) {
    this.progress = progress;
    this.#ready = new ReadyIndex(progress, tools);
    this.#near = new NearIndex(progress);
    for (const step of progress.plan.steps.values()) {
      for (const [index, { action, args, later }] of (step.source.exceptions ?? []).entries()) {
        if (action !== "admit" || later || step.isCompensation) continue;
        const identity = identityOf(step.tool, args);
        this.#admissions.set(identity, [...(this.#admissions.get(identity) ?? []), [step, index]]);
      }
      if (!step.block.forEach && progress.stepStates.of(step.id).states[0] !== undefined)
        this.#ready.fileExtra(step);
    }
  }

  check(call: Call): Verdict {
    const placed = this.#admitted(call) ?? this.#tightestFit(call);
    if (placed?.verdict === "allow") return placed;
    const { plan, stepStates } = this.progress;
    if (call.reversibility === "reversible" && own(plan.resolved.reads, call.tool.name) !== undefined)
      return { verdict: "allow" };
    if (placed?.verdict === "invalid") return placed;

    // A step that is used up may hide a later one, for which the call is merely early.
    const explained = (placed && this.#earlyForAnother(call)) ?? placed ?? this.#explain(call);
    const resends =
      call.reversibility === "irreversible"
        ? stepStates.sent.get(identityOf(call.tool.name, call.args))
        : undefined;
    if (resends === undefined || explained.verdict !== "diverge") return explained;
    const { step } = explained.divergence;
    return {
      verdict: "invalid",
      message: ALREADY_MADE,
      step,
      resends,
    };
  }

  #admitted(call: Call): Verdict | undefined {
    if (this.#admissions.size === 0) return undefined;
    for (const [step, exception] of this.#admissions.get(identityOf(call.tool.name, call.args)) ?? []) {
      if (this.progress.stepStates.of(step.id).spent?.has(exception)) continue;
      const { element, replaces } = step.source.exceptions![exception]!;
      const state = element === undefined ? undefined : this.progress.stateOf(step, element);
      if (state === "waiting" || this.progress.statusOf(step.block) === "waiting")
        return this.#early(step, element);
      const isFree = state === "ready" || state === "dropped" || state === "lost" || state === "skipped";
      // It was admitted in place of a call that has been made since.
      if (!isFree && element !== undefined && (replaces ?? step.block.forEach)) continue;
      return { verdict: "allow", step, element: isFree ? element : undefined, exception };
    }
    return undefined;
  }

  /** The tightest step that takes the call or, failing that, why a step whose arguments fit does not. */
  #tightestFit(call: Call): Verdict | undefined {
    let best: (Verdict & Placement) | undefined;
    let refusal: { step: CallStep; verdict: Verdict } | undefined;
    for (const bucket of this.#ready.bucketsFor(call)) {
      for (let index = 0; index < bucket.length; index++) {
        const candidates = bucket[index]!;
        const { step } = candidates;
        if (best && !goesBefore(step, best.step!)) continue;
        const verdict = this.#tryStep(step, candidates, call);
        if (candidates.first >= candidates.elements.length) bucket.splice(index--, 1);
        if (verdict?.verdict === "allow") best = verdict;
        else if (
          verdict &&
          (!refusal ||
            (verdict.verdict === refusal.verdict.verdict
              ? goesBefore(step, refusal.step)
              : verdict.verdict === "invalid"))
        )
          refusal = { step, verdict };
      }
    }
    return best ?? refusal?.verdict;
  }

  #tryStep(step: CallStep, candidates: Candidates, call: Call): Verdict | undefined {
    const { progress } = this;
    const { block } = step;
    const { usage } = progress.stepStates.of(step.id);
    const takesMore =
      !block.forEach &&
      usage.calls < step.bounds.calls &&
      !progress.stepStates.stopped &&
      !progress.isPassedOver(block);
    let crowded: Verdict | undefined;
    for (let position = candidates.first; position < candidates.elements.length; position++) {
      const element = candidates.elements[position]!;
      const isDue = progress.stateOf(step, element) === "ready";
      if (!isDue && !takesMore) {
        if (position === candidates.first) candidates.first++;
        continue;
      }
      if (step.envelope.faults(call, progress.bindingsOf(block, element)).length > 0) continue;
      const { concurrency = Infinity } = block.source;
      const underWay = progress.underWay(block);
      if (underWay.size < concurrency || underWay.has(element))
        return this.#fit(step, isDue ? element : undefined, call);
      crowded ??= this.#crowded(step);
    }
    return crowded;
  }

  /** A resend must not pass as the call of a second step that has room for it. */
  #fit(step: CallStep, element: number | undefined, call: Call): Verdict {
    const { stepStates } = this.progress;
    const verdict = checkFitting(step, element, call, this.progress, stepStates.of(step.id).usage);
    if (
      verdict.verdict !== "allow" ||
      call.reversibility !== "irreversible" ||
      step.bounds.repeat ||
      isSpeltOut(step, call)
    )
      return verdict;
    const resends = stepStates.sent.get(identityOf(step.tool, call.args));
    return resends === undefined
      ? verdict
      : { verdict: "invalid", message: ALREADY_MADE, step: step.id, resends };
  }

  #crowded({ block, id }: CallStep): Verdict {
    const blockers = Array.from(this.progress.underWay(block), (element) =>
      blockerWithin(this.progress, block, element),
    );
    const message = `Too early: ${block.id} allows ${block.source.concurrency} at a time. Finish step ${blockers[0]!.step} of what is under way first.`;
    return {
      verdict: "invalid",
      message,
      step: id,
      reads: blockers.flatMap(({ reads }) => reads),
      early: true,
    };
  }

  #nearTo(call: Call): Comparison[] {
    return this.#near.steps(call.tool.name, call.args).flatMap((step) => this.#compare(step, call));
  }

  /** Set if the call may fit a slot that is not due yet. Running the reads of any such slot may tell more. */
  #earlyForAnother(call: Call, near: readonly Comparison[] = this.#nearTo(call)): Verdict | undefined {
    const isFitting = ({ state, faults }: Comparison): boolean => state === "waiting" && faults.length === 0;
    let fitting = near.filter(isFitting);
    if (fitting.length === 0) {
      const unindexed = this.#near.unindexed(call.tool.name).map((slot) => this.#compareSlot(slot, call));
      fitting = unindexed.filter(isFitting).slice(0, 1);
    }
    const verdicts = fitting.map(({ step, element }) => this.#early(step, element));
    return verdicts.find(({ reads }) => reads.length > 0) ?? verdicts[0];
  }

  #early(step: CallStep, element: number | undefined): Verdict & { reads: Slot[] } {
    const blocker = blockerOf(this.progress, step, element);
    // What comes first can never begin, so waiting would not help.
    const stuck = this.progress.stuck.find((each) => !each.step && each.block.id === blocker.step);
    if (stuck) return { verdict: "diverge", divergence: stuckDivergence(stuck), reads: [] };
    const message = `Too early: step ${blocker.step} comes before step ${step.id}.`;
    return { verdict: "invalid", message, step: step.id, reads: blocker.reads, early: true };
  }

  #explain(call: Call): Verdict {
    const near = this.#nearTo(call);
    const nearest = near.reduce<Comparison | undefined>(
      (best, next) => (best && rank(best) <= rank(next) ? best : next),
      undefined,
    );
    const diverge = (...parts: Parameters<typeof divergenceOf>): Verdict => ({
      verdict: "diverge",
      divergence: divergenceOf(...parts),
    });
    if (!nearest) {
      const isEscalatedRead = own(this.progress.plan.resolved.reads, call.tool.name) !== undefined;
      if (isEscalatedRead)
        return diverge(
          "reversibility",
          call,
          `this call is ${call.reversibility}, and only reads were approved`,
        );
      return diverge("tool", call, `no step of the plan calls ${call.tool.name}`);
    }

    const { step, element, state, faults } = nearest;
    const forAnother = faults.length > 0 || state !== "ready" ? this.#earlyForAnother(call, near) : undefined;
    if (forAnother) return forAnother;
    const early = state === "waiting" ? this.#early(step, element) : undefined;
    if (faults.length > 0) {
      const isItsElement =
        !step.block.forEach ||
        !faults.some((fault) => fault.foreign) ||
        this.#near.identifies(step, element ?? -1, call.args);
      const isDue = element !== undefined && isItsElement && (state === "ready" || state === "waiting");
      return {
        verdict: "diverge",
        divergence: argumentsDivergence({ step, element: element ?? 0 }, call, faults, isDue),
        reads: early?.reads,
      };
    }
    const place = { step: step.id, element };
    switch (state) {
      case "ready":
        return this.#fit(step, element, call);
      case "dropped":
        // Only the diverging call was dropped. One that keeps to the plan is still approved.
        return (
          this.#revive(step, element, call) ??
          diverge("order", call, "this call was dropped from the plan", place)
        );
      case "lost":
        return diverge("order", call, `what must come before step ${step.id} failed or was dropped`, place);
      case "skipped":
        return diverge(
          "tool",
          call,
          `step ${step.id} does not apply: its when is false, or its list is empty`,
          place,
        );
      case "faulty":
        return diverge("expectation", call, `the when of step ${step.id} cannot be evaluated`, place);
      default: {
        const subject = step.block.forEach
          ? "this element has had its call"
          : `the limit of ${step.bounds.calls} is used up`;
        return diverge("limit", call, `${subject} in step ${step.id}`, { step: step.id });
      }
    }
  }

  #revive(step: CallStep, element: number | undefined, call: Call): Verdict | undefined {
    const { progress } = this;
    if (element === undefined || progress.stepStates.stopped) return undefined;
    const identity = identityOf(step.tool, call.args);
    if (step.exceptionsOf(element).some(([, { args }]) => identityOf(step.tool, args) === identity))
      return undefined;
    if (!step.waitsFor.every((other) => progress.stateOf(other, element) === "done")) return undefined;
    const bindings = progress.bindingsOf(step.block, element);
    if (step.when || step.block.elementWhen || step.envelope.faults(call, bindings).length > 0)
      return undefined;
    return this.#fit(step, element, call);
  }

  #compare(step: CallStep, call: Call): Comparison[] {
    const { progress } = this;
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
    const faults = step.envelope.faults(
      call,
      this.progress.bindingsOf(step.block, element),
      state !== "ready",
    );
    return { step, element, state, faults };
  }
}
