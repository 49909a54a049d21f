import type { Block, CallStep, Slot } from "../divergence/compiled-plan.js";
import type { Divergence } from "../divergence/divergence.js";
import { willBeCalled } from "../divergence/foreseeable.js";
import { stuckDivergence } from "../divergence/match/blockers.js";
import { useOf } from "../divergence/placement.js";
import type { Progress } from "../divergence/progress.js";
import type { Usage } from "../divergence/usage.js";
import { ExpressionError } from "../plan/expression.js";
import type { Allowance } from "../state/scope-state.js";
import type { Foreseen, Judge } from "./judge.js";

function memo<Key, Value>(make: (key: Key) => Value): (key: Key) => Value {
  const made = new Map<Key, Value>();
  return (key) => made.get(key) ?? made.set(key, make(key)).get(key)!;
}

const isRollback = (step: CallStep): boolean =>
  step.phase === "onFailure" || step.block.phase === "onFailure";

export interface RemainingWork {
  /** By block, for each block that was looked at. */
  divergences: Map<Block, Divergence[]>;
  /** Calls that lack only the values that a model supplies. */
  open: Slot[];
  /** How many calls are sure to come. */
  calls: number;
}

/** Checks the calls that can be told in advance. A block is looked at again only when a result that it reads arrives. */
export class Foresight {
  readonly progress: Progress;
  readonly #judge: Judge;
  readonly #stale = new Set<Block>();
  readonly #callsAhead = new Map<Block, number>();
  #cursor = 0;

  constructor(progress: Progress, judge: Judge) {
    this.progress = progress;
    this.#judge = judge;
    for (const block of progress.plan.blocks) if (block.required) this.#stale.add(block);
  }

  get isStale(): boolean {
    const { finished } = this.progress;
    for (; this.#cursor < finished.length; this.#cursor++) {
      const block = finished[this.#cursor]!;
      this.#stale.delete(block);
      this.#callsAhead.delete(block);
      for (const dependent of block.dependents) if (dependent.required) this.#stale.add(dependent);
    }
    return this.#stale.size > 0;
  }

  lookAgainAt(block: Block): void {
    this.#stale.add(block);
  }

  look(now: number): RemainingWork {
    const outlook: RemainingWork = { divergences: new Map(), open: [], calls: 0 };
    const scopeUsage = memo((allowance: Allowance) => allowance.usageAt(now).clone());
    for (const block of this.isStale ? [...this.#stale].sort((one, other) => one.index - other.index) : []) {
      outlook.divergences.set(block, this.#lookAt(block, now, scopeUsage, outlook.open));
    }
    this.#stale.clear();
    if (this.#judge.budget.maxCalls === undefined) return outlook;
    for (const [block, calls] of this.#callsAhead)
      if (this.progress.underWay(block).size === 0) outlook.calls += calls;
    return outlook;
  }

  /** The later calls of one element, which may have become known through its own results. */
  lookWithin({ step, element }: Slot, now: number): Divergence[] {
    const { members } = step.block;
    return members.slice(members.indexOf(step) + 1).flatMap((member) => {
      const readsSibling = member.names.some((id) => this.progress.plan.steps.get(id)?.block === step.block);
      if (!readsSibling || !member.required || member.isCompensation) return [];
      const foreseen: Foreseen = {
        usage: this.progress.stepStates.of(member.id).usage,
        scopeUsage: (allowance) => allowance.usageAt(now),
      };
      const found = this.#lookAtSlot({ step: member, element }, now, foreseen, false);
      return typeof found === "object" ? found : [];
    });
  }

  #lookAt(block: Block, now: number, scopeUsage: Foreseen["scopeUsage"], open: Slot[]): Divergence[] {
    const { progress } = this;
    let count: number;
    try {
      const isOff = block.when?.isKnown(progress.bindings) && !block.when.test(progress.bindings);
      count = isOff || progress.isDoomed(block) ? 0 : (progress.itemsOf(block)?.length ?? 0);
    } catch (error) {
      if (!(error instanceof ExpressionError)) throw error;
      return block.phase === "steps"
        ? [stuckDivergence({ block, step: undefined, element: undefined, message: error.message })]
        : [];
    }

    const divergences: Divergence[] = [];
    const members = block.members.filter((member) => member.required);
    const tallies = members.map((member): Usage => progress.stepStates.of(member.id).usage.clone());
    let calls = 0;
    for (let element = 0; element < count; element++) {
      for (const [position, step] of members.entries()) {
        const slot = { step, element };
        const found = this.#lookAtSlot(
          slot,
          now,
          { usage: tallies[position]!, scopeUsage },
          !isRollback(step),
        );
        if (found === undefined) continue;
        if (!isRollback(step)) calls++;
        if (found === "open" && !step.isCompensation) open.push(slot);
        if (typeof found !== "object") continue;
        // A rollback reads results that depend on how the run fails, so only a call that can be built is checked.
        if (found.args || !step.isCompensation) divergences.push(found);
        if (!found.args) break;
      }
    }
    this.#callsAhead.set(block, calls);
    return divergences;
  }

  /** Undefined if the call may never be made. */
  #lookAtSlot(
    slot: Slot,
    now: number,
    foreseen: Foreseen,
    counts: boolean,
  ): Divergence | "fits" | "open" | undefined {
    const { step, element } = slot;
    try {
      if (willBeCalled(this.progress, slot) !== true) return undefined;
    } catch (error) {
      if (!(error instanceof ExpressionError)) throw error;
      return stuckDivergence({ block: step.block, step, element, message: error.message });
    }
    const decision = this.#judge.slot(slot, now, foreseen);
    if (decision.verdict !== "allow") {
      const { args, reversibility, later = [] } = decision.divergence;
      // If a person admits this call, a later copy of it is a duplicate.
      if (counts && args && reversibility)
        foreseen.usage.add(step.bounds, {
          ...useOf(step, { args, reversibility, later }, undefined),
          only: [],
        });
      return decision.divergence;
    }
    const { call, exception, allowance } = decision;
    if (counts && (step.block.forEach || allowance)) {
      foreseen.usage.add(step.bounds, useOf(step, call, exception));
      if (allowance) foreseen.scopeUsage(allowance).add(allowance.bounds, call);
    }
    return call.later.length > 0 && isReadyToFill(this.progress, slot) ? "open" : "fits";
  }
}

/** Whether a slot lacks open values, and everything that the model is to see is there. */
export function isReadyToFill(progress: Progress, { step, element }: Slot): boolean {
  if (!step.hasOpenArguments || progress.stepStates.of(step.id).filled?.has(element)) return false;
  const bindings = progress.bindingsOf(step.block, element);
  return step.shownResults.every((id) => bindings.resultOf(id) !== undefined);
}
