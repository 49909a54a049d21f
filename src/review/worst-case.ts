import type { Decimal } from "decimal.js";
import type { Envelope, Leaf } from "../divergence/envelope.js";
import { Bounds, type Usage } from "../divergence/usage.js";
import { Exact } from "../plan/expression-engine.js";
import { fixedValues } from "../plan/implied-defaults.js";
import { defaultAt } from "../plan/json-schema.js";
import { amountsIn, isQuantity, quantitiesUnder, quantityName, Sums, unitOf } from "../plan/quantities.js";
import type { Reversibility } from "../plan/tool-contract.js";
import type { Json, JsonObject } from "../util/json.js";
import { memoFor } from "../util/maps.js";
import { count, figure } from "../util/words.js";
import { computedValue, type CallView } from "./arguments.js";
import { knownBounds } from "./bounds.js";
import type { Review, ReviewStep } from "./review.js";
import { sumSentences } from "./sum-words.js";

export type Totals = Review["totals"];

/** By quantity, the most that one call can carry. */
export type Amounts = Map<string, Decimal>;

function added(amounts: Iterable<[string, Decimal.Value]>, into: Amounts = new Map()): Amounts {
  for (const [name, amount] of amounts) into.set(name, Exact.max(amount, 0).plus(into.get(name) ?? 0));
  return into;
}

function ceilingsOf(leaf: Leaf, view: CallView, known: ReadonlySet<string>): Amounts {
  const { path, constraint } = leaf;
  const value = computedValue(leaf, view);
  const ceilings: Amounts = new Map();
  if (typeof value === "string" && !isQuantity(path, known)) return ceilings;
  const raiseTo = (candidate: Json | undefined): void => {
    for (const [name, amount] of added(amountsIn(candidate, known, path)))
      ceilings.set(name, Exact.max(amount, ceilings.get(name) ?? 0));
  };
  const { max, in: members } = knownBounds(constraint, view.bindings);
  const candidates = value !== undefined ? [value] : members;
  if (Array.isArray(candidates)) candidates.forEach(raiseTo);
  else for (const name of quantitiesUnder(view.schema, known, path)) ceilings.set(name, new Exact(Infinity));
  if (typeof max === "number")
    for (const [name, amount] of ceilings) ceilings.set(name, Exact.min(amount, Math.max(max, 0)));
  if (constraint.optional) raiseTo(defaultAt(view.schema, path));
  return ceilings;
}

const fixedValuesOf = memoFor(({ source }: Envelope, schema: JsonObject) => fixedValues(source, schema));

/** The most that one call within the envelope can carry, whoever supplies its values. */
export function mostPerCall(view: CallView, known: ReadonlySet<string>): Amounts {
  const { leaves } = view.envelope;
  const amounts = added(amountsIn(fixedValuesOf(view.envelope, view.schema), known));
  for (const leaf of leaves) if (leaf.source !== "secret") added(ceilingsOf(leaf, view, known), amounts);
  return amounts;
}

/** The currency, if every call must name the same one. */
export function fixedUnit(view: CallView): string | undefined {
  const leaf = view.envelope.leaves.find(({ name }) => name === "currency");
  return unitOf({ currency: (leaf ? computedValue(leaf, view) : view.envelope.args.currency) ?? null });
}

/** What is left of a quantity's `sum` limit. */
export function leftOf(name: string, { sums }: Bounds, usage: Usage | undefined): Decimal.Value {
  const sum = sums.find(({ path }) => quantityName(path) === name && !name.includes("*"));
  // An edit may have set the limit below what is used.
  return sum ? Exact.max(sum.most.minus(usage?.sumOf(sum.name) ?? 0), 0) : Infinity;
}

type Counted = Pick<ReviewStep, "flags" | "calls" | "sums"> &
  Partial<Pick<ReviewStep, "reversibility" | "raised">>;

export function totalsOf(steps: readonly Counted[]): Totals {
  const totals = { irreversible: 0, seenOutside: 0, undoable: 0, reads: 0 };
  const sums = new Sums();
  const add = (reversibility: Reversibility, calls: number): number =>
    (totals[reversibility === "reversible" ? "reads" : reversibility] += calls);
  for (const { reversibility, raised = [], flags, calls, sums: own } of steps) {
    if (reversibility) add(reversibility, calls - raised.length);
    for (const each of raised) add(each, 1);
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
