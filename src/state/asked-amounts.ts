import { walkSteps, type PlacedStep, type Step } from "../plan/document.js";
import { Exact } from "../plan/expression-engine.js";
import { expressionOf, unlessFaulty, type Bindings } from "../plan/expression.js";
import { fixedValues } from "../plan/implied-defaults.js";
import { amountsIn, quantitiesByTool, quantitiesUnder, Sums, unitOf, type Sum } from "../plan/quantities.js";
import type { ResolvedPlan } from "../plan/resolved-plan.js";
import { secretOf } from "../plan/secret-reference.js";
import { own, type Json, type JsonObject } from "../util/json.js";
import { getOrCreate, increment, memoFor } from "../util/maps.js";
import { parseArgumentPath } from "../util/pointer.js";
import { argumentsByInput, tiedNames } from "./tied-names.js";

// What a plan asks for as it is written, for its row in a list. No row is checked: that takes a review.

export interface AskedAmount extends Sum {
  /** Whether `most` is the sum of values that the plan spells out, and not a bound. */
  isExact: boolean;
}

export interface StoredAmount extends AskedAmount {
  /** The arguments, parameters and fields whose masks must hide it. */
  tiedTo: string[];
}

function knownValue(source: string | undefined, bindings: Bindings): Json | undefined {
  return source === undefined
    ? undefined
    : unlessFaulty(() => {
        const expression = expressionOf(source);
        return expression.isKnown(bindings) ? expression.evaluate(bindings) : undefined;
      });
}

/** A place in a step's arguments that may hold quantities. */
interface Holder {
  path: string[];
  valueAt(this: void, bindings: Bindings): Json | undefined;
  /** What stands for a value that is not known: the most of each quantity in it. */
  ceilings: [name: string, most: number][];
}

function holdersOf(step: Step, schema: JsonObject, known: ReadonlySet<string>): Holder[] {
  const fixed = fixedValues(step, schema);
  const holders: Holder[] = [];
  for (const [key, constraint] of Object.entries(step.envelope ?? {})) {
    const { from, max } = constraint;
    const path = parseArgumentPath(key);
    const names = secretOf(constraint) ? [] : quantitiesUnder(schema, known, path);
    const ceilings = names.map((name): [string, number] => [name, typeof max === "number" ? max : Infinity]);
    if (names.length > 0) holders.push({ path, ceilings, valueAt: (bindings) => knownValue(from, bindings) });
  }
  const hasFixed = !amountsIn(fixed, known).next().done;
  return hasFixed ? [...holders, { path: [], ceilings: [], valueAt: () => fixed }] : holders;
}

/** By currency, how often each value comes. A long list repeats its values, and counting is far cheaper than exact arithmetic. */
function countValues(
  { args, envelope }: Step,
  holder: Holder,
  calls: readonly Bindings[],
): Map<Json, Map<Json | undefined, number>> {
  const counts = new Map<Json, Map<Json | undefined, number>>();
  for (const bindings of calls) {
    const currency = envelope?.currency ? knownValue(envelope.currency.from, bindings) : args?.currency;
    increment(
      getOrCreate(counts, currency ?? null, () => new Map<Json | undefined, number>()),
      holder.valueAt(bindings),
    );
  }
  return counts;
}

const alwaysRuns = ({ phase, step, group }: PlacedStep): boolean =>
  phase !== "onFailure" &&
  step.when === undefined &&
  step.required !== false &&
  (!group || alwaysRuns(group));

function askedBy(
  placed: PlacedStep,
  { params, tools }: ResolvedPlan,
  known: ReadonlySet<string>,
): AskedAmount[] {
  const { step, group } = placed;
  const tool = step.tool!;
  const holders = holdersOf(step, own(tools, tool)!.input, known);
  if (holders.length === 0) return [];
  const { forEach } = group?.step ?? step;
  const resultOf = (): undefined => undefined;
  const list = knownValue(forEach, { params, resultOf });
  // Without a known list, one call stands for as many as the limit allows.
  const [items, times] = Array.isArray(list) ? [list, 1] : [[undefined], step.limits?.calls ?? 1];
  const calls = items.map((item) => ({ params, resultOf, item }));
  const isCounted = alwaysRuns(placed) && (Array.isArray(list) || (forEach === undefined && times === 1));

  const sums = new Sums();
  const open = new Set<string>();
  for (const holder of holders)
    for (const [currency, values] of countValues(step, holder, calls))
      for (const [value, count] of values)
        for (const [name, amount] of value === undefined
          ? holder.ceilings
          : amountsIn(value, known, holder.path)) {
          if (value === undefined) open.add(name);
          const each = isCounted && value !== undefined ? new Exact(amount) : Exact.max(amount, 0);
          sums.add(tool, name, unitOf({ currency }), each.times(count * times));
        }
  return sums.list().map((sum) => {
    const isExact = isCounted && !open.has(sum.argument);
    const limit = isExact ? undefined : own(step.limits?.sum, sum.argument);
    return {
      ...sum,
      isExact,
      ...(limit !== undefined && { most: Exact.min(sum.most ?? Infinity, limit).toFixed() }),
    };
  });
}

export const askedAmounts = memoFor((resolved: ResolvedPlan): StoredAmount[] => {
  const steps = [...walkSteps(resolved.document)].filter(({ step }) => step.tool !== undefined);
  const quantities = quantitiesByTool(steps.map(({ step }) => step));
  const feeds = argumentsByInput(steps);
  const sums = new Sums();
  const notes = new Map<string, { isExact: boolean; tiedTo: Set<string> }>();
  for (const placed of steps.filter(({ step }) => own(resolved.classes, step.id) !== "reversible")) {
    const tool = placed.step.tool!;
    for (const { argument, unit, most = Infinity, isExact } of askedBy(placed, resolved, quantities(tool))) {
      sums.add(tool, argument, unit, most);
      const note = getOrCreate(notes, `${tool} ${argument}`, () => ({ isExact, tiedTo: new Set<string>() }));
      note.isExact &&= isExact;
      for (const name of tiedNames(placed, argument, feeds)) note.tiedTo.add(name);
    }
  }
  return sums.list().map((sum) => {
    const { isExact, tiedTo } = notes.get(`${sum.tool} ${sum.argument}`)!;
    return { ...sum, isExact: isExact && sum.most !== undefined, tiedTo: [...tiedTo] };
  });
});
