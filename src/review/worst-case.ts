import type { Decimal } from "decimal.js";
import { Exact } from "../plan/expression-engine.js";
import { schemasAt } from "../plan/json-schema.js";
import { own, type Json } from "../util/json.js";
import { parseArgumentPath, valueAt } from "../util/pointer.js";
import { count, figure } from "../util/words.js";
import { computedValue, type CallView } from "./arguments.js";
import { knownBounds } from "./bounds.js";
import { isQuantity, Sums, sumSentences, unitOf } from "./quantities.js";
import type { Review, ReviewStep } from "./review.js";

export type Totals = Review["totals"];

/** The call's arguments that are worth adding up. */
export function quantitiesOf({ envelope, schema }: CallView, summed: ReadonlySet<string>): string[] {
  const isNumeric = (name: string): boolean => {
    const path = parseArgumentPath(name);
    const { min, max } = envelope.leaves.find((leaf) => leaf.name === name)?.constraint ?? {};
    const types = schemasAt(schema, path).flatMap(({ type }) => type ?? []);
    return (
      typeof valueAt(envelope.args, path) === "number" ||
      (min ?? max) !== undefined ||
      types.some((type) => type === "number" || type === "integer")
    );
  };
  const names = new Set([...envelope.fixed, ...envelope.leaves.map(({ name }) => name)]);
  return [...names].filter((name) => isQuantity(name, summed) && isNumeric(name));
}

function onlyValue(view: CallView, name: string): Json | undefined {
  const leaf = view.envelope.leaves.find((each) => each.name === name);
  return leaf ? computedValue(leaf, view) : own(view.envelope.args, name);
}

/** The currency, if every call must name the same one. */
export function fixedUnit(view: CallView): string | undefined {
  return unitOf({ currency: onlyValue(view, "currency") ?? null });
}

/** The most that an argument can add up to over some calls, under its bounds and what is `left` of its sum. */
export function mostOf(view: CallView, name: string, calls: number, left: Decimal.Value = Infinity): Decimal {
  const value = onlyValue(view, name);
  const leaf = view.envelope.leaves.find((each) => each.name === name);
  const { max, in: members } = leaf ? knownBounds(leaf.constraint, view.bindings) : {};
  const ceilings = [
    value === undefined ? Infinity : typeof value === "number" ? value : 0,
    typeof max === "number" ? max : Infinity,
    Array.isArray(members)
      ? members.reduce<number>((most, each) => Math.max(most, typeof each === "number" ? each : 0), 0)
      : Infinity,
  ];
  return calls === 0
    ? new Exact(0)
    : Exact.min(new Exact(Math.max(Math.min(...ceilings), 0)).times(calls), left);
}

type Counted = Pick<ReviewStep, "flags" | "calls" | "sums"> & Partial<Pick<ReviewStep, "reversibility">>;

export function totalsOf(steps: readonly Counted[]): Totals {
  const totals = { irreversible: 0, seenOutside: 0, undoable: 0, reads: 0 };
  const sums = new Sums();
  for (const { reversibility, flags, calls, sums: own } of steps) {
    if (reversibility) totals[reversibility === "reversible" ? "reads" : reversibility] += calls;
    if (flags.includes("SEEN OUTSIDE")) totals.seenOutside += calls;
    if (calls > 0) sums.addAll(own);
  }
  return { ...totals, sums: sums.list() };
}

/** The worst case in sentences. `opening` leads the first, as in `At most`. */
export function worstCase(
  { irreversible, seenOutside, undoable, sums }: Totals,
  opening: string,
  ending?: string,
): string[] {
  const share =
    seenOutside < irreversible ? `${figure(seenOutside)} of them` : irreversible > 1 ? "all" : "and is";
  const parts = [
    irreversible > 0 &&
      `${count(irreversible, "call")} that CANNOT BE UNDONE${seenOutside > 0 ? `, ${share} SEEN OUTSIDE` : ""}`,
    undoable > 0 && `${count(undoable, "change")} that can be undone`,
  ].filter(Boolean);
  return parts.length === 0
    ? []
    : [
        `${opening} ${parts.join(", and ")}.`,
        ...sumSentences(sums, ending, irreversible + undoable === 1 ? "is" : undefined),
      ];
}
