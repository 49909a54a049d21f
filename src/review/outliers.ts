import { emailDomain } from "../plan/email.js";
import type { Step } from "../plan/document.js";
import { isQuantity } from "../plan/quantities.js";
import { own, type Json, type JsonObject } from "../util/json.js";
import { getOrCreate } from "../util/maps.js";
import { parseArgumentPath, valueAt } from "../util/pointer.js";
import { count, truncate } from "../util/words.js";
import { amountText } from "./money.js";
import { literal, plainName } from "./words.js";

const FEWEST_ROWS = 8;
const MOST_KINDS = 20;
const USUAL_SHARE = 0.9;
const LONGEST_VALUE = 80;

/** Whether a step's argument holds a number whose size matters. */
export function isAmount({ envelope }: Step, name: string, quantities: ReadonlySet<string>): boolean {
  return isQuantity(parseArgumentPath(name), quantities) || own(envelope, name)?.max !== undefined;
}

/** Watches one column for values unlike the rest: a number far from the others, or a rare currency or domain. */
class ColumnWatch {
  readonly #path: string[];
  readonly #rows: number[] = [];
  readonly #numbers: number[] = [];
  /** The rows by value, or by an address's domain. Dropped once there is no usual one. */
  #kinds: Map<string, number[]> | undefined = new Map();

  constructor(
    private readonly name: string,
    private readonly isAmount: boolean,
  ) {
    this.#path = parseArgumentPath(name);
  }

  see(row: number, args: JsonObject): void {
    const value = valueAt(args, this.#path);
    if (this.isAmount && isNumeric(value)) {
      this.#rows.push(row);
      this.#numbers.push(Number(value));
    } else if (this.#kinds && value !== undefined) {
      const domain = typeof value === "string" ? emailDomain(value) : undefined;
      const kind = domain === undefined ? literal(value) : `at ${literal(domain)}`;
      getOrCreate(this.#kinds, kind, () => []).push(row);
      if (this.#kinds.size > MOST_KINDS) this.#kinds = undefined;
    }
  }

  /** The rows that stand out and why, the most striking first. */
  found(): [row: number, text: string][] {
    return [...this.#farNumbers(), ...this.#rareKinds()];
  }

  #farNumbers(): [number, string][] {
    if (this.#numbers.length < FEWEST_ROWS) return [];
    const { name } = this;
    const sorted = Float64Array.from(this.#numbers).sort();
    const at = (share: number): number => sorted[Math.floor((sorted.length - 1) * share)]!;
    const median = at(0.5);
    const ceiling = Math.max(at(0.75) + 3 * (at(0.75) - at(0.25)), 3 * median);
    const isFar = (value: number): boolean => value > ceiling || (value < 0 && at(0.25) >= 0);
    return this.#numbers
      .flatMap((value, index) => (isFar(value) ? [{ value, row: this.#rows[index]! }] : []))
      .sort((one, other) => Math.abs(other.value) - Math.abs(one.value))
      .map(({ value, row }) => [
        row,
        `${plainName(name)} is ${amountText(name, value)}, and the median is ${amountText(name, median)}`,
      ]);
  }

  #rareKinds(): [number, string][] {
    const [usual, ...rare] = [...(this.#kinds ?? [])].sort((one, other) => other[1].length - one[1].length);
    const total = rare.reduce((sum, [, rows]) => sum + rows.length, usual?.[1].length ?? 0);
    if (!usual || total < FEWEST_ROWS || usual[1].length < total * USUAL_SHARE) return [];
    const others = `${brief(usual[0])} in ${count(usual[1].length, "row")}`;
    return rare
      .toReversed()
      .flatMap(([kind, rows]) =>
        rows.map((row): [number, string] => [
          row,
          `${plainName(this.name)} is ${brief(kind)}, and ${others}`,
        ]),
      );
  }
}

function isNumeric(value: Json | undefined): boolean {
  return typeof value === "number" || (typeof value === "string" && /^-?\d+(\.\d+)?$/.test(value));
}

/** The row itself has the whole value, and a long one must not fill the headline. */
const brief = (kind: string): string => truncate(kind, LONGEST_VALUE);

/** Watches these arguments of a step's calls for rows that are unlike the others. */
export class OutlierWatch {
  readonly #columns: ColumnWatch[];

  constructor(step: Step, names: readonly string[], quantities: ReadonlySet<string>) {
    const [amounts, others] = [true, false].map((wanted) =>
      names
        .filter((name) => isAmount(step, name, quantities) === wanted)
        .map((name) => new ColumnWatch(name, wanted)),
    );
    this.#columns = [...amounts!, ...others!];
  }

  see(row: number, args: JsonObject): void {
    for (const column of this.#columns) column.see(row, args);
  }

  /** Each row that stands out, with every reason. Amounts come first. */
  found(): Map<number, string> {
    const reasons = new Map<number, string>();
    for (const [row, text] of this.#columns.flatMap((column) => column.found()))
      reasons.set(row, reasons.has(row) ? `${reasons.get(row)}; ${text}` : text);
    return reasons;
  }
}
