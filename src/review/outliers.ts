import { emailDomain } from "../plan/email.js";
import type { Json } from "../util/json.js";
import { getOrCreate } from "../util/maps.js";
import { count, figure } from "../util/words.js";
import { literal, plainName } from "./words.js";

const FEWEST_ROWS = 8;
const MOST_KINDS = 20;
const USUAL_SHARE = 0.9;

/** Watches one column for values unlike the rest: a number far from the others, or a rare currency or domain. */
export class OutlierWatch {
  readonly #name: string;
  readonly #rows: number[] = [];
  readonly #numbers: number[] = [];
  /** The rows by value, or by an address's domain. Dropped once there is no usual one. */
  #kinds: Map<string, number[]> | undefined = new Map();

  constructor(
    name: string,
    private readonly isQuantity: boolean,
  ) {
    this.#name = plainName(name);
  }

  see(row: number, value: Json | undefined): void {
    if (typeof value === "number" && this.isQuantity) {
      this.#rows.push(row);
      this.#numbers.push(value);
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
        `${this.#name} is ${figure(value)}, and the median is ${figure(median)}`,
      ]);
  }

  #rareKinds(): [number, string][] {
    const [usual, ...rare] = [...(this.#kinds ?? [])].sort((one, other) => other[1].length - one[1].length);
    const total = rare.reduce((sum, [, rows]) => sum + rows.length, usual?.[1].length ?? 0);
    if (!usual || total < FEWEST_ROWS || usual[1].length < total * USUAL_SHARE) return [];
    const others = `${usual[0]} in ${count(usual[1].length, "row")}`;
    return rare
      .toReversed()
      .flatMap(([kind, rows]) =>
        rows.map((row): [number, string] => [row, `${this.#name} is ${kind}, and ${others}`]),
      );
  }
}
