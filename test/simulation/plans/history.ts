// A history of several plans in one store, as data that can be shrunk.

/** Every plan allows an amount up to this. */
export const MOST = 50;

export interface Row {
  ref: string;
  amount: number;
}

/** One step, or a group of two, over a list. */
export interface Plan {
  tool: string;
  /** The tool of the group's second step. */
  second?: string;
  /** Its list, unless it `reads` the history's. */
  rows: Row[];
  reads?: boolean;
  concurrency?: number;
  /** The most that the first step's amounts may add up to. */
  sum?: number;
  lock?: string;
  defer?: boolean;
}

export interface Fault {
  ref: string;
  /** With `-late`, the call takes effect first. */
  kind: string;
  /** How many calls it strikes. Default: one. */
  times?: number;
}

export interface Event {
  /** After a `review`, the next `answer` signs that review, whatever has happened since. */
  do: "review" | "answer" | "run" | "agent" | "race" | "change" | "expire" | "renew" | "cancel" | "undo";
  plan: number;
  preview?: boolean;
  admit?: boolean;
  repeats?: "skip" | "send";
  /** The person drops the calls of a halt, or goes on without one that is in doubt. */
  skip?: boolean;
  continueOnError?: boolean;
  /** In a race, a live agent drives this event's plan. */
  asAgent?: boolean;
  parallel?: boolean;
  /** What the read gives from now on. */
  rows?: Row[];
}

export interface History {
  plans: Plan[];
  /** What the read gives at first. */
  rows: Row[];
  /** A scope covers `pay` and `mail`. */
  scoped?: boolean;
  retries?: boolean;
  faults: Fault[];
  events: Event[];
}

export const toolsOf = ({ tool, second }: Plan) => (second && second !== tool ? [tool, second] : [tool]);

/** Each step is named after its tool. */
export function planDocument(plan: Plan) {
  const steps = toolsOf(plan).map((tool, index) => ({
    id: tool,
    tool,
    envelope: { ref: { from: "item.ref" }, amount: { from: "item.amount", min: 0, max: MOST } },
    limits: { calls: 10, sum: index === 0 && plan.sum ? { amount: plan.sum } : undefined },
  }));
  const list = { forEach: plan.reads ? "steps.due.rows" : "params.rows", concurrency: plan.concurrency };
  const document = {
    goal: "Simulate",
    params: { rows: { type: "array" }, lock: { type: "string" } },
    lock: plan.lock && "params.lock",
    onDivergence: plan.defer ? "defer" : undefined,
    steps: [
      ...(plan.reads ? [{ id: "due", tool: "due" }] : []),
      steps.length > 1 ? { id: "group", ...list, steps } : { ...steps[0], ...list },
    ],
  };
  return JSON.parse(JSON.stringify(document));
}

export const SCOPE = {
  scope: "payouts",
  expires: "30d",
  allow: ["pay", "mail"].map((tool) => ({
    tool,
    envelope: { ref: { maxLength: 20 }, amount: { min: 0, max: MOST } },
    limits: { calls: 100 },
  })),
};
