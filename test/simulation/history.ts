// A history is plain data: a plan, what goes wrong in the world, and what people and agents do.
// Nearly every key may be left out, which is how a history shrinks.

export const FORMULAS = {
  percent: { text: " * (1 + 50 / 100)", apply: (amount: number) => amount * 1.5 },
  brackets: {
    text: " - (1 + size(params.rows))",
    apply: (amount: number, rows: number) => amount - 1 - rows,
  },
};

export interface Step {
  id: string;
  /** A group has `members` in place of a tool. */
  tool?: string;
  members?: Step[];
  onFailure?: Step[];
  finally?: Step[];
  /** Runs for each row. */
  each?: boolean;
  concurrency?: number;
  amount?: number;
  max?: number;
  /** Where the amount comes from: "row", "open" (the agent chooses), or the id of a read. */
  from?: string;
  /** Works on the amount that comes from a row or a read. */
  formula?: keyof typeof FORMULAS;
  /** The id of a step whose token this one sends. */
  reads?: string;
  /** The id of a read whose text, which quotes a masked field, this one sends. */
  copies?: string;
  /** Sends a masked parameter. */
  phone?: boolean;
  /** "row", or the id of a read. */
  when?: string;
  expect?: boolean;
  optional?: boolean;
  after?: string[];
  limits?: { calls?: number; sum?: number; distinct?: boolean; repeat?: boolean };
}

export interface Row {
  id: string;
  amount: number;
  /** Makes `when: "row"` false. */
  stop?: boolean;
}

export interface Plan {
  steps: Step[];
  rows: Row[];
  onFailure?: Step[];
  finally?: Step[];
  defer?: boolean;
  budget?: number;
}

export interface Fault {
  /** The call that it strikes: see `refOf`. */
  ref: string;
  kind: string;
  /** How many attempts it strikes. Default: all. */
  times?: number;
}

export interface Edit {
  changes: string[];
  step: string;
  /** Starts from the stored document, with its amendments, and not from the author's file. */
  keep?: boolean;
}

export interface Event {
  do: "run" | "run_plan" | "agent" | "answer" | "cancel" | "expire" | "undo" | "revoke";
  continueOnError?: boolean;
  /** An agent makes the calls that are left, or those of this step whether made or not. */
  only?: string;
  /** It departs from the plan at this step. */
  stray?: { step: string; kind: string };
  parallel?: boolean;
  /** Through `guardedFunctions`, and not the guard. */
  asText?: boolean;
  end?: "finish" | "close";
  /** The answer to a plan, an amendment, a clean-up or an undo. Default: approve. */
  say?: "skip" | "reject";
  edit?: Edit;
  /** The answer to a call in doubt. Default: done. */
  resolve?: "retry" | "skip";
  result?: "good" | "bad";
  firstOnly?: boolean;
}

export interface History {
  plan: Plan;
  faults: Fault[];
  events: Event[];
  /** Standing approvals of `pay`. */
  scopes?: { max: number; calls?: number; sum?: number }[];
  /** The agent has a small budget. */
  tight?: boolean;
  /** Calls that are safe to repeat are tried twice. */
  retries?: boolean;
}

/** One call that a plan asks for. */
export interface Slot {
  step: Step;
  part: "steps" | "onFailure" | "finally";
  group?: Step;
  row?: Row;
  element: number;
  ref: string;
}

/** Every call carries this name, so the world knows which one it is without asking the engine. */
export const refOf = (step: Step, row?: Row) => (row ? `${step.id}:${row.id}` : step.id);

export const stepsOf = (holder: Plan | Step): Step[] =>
  [("steps" in holder ? holder.steps : holder.members) ?? [], holder.onFailure ?? [], holder.finally ?? []]
    .flat()
    .flatMap((step) => [step, ...stepsOf(step)]);

export function slotsOf(plan: Plan): Slot[] {
  const parts = ["steps", "onFailure", "finally"] as const;
  const slotsOfStep = (top: Step, part: Slot["part"]): Slot[] => {
    if (!top.each && !top.members) return [{ step: top, part, element: 0, ref: top.id }];
    return plan.rows.flatMap((row, element): Slot[] => {
      if (!top.members) return [{ step: top, part, row, element, ref: refOf(top, row) }];
      return parts.flatMap((part) =>
        (top[part === "steps" ? "members" : part] ?? []).map((step) => {
          return { step, part, group: top, row, element, ref: refOf(step, row) };
        }),
      );
    });
  };
  return parts.flatMap((part) => (plan[part] ?? []).flatMap((step) => slotsOfStep(step, part)));
}

/** The name of the call whose result a slot means by `steps.<id>`. */
export const sourceOf = ({ group, row }: Slot, id: string) =>
  group?.members?.some((member) => member.id === id) ? `${id}:${row?.id}` : id;

export const inputsOf = ({ from, reads, copies, when }: Step) =>
  [from, reads, copies, when].filter((id): id is string => !!id && id !== "row" && id !== "open");
