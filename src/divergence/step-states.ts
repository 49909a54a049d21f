import type { Json, JsonObject } from "../util/json.js";
import type { ReadOnly } from "../util/read-only.js";
import type { Block, CallStep } from "./compiled-plan.js";
import { UsageCounter, type Usage } from "./usage.js";

/** What has happened to a step's call for one element. */
export type Recorded =
  | "running"
  | "done"
  /** It ran, and its `expect` is false. */
  | "unexpected"
  /** A write threw, and may have done part of its work. It may yet be resolved or tried again. */
  | "failed"
  | "unknown"
  /** It failed, and the plan has moved on to its rollback. */
  | "failedFinal"
  /** A person chose to go on without it. */
  | "abandoned";

/** Another plan's call that has the same effect. */
export interface EarlierCall {
  plan: string;
  /** `in-doubt` waits for a person in that plan. `unsure` failed or was given up there, and may have had an effect. */
  standing: "made" | "in-doubt" | "unsure";
  /** It had the same `once` values, and other arguments. */
  differs?: true;
}

/** What a signed preview showed of one step: for each call, the arguments that expressions gave. */
export interface ShownValues {
  calls: JsonObject[];
  /** Where a call's other values follow from its row: for each call, what the plan reads of that row. */
  rows?: string[];
  /** Its list was not known, so one entry stands for all of its calls. */
  isUnlisted?: true;
}

export interface SignedValues extends ShownValues {
  /** How many calls the step had made before the signature. */
  before: number;
  /** By the key of a shown call's values, how many such calls have been sent since. */
  sent: Map<string, number>;
}

export interface ClosedBlock {
  round: number;
  /** It had not finished when its round ended, so it makes no further call. */
  isDropped: boolean;
}

/** What the journal says about one step. It outlives amendments, which recompile the plan. */
class StepState {
  /** By element. */
  readonly states: (Recorded | undefined)[] = [];
  readonly results: (Json | undefined)[] = [];
  readonly usage = new UsageCounter();
  /** Values that a model gave for open arguments, by element. */
  filled: Map<number, JsonObject> | undefined;
  /** By element, the other plan's call for which this one is left out. */
  leftOut: Map<number, EarlierCall> | undefined;
  /** Positions of the exceptions that have been used. */
  spent: Set<number> | undefined;
  started = false;
  /** For a step that was written after the run had started, the number of the last event before that. */
  writtenAfter = 0;
  /** How many of its calls were sent, less those that changed nothing and were given back. */
  sent = 0;
  /** How many of its calls were made, and not undone. */
  made = 0;
  /** Those of them that were writes. `escalate` can make one of a read. */
  writesMade = 0;
  /** How often the run went on although its `expect` was false. */
  passedFalse = 0;
  /** By element, whether its write may have taken effect. Kept for a plan with a rollback or clean-up. */
  wrote: boolean[] | undefined;
  /** By element, what version 0.1.0 sent. The expressions of the step may no longer give that. */
  sentArgs: (JsonObject | undefined)[] | undefined;
  /** By element, the arguments of a call from before an edit, as the schema got them. */
  argsBeforeEdit: (JsonObject | undefined)[] | undefined;
}

/** What the journal says about each step. A run's progress follows from this and the plan. */
export class StepStatesWriter {
  readonly #steps = new Map<string, StepState>();
  /** The first call with each identity, for irreversible calls, and the `writtenAfter` of a step that spelt it out. */
  readonly sent = new Map<string, { call: number; latest?: number; speltAfter: number | undefined }>();
  /** How often the values of each `once` have been sent. */
  readonly once = new Map<string, number>();
  /** By step, the values that the signed preview showed, and what has been used of them. */
  shown: ReadonlyMap<string, SignedValues> = new Map();
  /** How many writes of the main steps may have taken effect. */
  writes = 0;
  /** When the run started. */
  now: Date | undefined;
  /** How many rounds of a model's plan are over, and the main blocks that belong to them. */
  round = 0;
  closed: ReadonlyMap<string, ClosedBlock> = new Map();
  /** Set once nothing but rollback and clean-up may start. */
  stopped: "failed" | "ended" | undefined;
  /** By group, the elements that a live agent left halfway when it finished. They count as failed. */
  halfway: Record<string, number[]> | undefined;

  /** Takes over all that another has recorded, sharing nothing that a call would change. */
  copyFrom(other: StepStatesWriter): void {
    Object.assign(this, other, { sent: new Map(other.sent), once: new Map(other.once) });
    for (const [id, each] of other.#steps) {
      const { states, results, usage, spent, wrote, leftOut } = each;
      const copies = {
        states: [...states],
        results: [...results],
        usage: usage.clone(),
        spent: new Set(spent),
        wrote: wrote?.slice(),
        leftOut: leftOut && new Map(leftOut),
      };
      Object.assign(this.of(id), each, copies);
    }
  }

  of(id: string): StepState {
    let step = this.#steps.get(id);
    if (!step) this.#steps.set(id, (step = new StepState()));
    return step;
  }
}

export type StepStates = ReadOnly<StepStatesWriter, "of" | "copyFrom"> & {
  of(id: string): ReadOnly<StepState, "usage"> & { readonly usage: Usage };
};

/** The round in which a block was planned. The plan's rollback and clean-up belong to the first. */
export function roundOf({ id, phase }: Block, { closed, round }: StepStates): number {
  return phase === "steps" ? (closed.get(id)?.round ?? round) : 0;
}

/** Whether a person has dropped the slot's call, or it is left out because another plan has sent it. */
export function isDropped(step: CallStep, element: number, stepStates: StepStates): boolean {
  return step.isDroppedAt(element) || stepStates.of(step.id).leftOut?.has(element) === true;
}
