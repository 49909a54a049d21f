import { budgetDivergence, budgetOf } from "../../authorizer/budget.js";
import type { Facts } from "../../authorizer/decision.js";
import { haltingDivergence, lookahead, runView, upcomingAt } from "../../authorizer/lookahead.js";
import type { Block, Slot } from "../../divergence/compiled-plan.js";
import type { Divergence } from "../../divergence/divergence.js";
import { needsValues } from "../../divergence/planned-call.js";
import type { Progress } from "../../divergence/progress.js";
import { Projection } from "../../divergence/usage.js";

export interface AdvanceResult {
  divergences: Divergence[];
  /** Calls that lack only the values that a model supplies. */
  open: Slot[];
}

/** Whether a slot lacks open values, and everything that the model is to see is there. */
function isReadyForValues(slot: Slot, progress: Progress): boolean {
  if (slot.step.isCompensation || !needsValues(slot, progress)) return false;
  const bindings = progress.bindingsOf(slot.step.block, slot.element);
  return slot.step.shownResults.every((id) => bindings.resultOf(id) !== undefined);
}

/** Looks ahead before a write. A block is looked at again only when a result that it reads has arrived. */
export class AdvanceCheck {
  readonly #stale: Set<Block>;
  readonly #callsAhead = new Map<Block, number>();
  #cursor = 0;

  constructor(readonly progress: Progress) {
    this.#stale = new Set(progress.plan.blocks.filter(({ required }) => required));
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

  get staleBlocks(): ReadonlySet<Block> {
    return this.#stale;
  }

  markStale(block: Block): void {
    this.#stale.add(block);
  }

  /** `tool` is that of the write that waits. */
  run(facts: Facts, tool: string): AdvanceResult {
    const [view, projection] = [runView(facts), new Projection()];
    const result: AdvanceResult = { divergences: [], open: [] };
    for (const block of this.isStale ? [...this.#stale].sort((one, other) => one.index - other.index) : []) {
      let calls = 0;
      for (const upcoming of lookahead(view, block.members, projection)) {
        const { step, element } = upcoming;
        const divergence = haltingDivergence(upcoming);
        if (divergence) result.divergences.push(divergence);
        if (element === undefined) continue;
        if (!step.isRollback) calls++;
        if (!upcoming.divergence && isReadyForValues({ step, element }, this.progress))
          result.open.push({ step, element });
      }
      this.#callsAhead.set(block, calls);
    }
    this.#stale.clear();

    const { maxCalls } = budgetOf(facts);
    if (maxCalls === undefined) return result;
    let needed = facts.state.spend.calls;
    for (const [block, calls] of this.#callsAhead)
      if (this.progress.underWay(block).size === 0) needed += calls;
    if (needed > maxCalls) result.divergences.push(budgetDivergence("maxCalls", maxCalls, needed, tool));
    return result;
  }

  /** Checks the later calls of one element, which may have become known through its own results. */
  within({ step, element }: Slot, facts: Facts): Divergence[] {
    const { members } = step.block;
    return members.slice(members.indexOf(step) + 1).flatMap((member) => {
      const readsSibling = member.names.some((id) => this.progress.plan.steps.get(id)?.block === step.block);
      if (!readsSibling || !member.required || member.isCompensation) return [];
      return upcomingAt({ step: member, element }, runView(facts), Projection.FROZEN)?.divergence ?? [];
    });
  }
}
