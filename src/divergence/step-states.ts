import type { Json, JsonObject } from "../util/json.js";
import { Usage } from "./usage.js";

/** What has happened to a step's call for one element. */
export type Recorded =
  | "running"
  | "done"
  /** It ran, and its `expect` is false. */
  | "unexpected"
  /** It threw, and may yet be resolved or tried again. */
  | "failed"
  | "unknown"
  /** It failed, and the plan has moved on to its rollback. */
  | "failedFinal"
  /** A person chose to go on without it. */
  | "abandoned";

/** The facts about one step. They outlive amendments, which recompile the plan. */
class StepState {
  readonly states: (Recorded | undefined)[] = [];
  readonly results: (Json | undefined)[] = [];
  readonly usage = new Usage();
  /** Values that a model gave for open arguments, by element. */
  filled: Map<number, JsonObject> | undefined;
  /** Positions of the exceptions that have been used. */
  spent: Set<number> | undefined;
  started = false;
}

/** The facts about a run, from which its progress follows. */
export class StepStates {
  readonly #steps = new Map<string, StepState>();
  /** The number of the first call with each identity, for irreversible calls. */
  readonly sent = new Map<string, number>();
  now: Date | undefined;
  /** Set once nothing but rollback and clean-up may start. */
  stopped: "failed" | "ended" | undefined;

  of(id: string): StepState {
    let stepStates = this.#steps.get(id);
    if (!stepStates) this.#steps.set(id, (stepStates = new StepState()));
    return stepStates;
  }
}
