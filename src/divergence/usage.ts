import type { Decimal } from "decimal.js";
import type { Limits } from "../plan/document.js";
import { Exact } from "../plan/expression-engine.js";
import { sha256 } from "../util/digest.js";
import { excerpt, keyOf, type Json, type JsonObject } from "../util/json.js";
import { getOrCreate } from "../util/maps.js";
import { parseArgumentPath, toPointer, valueAt } from "../util/pointer.js";
import type { ReadOnly } from "../util/read-only.js";
import { count } from "../util/words.js";
import type { Mismatch } from "./divergence.js";
import { Total } from "./total.js";

/** A step's or a scope entry's limits, ready to be checked. */
export class Bounds {
  readonly calls: number;
  readonly sums: { name: string; path: string[]; limit: number; most: Decimal }[];
  readonly distinct: string[][];
  readonly repeat: boolean;

  constructor({ calls = 1, sum = {}, distinct = [], repeat = false }: Limits = {}) {
    this.calls = calls;
    this.sums = Object.keys(sum)
      .sort()
      .map((name) => ({
        name,
        path: parseArgumentPath(name),
        limit: sum[name]!,
        most: new Exact(sum[name]!),
      }));
    this.distinct = distinct.map(parseArgumentPath);
    this.repeat = repeat;
  }
}

let last: { tool: string; args: JsonObject; identity: string } | undefined;

/** Short text that two calls share exactly when they are identical. */
export function identityOf(tool: string, args: JsonObject): string {
  // A call is asked about several times in a row, and its arguments never change.
  if (last?.args !== args || last.tool !== tool) {
    const key = `${tool} ${keyOf(args)}`;
    last = { tool, args, identity: key.length > 96 ? sha256(key) : key };
  }
  return last.identity;
}

/** What one call takes from the limits. */
export interface Use {
  args: JsonObject;
  /** Set for a call that may not be repeated. */
  identity?: string | undefined;
  /** Set for a call whose tool has `once`. */
  once?: string | undefined;
  /** Arguments that are not known yet. */
  unknownArgs?: readonly string[] | undefined;
  /** For an admitted call: the arguments that its amendment did not show. Only these count against the limits. */
  only?: readonly string[] | undefined;
  /** An admitted call that is made in place of the approved one. */
  replaces?: boolean | undefined;
}

export interface Excess extends Partial<Mismatch> {
  message: string;
  repeats?: true;
}

/** How much of a set of limits is used. */
export class UsageCounter {
  calls = 0;
  #sums: Map<string, Total> | undefined;
  /** Identical calls and distinct values, each with its count. */
  #seen: Map<string, number> | undefined;

  clone(): UsageCounter {
    const copy = new UsageCounter();
    copy.calls = this.calls;
    copy.#sums = this.#sums && new Map(this.#sums);
    copy.#seen = this.#seen && new Map(this.#seen);
    return copy;
  }

  sumOf(name: string): Decimal {
    return this.#totalOf(name).exact;
  }

  #totalOf(name: string): Total {
    return this.#sums?.get(name) ?? Total.ZERO;
  }

  repeats({ identity, once }: Use): boolean {
    const key = once ?? identity;
    return key !== undefined && this.#seen?.has(key) === true;
  }

  /** The limit that one more call would break, with `reserved` calls still to come. */
  excess(bounds: Bounds, use: Use, reserved = 0): Excess | undefined {
    if (!use.only) {
      if (this.repeats(use))
        return use.once === undefined
          ? { message: "the identical call is already in this step" }
          : { message: "a call with the same once values is already in this step", repeats: true };
      if (this.calls + reserved >= bounds.calls)
        return { message: `the limit of ${count(bounds.calls, "call")} is used up` };
    }
    for (const { name, path, limit, most } of bounds.sums) {
      const value = counts(path, use) ? valueAt(use.args, path) : undefined;
      if (value == null) continue;
      const total = typeof value === "number" ? this.#totalOf(name).plus(Math.max(value, 0)) : undefined;
      if (total && !total.isOver(limit)) continue;
      const message = total
        ? `${name} would add up to ${total.exact.toFixed()}, over ${most.toFixed()}`
        : `${name} is not a number`;
      return { message, path: toPointer(path), allowed: `${most.toFixed()} in all`, proposed: value };
    }
    const values = distinctValues(bounds, use);
    if (!values || !this.#seen?.has(keyOf(values))) return undefined;
    const names = bounds.distinct.map((path) => path.join("/")).join(" and ");
    const used = values.map((value) => excerpt(value)).join(" and ");
    return { message: `${names} may not repeat, and ${used} was already used` };
  }

  /** Takes a call's share, or with a `sign` of -1 gives it back. */
  add(bounds: Bounds, use: Use, sign: 1 | -1 = 1): void {
    if (!use.only || use.replaces) this.calls += sign;
    for (const { name, path } of bounds.sums) {
      const value = counts(path, use) ? valueAt(use.args, path) : undefined;
      if (typeof value === "number" && value > 0)
        (this.#sums ??= new Map()).set(name, this.#totalOf(name).plus(sign * value));
    }
    const key = use.once ?? use.identity;
    if (key !== undefined) this.#see(key, sign);
    const values =
      bounds.distinct.length > 0 && distinctValues(bounds, { args: use.args, unknownArgs: use.unknownArgs });
    if (values) this.#see(keyOf(values), sign);
  }

  #see(key: string, sign: 1 | -1): void {
    const seen = (this.#seen ??= new Map<string, number>());
    const times = (seen.get(key) ?? 0) + sign;
    if (times > 0) seen.set(key, times);
    else seen.delete(key);
  }
}

export type Usage = ReadOnly<UsageCounter, "add">;

/** Usage as it will be after the calls that a look ahead has counted. The real usage stays as it is. */
export class Projection {
  /** Counts nothing, so that a look at a few calls does not copy a large usage. */
  static readonly FROZEN = new Projection();
  readonly #copies = new Map<Usage, UsageCounter>();

  readonly #once = new Set<string>();

  /** Counts a call's `once` values. False if an earlier call has them. */
  claims(once: string): boolean {
    return this === Projection.FROZEN || this.#once.size < this.#once.add(once).size;
  }

  of(usage: Usage): Usage {
    return this.#copies.get(usage) ?? usage;
  }

  add(usage: Usage, bounds: Bounds, use: Use): void {
    if (this !== Projection.FROZEN) getOrCreate(this.#copies, usage, () => usage.clone()).add(bounds, use);
  }
}

function counts([name]: readonly string[], { unknownArgs, only }: Use): boolean {
  return !unknownArgs?.includes(name!) && (only?.includes(name!) ?? true);
}

function distinctValues({ distinct }: Bounds, { args, unknownArgs, only }: Use): Json[] | undefined {
  if (distinct.length === 0 || distinct.some(([name]) => unknownArgs?.includes(name!))) return undefined;
  if (only && !distinct.some(([name]) => only.includes(name!))) return undefined;
  return distinct.map((path) => valueAt(args, path) ?? null);
}
