import type { Block, Slot } from "../../divergence/compiled-plan.js";
import type { Progress } from "../../divergence/progress.js";
import { getOrCreate } from "../../util/maps.js";
import type { SlotOrder } from "./planned-calls.js";

interface BlockQueue {
  /** The next element that has not been looked at. */
  cursor: number;
  /** Elements that are under way and between two calls. */
  idle: number[];
  /** Elements that an earlier run left halfway, the last first. Each is finished before another begins. */
  resumed: number[];
  busy: Set<number>;
}

const MOST_READS_AHEAD = 8;

/** A read that the plan lets run early, and whose result tells more about the writes to come. */
function isWorthRunningAhead({ inOrder, required, members }: Block): boolean {
  return (
    !inOrder &&
    required &&
    members.every(
      (step) => step.reversibility === "reversible" && !step.source.wait && (step.isNamed || step.expect),
    )
  );
}

/** The plan's own order: block after block, and in each as many elements at once as its `concurrency` allows. */
export class Scheduler implements SlotOrder {
  readonly #queues = new Map<string, BlockQueue>();
  #progress: Progress | undefined;
  #ahead = new Set<Block>();
  #cursor = 0;

  next(progress: Progress, isSetAside: (slot: Slot) => boolean): Slot | undefined {
    if (progress !== this.#progress) this.#restart(progress);
    for (; this.#cursor < progress.readySteps.length; this.#cursor++) {
      const { block } = progress.readySteps[this.#cursor]!;
      if (isWorthRunningAhead(block)) this.#ahead.add(block);
    }
    let reading = 0;
    for (const block of this.#ahead) {
      const slot = this.#nextIn(block, progress, isSetAside);
      if (slot) return slot;
      if (this.#queueOf(block).busy.size === 0) this.#ahead.delete(block);
      else if (++reading === MOST_READS_AHEAD) break;
    }
    const { frontier } = progress;
    return reading > 0 || !frontier ? undefined : this.#nextIn(frontier, progress, isSetAside);
  }

  release({ step, element }: Slot): void {
    const queue = this.#queueOf(step.block);
    queue.busy.delete(element);
    queue.idle.push(element);
    if (isWorthRunningAhead(step.block)) this.#ahead.add(step.block);
  }

  #restart(progress: Progress): void {
    this.#progress = progress;
    this.#ahead = new Set();
    this.#cursor = 0;
    for (const queue of this.#queues.values()) queue.cursor = 0;
    for (const block of progress.open)
      this.#queueOf(block).resumed = [...progress.underWay(block)].sort((one, other) => other - one);
  }

  #queueOf({ id }: Block): BlockQueue {
    return getOrCreate(this.#queues, id, () => ({ cursor: 0, idle: [], resumed: [], busy: new Set() }));
  }

  #nextIn(block: Block, progress: Progress, isSetAside: (slot: Slot) => boolean): Slot | undefined {
    const queue = this.#queueOf(block);
    const count = progress.sizeOf(block);
    while (queue.busy.size < (block.source.concurrency ?? 1)) {
      const element =
        queue.idle.shift() ?? queue.resumed.pop() ?? (queue.cursor < count ? queue.cursor++ : undefined);
      if (element === undefined) return undefined;
      if (queue.busy.has(element)) continue;
      const step = block.members.find(
        (member) => member.required && progress.stateOf(member, element) === "ready",
      );
      if (!step || isSetAside({ step, element })) continue;
      queue.busy.add(element);
      return { step, element };
    }
    return undefined;
  }
}
