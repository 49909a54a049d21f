import type { Slot } from "../../divergence/compiled-plan.js";
import type { Progress } from "../../divergence/progress.js";

/** Proposes which of the plan's own slots to start, and in what order. */
export interface SlotOrder {
  /** A slot that may start now. Its element is then busy until `release`. */
  next(progress: Progress, isSetAside: (slot: Slot) => boolean): Slot | undefined;
  release(slot: Slot): void;
}
