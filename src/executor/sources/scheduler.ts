import type { Block, Slot } from "../../divergence/compiled-plan.js";
import type { Progress } from "../../divergence/progress.js";
import type { PlanState } from "../../state/plan-state.js";

/** Which slots to start, and in what order. */
export interface Agenda {
  /** A slot that may start now. Its element is then busy until `release`. */
  next(state: PlanState): Slot | undefined;
  release(slot: Slot): void;
  /** Leaves the element alone for the rest of this walk, but for its rollback and clean-up. */
  setAside(block: Block, element: number): void;
}

interface Lane {
  /** The next element that has not been looked at. */
  cursor: number;
  /** Elements that are under way and between two calls. */
  idle: number[];
  busy: Set<number>;
  aside: Set<number> | undefined;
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
export class PlanOrder implements Agenda {
  readonly #lanes = new Map<string, Lane>();
  #progress: Progress | undefined;
  #ahead = new Set<Block>();
  #cursor = 0;

  next({ progress }: PlanState): Slot | undefined {
    if (progress !== this.#progress) this.#restart(progress);
    for (; this.#cursor < progress.readySteps.length; this.#cursor++) {
      const { block } = progress.readySteps[this.#cursor]!;
      if (isWorthRunningAhead(block)) this.#ahead.add(block);
    }
    let reading = 0;
    for (const block of this.#ahead) {
      const slot = this.#nextIn(block, progress);
      if (slot) return slot;
      if (this.#laneOf(block).busy.size === 0) this.#ahead.delete(block);
      else if (++reading === MOST_READS_AHEAD) break;
    }
    const { frontier } = progress;
    return reading > 0 || !frontier ? undefined : this.#nextIn(frontier, progress);
  }

  release({ step, element }: Slot): void {
    const lane = this.#laneOf(step.block);
    lane.busy.delete(element);
    lane.idle.push(element);
    if (isWorthRunningAhead(step.block)) this.#ahead.add(step.block);
  }

  setAside(block: Block, element: number): void {
    (this.#laneOf(block).aside ??= new Set()).add(element);
  }

  #restart(progress: Progress): void {
    this.#progress = progress;
    this.#ahead = new Set();
    this.#cursor = 0;
    for (const lane of this.#lanes.values()) lane.cursor = 0;
  }

  #laneOf({ id }: Block): Lane {
    let lane = this.#lanes.get(id);
    if (!lane) this.#lanes.set(id, (lane = { cursor: 0, idle: [], busy: new Set(), aside: undefined }));
    return lane;
  }

  #nextIn(block: Block, progress: Progress): Slot | undefined {
    const lane = this.#laneOf(block);
    const count = progress.sizeOf(block);
    while (lane.busy.size < (block.source.concurrency ?? 1)) {
      const element = lane.idle.shift() ?? (lane.cursor < count ? lane.cursor++ : undefined);
      if (element === undefined) return undefined;
      if (lane.busy.has(element)) continue;
      const isAside = lane.aside?.has(element) ?? false;
      const step = block.members.find(
        (member) => member.required && progress.stateOf(member, element) === "ready",
      );
      if (!step || (isAside && !step.isCompensation)) continue;
      lane.busy.add(element);
      return { step, element };
    }
    return undefined;
  }
}

/** The slots that are run for a live agent: these reads, then any rollback or clean-up that has become due. */
export class Errands implements Agenda {
  #slots: Slot[] = [];
  #first = 0;
  #busy = 0;
  #progress: Progress | undefined;
  #cursor = 0;

  add(slots: readonly Slot[]): void {
    this.#slots = [...this.#slots.slice(this.#first), ...slots];
    this.#first = 0;
  }

  /** Whether there is anything to run. A plan's own rollback and clean-up wait for the end of the run. */
  hasWork({ progress }: PlanState): boolean {
    if (progress !== this.#progress)
      [this.#progress, this.#cursor, this.#slots, this.#first] = [progress, 0, [], 0];
    for (; this.#cursor < progress.readySteps.length; this.#cursor++) {
      const step = progress.readySteps[this.#cursor]!;
      if (step.phase !== "steps" && step.isRequired && step.block.phase === "steps")
        this.#slots.push({ step, element: progress.readyElements[this.#cursor]! });
    }
    return this.#first < this.#slots.length;
  }

  next(state: PlanState): Slot | undefined {
    while (this.hasWork(state)) {
      const slot = this.#slots[this.#first]!;
      if (this.#busy >= (slot.step.block.source.concurrency ?? 1)) return undefined;
      this.#first++;
      if (state.progress.stateOf(slot.step, slot.element) !== "ready") continue;
      this.#busy++;
      return slot;
    }
    return undefined;
  }

  release(slot: Slot): void {
    this.#busy--;
    // It is passed over unless it is still due, as after its open values were filled.
    this.#slots.push(slot);
  }

  setAside(block: Block, element: number): void {
    this.#slots = this.#slots
      .slice(this.#first)
      .filter((slot) => slot.step.block !== block || slot.element !== element || slot.step.isCompensation);
    this.#first = 0;
  }
}
