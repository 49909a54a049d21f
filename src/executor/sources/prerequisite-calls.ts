import { hasOwnCompensation, type CallStep, type Slot } from "../../divergence/compiled-plan.js";
import type { Progress } from "../../divergence/progress.js";
import type { SlotOrder } from "./planned-calls.js";

/** Whether it is a read that may be the last call after a group's writes, and so come before its clean-up. */
function isClosingRead(step: CallStep): boolean {
  const { members } = step.block;
  if (!hasOwnCompensation(step.block) || step.phase !== "steps" || !step.isRequired || step.hasOpenArguments)
    return false;
  const isWrite = (each: CallStep): boolean =>
    each.phase === "steps" && each.required && each.reversibility !== "reversible";
  const at = members.indexOf(step);
  return (
    !isWrite(step) &&
    members.slice(0, at).some(isWrite) &&
    members.slice(at).every((each) => !isWrite(each) || each.when)
  );
}

/** The slots that are run for a live agent: the reads that its calls wait for, and an element's rollback or clean-up. */
export class PrerequisiteCalls implements SlotOrder {
  #slots: Slot[] = [];
  #first = 0;
  #busy = 0;
  #progress: Progress | undefined;
  #cursor = 0;
  #closingReads: Slot[] = [];

  add(reads: readonly Slot[], progress: Progress): void {
    this.#catchUp(progress);
    this.#slots = [...this.#slots.slice(this.#first), ...reads];
    this.#first = 0;
  }

  /** An agent may make such reads itself. Once it moves on to another write, they are run for it. */
  addClosingReads(progress: Progress): void {
    this.#catchUp(progress);
    if (this.#closingReads.length > 0) this.add(this.#closingReads.splice(0), progress);
  }

  hasWork(progress: Progress): boolean {
    this.#catchUp(progress);
    for (let slot; (slot = this.#slots[this.#first]); this.#first++) {
      if (progress.stateOf(slot.step, slot.element) === "ready") return true;
    }
    return false;
  }

  next(progress: Progress, isSetAside: (slot: Slot) => boolean): Slot | undefined {
    while (this.hasWork(progress)) {
      const slot = this.#slots[this.#first]!;
      if (this.#busy >= (slot.step.block.source.concurrency ?? 1)) return undefined;
      this.#first++;
      if (isSetAside(slot)) continue;
      this.#busy++;
      return slot;
    }
    return undefined;
  }

  release(slot: Slot): void {
    this.#busy--;
    // It may still be ready, as after its open values were written.
    this.#slots.push(slot);
  }

  /** Forgets the reads that were asked for. Rollback and clean-up stay queued. */
  dropReads(): void {
    this.#slots = this.#slots.slice(this.#first).filter(({ step }) => step.isCompensation);
    this.#first = this.#busy = 0;
  }

  /** The plan's own rollback and clean-up are left for the end of the run. */
  #catchUp(progress: Progress): void {
    if (progress !== this.#progress) {
      [this.#progress, this.#cursor, this.#first] = [progress, 0, 0];
      [this.#slots, this.#closingReads] = [[], []];
    }
    for (; this.#cursor < progress.readySteps.length; this.#cursor++) {
      const step = progress.readySteps[this.#cursor]!;
      const slot = { step, element: progress.readyElements[this.#cursor]! };
      const { phase, isRequired, block } = slot.step;
      if (phase !== "steps" && isRequired && block.phase === "steps") this.#slots.push(slot);
      else if (isClosingRead(slot.step)) this.#closingReads.push(slot);
    }
  }
}
