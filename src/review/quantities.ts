import type { Decimal } from "decimal.js";
import type { Step } from "../plan/document.js";
import { Exact } from "../plan/expression-engine.js";
import type { JsonObject } from "../util/json.js";
import { getOrCreate } from "../util/maps.js";
import { parseArgumentPath, valueAt } from "../util/pointer.js";
import { figure } from "../util/words.js";
import type { ReviewSum } from "./review.js";
import { plainName } from "./words.js";

const QUANTITY = /(?:^|[^a-z])(?:amount|total|price|cost|fee|sum|quantity|qty|cents|credits?)$/;

/**
 * Whether an argument is worth summing. An id or a port is a number too, so it needs a `sum` limit or a name
 * like `amount`.
 */
export function isQuantity(name: string, summed: ReadonlySet<string>): boolean {
  return summed.has(name) || QUANTITY.test(name.replace(/(?<=[a-z])(?=[A-Z])/g, "_").toLowerCase());
}

/** By tool, the arguments that some step or entry puts a `sum` on. */
export function summedByTool(
  steps: Iterable<Pick<Step, "tool" | "limits">>,
): (tool: string) => ReadonlySet<string> {
  const names = new Map<string | undefined, Set<string>>();
  for (const { tool, limits } of steps) {
    for (const name of Object.keys(limits?.sum ?? {}))
      getOrCreate(names, tool, () => new Set<string>()).add(name);
  }
  return (tool) => names.get(tool) ?? new Set();
}

/** The call's currency. It is shown in the headline, so only a three-letter code is accepted. */
export function unitOf({ currency }: JsonObject): string | undefined {
  return typeof currency === "string" && /^[A-Za-z]{3}$/.test(currency) ? currency.toUpperCase() : undefined;
}

/** Exact totals by tool, argument and currency. */
export class Sums {
  readonly #totals = new Map<string, Omit<ReviewSum, "most"> & { total: Decimal }>();

  /** An `amount` of Infinity leaves the total unbounded. */
  add(tool: string, argument: string, unit: string | undefined, amount: Decimal.Value): void {
    const key = `${tool}\0${argument}\0${unit}`;
    const known = this.#totals.get(key);
    if (known) known.total = known.total.plus(amount);
    else this.#totals.set(key, { tool, argument, ...(unit && { unit }), total: new Exact(amount) });
  }

  /** Adds a known call. A negative value counts as zero, as it does in a `sum` limit. */
  addCall(tool: string, args: JsonObject, names: Iterable<string>): void {
    for (const name of names) {
      const value = valueAt(args, parseArgumentPath(name));
      if (typeof value === "number") this.add(tool, name, unitOf(args), Math.max(value, 0));
    }
  }

  addAll(sums: readonly ReviewSum[]): this {
    for (const { tool, argument, unit, most } of sums) this.add(tool, argument, unit, most ?? Infinity);
    return this;
  }

  list(): ReviewSum[] {
    return Array.from(this.#totals.values(), ({ total, ...sum }) => ({
      ...sum,
      ...(total.isFinite() && { most: total.toFixed() }),
    }));
  }
}

/** One sentence for each argument, such as `amount adds up to 400 EUR at most.` */
export function sumSentences(sums: readonly ReviewSum[], ending = " at most", verb = "adds up to"): string[] {
  const namesTool = new Set(sums.map(({ tool }) => tool)).size > 1;
  const groups = new Map<string, ReviewSum[]>();
  for (const sum of sums) {
    const subject = `${plainName(sum.argument)}${namesTool ? ` of ${sum.tool}` : ""}`;
    getOrCreate(groups, subject, () => []).push(sum);
  }
  return Array.from(groups, ([subject, parts]) =>
    parts.some(({ most }) => most === undefined)
      ? `The total of ${subject} is UNBOUNDED.`
      : `${subject} ${verb} ${parts.map(({ most, unit }) => `${figure(most!)} ${unit ?? ""}`.trim()).join(" plus ")}${ending}.`,
  );
}
