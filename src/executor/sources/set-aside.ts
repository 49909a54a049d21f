import type { Block, CompiledPlan, Slot } from "../../divergence/compiled-plan.js";
import type { Divergence } from "../../divergence/divergence.js";
import type { Progress } from "../../divergence/progress.js";
import { getOrCreate } from "../../util/maps.js";

/** The elements that a run leaves alone, after a failure or a divergence, while it goes on with the others. */
export class SetAside {
  /** By block id. `underWay` holds those that have had a call and are not finished. */
  readonly #blocks = new Map<string, { all: Set<number>; underWay: Set<number> }>();

  add(block: Block, element: number, progress: Progress): void {
    getOrCreate(this.#blocks, block.id, () => ({
      all: new Set<number>(),
      underWay: new Set<number>(),
    })).all.add(element);
    this.update(block, element, progress);
  }

  /** Follows a call of the element, since its rollback may have finished it. */
  update(block: Block, element: number, progress: Progress): void {
    const elements = this.#blocks.get(block.id);
    if (elements?.all.has(element))
      elements.underWay[progress.underWay(block).has(element) ? "add" : "delete"](element);
  }

  /** An element's rollback and clean-up still run. */
  readonly holds = ({ step, element }: Slot): boolean =>
    !step.isCompensation && this.#blocks.get(step.block.id)?.all.has(element) === true;

  readonly countUnderWay = ({ id }: Block): number => this.#blocks.get(id)?.underWay.size ?? 0;
}

/** Whether the plan lets the other elements go on before a person is asked about this one. */
export function isDeferred(
  { kind, step: id = "", element }: Divergence,
  { document, steps }: CompiledPlan,
): boolean {
  const step = steps.get(id);
  const isElement = element !== undefined && step?.block.forEach !== undefined && !step.isCompensation;
  return document.onDivergence === "defer" && kind !== "budget" && isElement;
}
