// Plans that several scenarios share.
import { pay, read, send, set } from "../support/calls.mjs";

/** One step for each call. */
export const stepsOf = (...calls) => ({
  steps: calls.map((call, index) => ({ id: `step_${index + 1}`, ...call })),
});

export const [A, B, C] = [pay("A", 10), pay("B", 20), pay("C", 30)];
export const ONE = stepsOf(A);
export const THREE = stepsOf(A, B, C);

export const WITH_CLEAN_UP = { ...stepsOf(A, B), finally: [{ id: "clean_up", ...send("over") }] };

/** Pays each row of the parameter `rows`. */
export const batch = (step, plan) => ({
  params: { rows: { type: "array" } },
  steps: [
    {
      id: "pay",
      tool: "pay",
      forEach: "params.rows",
      envelope: { to: { from: "item.to" }, amount: { from: "item.amount", max: 50 } },
      limits: { calls: 10 },
      ...step,
    },
  ],
  ...plan,
});
export const rowsOf = (...calls) => ({ params: { rows: calls.map(({ args }) => args) } });

/** The invoice's total is 100, so the second step is out of bounds, and that shows only after the first. */
export const overBound = (max = 50) =>
  stepsOf(
    A,
    read("invoice"),
    { tool: "pay", args: { to: "B" }, envelope: { amount: { from: "steps.step_2.total", max } } },
    C,
  );

export const TWO_CHANGES = stepsOf(set("first"), set("second"));
