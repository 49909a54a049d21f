// Plans and calls over a few small numbers, so that steps overlap and calls often nearly fit.
import fc from "fast-check";
import { planOf } from "../support/toolkit.js";
import { fits, slotsOf, takers } from "./model.js";

const TOOLS = ["pay", "pay", "pay", "send", "edit"];
const VALUES = [-3, 0, 1, 2, 3];
const value = fc.constantFrom(...VALUES);
const rarely = (arbitrary, odds = 4) =>
  fc.oneof({ arbitrary: fc.constant(undefined), weight: odds }, { arbitrary, weight: 1 });
const plain = (data) => JSON.parse(JSON.stringify(data));

/** How a step treats one argument. Without `open`, the executor knows every value. */
function argument(hasItem, open) {
  const bound = fc.oneof(
    fc.record({ in: fc.uniqueArray(value, { minLength: 1, maxLength: 3 }) }),
    fc.tuple(value, value).map((ends) => ({ min: Math.min(...ends), max: Math.max(...ends) })),
  );
  return fc.oneof(
    value.map((fixed) => ({ fixed })),
    bound.map((constraint) => ({
      constraint,
      fixed: open ? undefined : (constraint.min ?? constraint.in[0]),
    })),
    ...(open ? [bound.map((constraint) => ({ constraint: { ...constraint, optional: true } }))] : []),
    ...(open ? [fc.constant({ constraint: { min: -3, max: 3 } })] : []),
    ...(hasItem ? ["item", "item", "2 - item"].map((from) => fc.constant({ constraint: { from } })) : []),
  );
}

function callStep(hasItem, open) {
  const limits = fc.record({
    calls: hasItem ? fc.constantFrom(9, 9, 2, 1) : rarely(fc.constantFrom(2, 4), 1),
    sum: rarely(fc.record({ x: fc.constantFrom(3, 3, 4) }), 2),
    distinct: rarely(fc.constant(["x"]), 6),
    repeat: rarely(fc.constant(true)),
  });
  return fc
    .record({
      tool: fc.constantFrom(...TOOLS),
      x: argument(hasItem, open).filter(({ constraint }) => !constraint?.optional),
      y: rarely(argument(hasItem, open), 1),
      limits,
      required: rarely(fc.constant(false), 7),
      when: rarely(fc.constant(hasItem ? "item != 1" : "false"), 7),
      where: hasItem ? rarely(fc.constantFrom("args.x <= item", "item != 2"), 7) : fc.constant(undefined),
    })
    .map(({ x, y, ...step }) => ({
      ...step,
      args: { x: x.fixed, y: y?.fixed },
      envelope: { x: x.constraint, y: y?.constraint },
    }));
}

function block(open) {
  const forEach = fc
    .oneof(fc.shuffledSubarray(VALUES, { minLength: 3 }), fc.array(value, { maxLength: 3 }))
    .map((list) => JSON.stringify(list));
  const group = fc.record({
    forEach,
    steps: fc.array(callStep(true, open), { minLength: 1, maxLength: 3 }),
    concurrency: rarely(fc.constantFrom(1, 1, 2), 1),
    when: rarely(fc.constant("item != 0")),
  });
  const loop = fc.tuple(callStep(true, open), forEach).map(([step, list]) => ({ ...step, forEach: list }));
  return fc.oneof(callStep(false, open), callStep(false, open), loop, group);
}

/** Valid plans. `open` leaves values to a live agent. */
export function plans({ open = true, steps = 6 } = {}) {
  const after = fc.oneof(fc.constant(undefined), fc.constant([]), fc.array(fc.nat(), { maxLength: 2 }));
  return fc
    .array(fc.noBias(fc.tuple(block(open), after)), { minLength: 1, maxLength: steps, size: "max" })
    .map((blocks) => {
      const placed = blocks.map(([step, picks], index) => {
        const duties = blocks
          .slice(0, index)
          .flatMap(([{ required }], earlier) => (required === false ? [] : [`s${earlier}`]));
        const after = picks && [
          ...new Set(duties.length > 0 ? picks.map((pick) => duties[pick % duties.length]) : []),
        ];
        return {
          id: `s${index}`,
          ...step,
          after,
          steps: step.steps?.map((member, place) => ({ id: `s${index}_${place}`, ...member })),
        };
      });
      return plain(planOf(placed));
    });
}

const EVERY_CALL = [...new Set(TOOLS)].flatMap((tool) =>
  VALUES.flatMap((x) => [undefined, ...VALUES].map((y) => plain({ tool, args: { x, y } }))),
);

/** An agent that mostly makes a call that is due, and otherwise one that is early, repeated or stray. */
function transcript(plan, moves) {
  const slots = slotsOf(plan);
  const planned = EVERY_CALL.filter((call) => slots.some((slot) => fits(slot, call)));
  const history = [];
  const calls = [];
  for (const [kind, pick] of moves) {
    const turned = [...planned.slice(pick % planned.length), ...planned];
    const due = () => turned.find((call) => takers(plan, history, call).length > 0);
    const chosen = { due, planned: () => turned[0], again: () => calls[pick % calls.length] }[kind]?.();
    const call = chosen ?? EVERY_CALL[pick % EVERY_CALL.length];
    const [slot] = takers(plan, history, call);
    if (slot) history.push({ ...slot, args: call.args });
    calls.push(call);
  }
  return calls;
}

export function scenarios(options) {
  const move = fc.tuple(
    fc.constantFrom("due", "due", "due", "due", "planned", "planned", "again", "stray"),
    fc.noBias(fc.nat(999)),
  );
  return fc
    .tuple(plans(options), fc.noBias(fc.array(move, { minLength: 1, maxLength: 20, size: "max" })))
    .map(([plan, moves]) => ({ plan, calls: transcript(plan, moves) }));
}
