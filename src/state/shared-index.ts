import type { CompiledPlan } from "../divergence/compiled-plan.js";
import type { Script } from "../store/driver.js";
import { writeEffect } from "../store/effects.js";
import { giveLock, takeLock } from "../store/locks.js";
import type { CallRecord } from "./call-record.js";
import { effectChangeOf, keyIn } from "./effects.js";

interface IndexedPlan {
  readonly number: number;
  readonly plan: CompiledPlan;
  readonly holdsLock: boolean;
}

/** The name under which a plan's `lock` is stored. */
export function lockNameOf({ lock, resolved }: CompiledPlan): string | undefined {
  return lock === undefined ? undefined : keyIn(resolved, `lock ${lock}`);
}

/** Gathers what a plan's new events change for other plans: its effects, and its lock. */
export class SharedIndex {
  readonly touched = new Set<CallRecord>();
  #lock: "taken" | "changed" | undefined;

  /** Only a start takes the lock, since only a start has checked that it is free. */
  noteChange(isStart: boolean): void {
    this.#lock = isStart ? "taken" : (this.#lock ?? "changed");
  }

  take(state: IndexedPlan): Script<unknown>[] {
    const { number, plan } = state;
    const scripts: Script<unknown>[] = [];
    for (const call of this.touched) {
      const change = effectChangeOf(call, plan.resolved);
      if (change) scripts.push(writeEffect(number, change));
    }
    const name = this.#lock && lockNameOf(plan);
    if (name && !state.holdsLock) scripts.push(giveLock(name, number));
    else if (name && this.#lock === "taken") scripts.push(takeLock(name, number));
    this.touched.clear();
    this.#lock = undefined;
    return scripts;
  }
}
