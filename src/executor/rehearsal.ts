import type { Deps } from "../deps.js";
import type { Slot } from "../divergence/compiled-plan.js";
import type { ResolvedPlan } from "../plan/resolved-plan.js";
import type { PlanEvent } from "../state/events.js";
import { PlanState } from "../state/plan-state.js";
import type { Timed } from "../store/stream.js";
import type { Json } from "../util/json.js";
import { intentOf, unmetExpectation } from "./flight.js";
import { Judge, type Allowed } from "./judge.js";

/** A run of a plan, as if it were signed, that is stored nowhere and has no way to reach a tool. */
export class Rehearsal extends PlanState {
  readonly judge: Judge;
  readonly now: number;

  constructor(
    resolved: ResolvedPlan,
    { tools, policyOf, clock }: Pick<Deps, "tools" | "policyOf" | "clock">,
  ) {
    super(resolved.store, "rehearsal");
    this.now = clock();
    this.judge = new Judge(this, tools, policyOf(resolved.agent.name), new Map());
    this.#apply({
      type: "submitted",
      sealed: resolved,
      requester: { name: "" },
      origin: { author: "person" },
    });
    this.approval = { by: "signature", revision: 1 };
    this.#apply({ type: "started", holder: "", mode: "executor" });
  }

  /** Plays an allowed call and its result. If that breaks the step's `expect`, nothing is used up and the reason is returned. */
  play(allowed: Allowed, result: Json): string | undefined {
    this.#apply(intentOf(allowed, ""));
    const record = this.calls.unsettled.get(this.seq)!;
    const unexpected = unmetExpectation(this, record, result);
    const isRead = record.reversibility === "reversible";
    this.#apply({
      type: "outcome",
      call: record.number,
      status: unexpected && isRead ? "not-done" : "done",
      result,
      unexpected,
    });
    return unexpected;
  }

  /** Plays a read whose result nothing depends on. False if something does. */
  assume(slot: Slot): boolean {
    const decision = slot.step.isNamed || slot.step.expect ? undefined : this.judge.slot(slot, this.now);
    if (decision?.verdict === "allow") this.play(decision, null);
    return decision?.verdict === "allow";
  }

  #apply(event: PlanEvent): void {
    const timed = event as Timed<PlanEvent>;
    timed.at = this.now;
    this.fold(timed);
    this.seq++;
  }
}
