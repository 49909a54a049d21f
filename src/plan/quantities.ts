import type { Decimal } from "decimal.js";
import type { Step } from "./document.js";
import { Exact } from "./expression-engine.js";
import { propertiesOf, schemasAt } from "./json-schema.js";
import { hasQuantityName } from "./quantity-name.js";
import { typesIn } from "./typed-text.js";
import { isObject, type Json, type JsonObject } from "../util/json.js";
import { getOrCreate } from "../util/maps.js";
import { parseArgumentPath, toPointer } from "../util/pointer.js";

/** Stands for every position of a list, in a quantity's name. */
const EACH = "*";
const DECIMAL = /^\s*[-+]?(\d+\.?\d*|\.\d+)\s*$/;
const DEEPEST = 6;

export function quantityName(path: readonly string[]): string {
  const keys = path.map((key, depth) => (depth > 0 && /^\d+$/.test(key) ? EACH : key));
  return keys.length === 1 ? keys[0]! : toPointer(keys);
}

/** An id or a port is a number too, so a value needs a `sum` limit, or a name like `amount`, to be worth adding up. */
export function isQuantity(path: readonly string[], known: ReadonlySet<string>): boolean {
  return hasQuantityName(path) || known.has(quantityName(path));
}

/** The quantities in a value, at any depth. Text with digits that is no plain decimal gives Infinity. */
export function* amountsIn(
  value: Json | undefined,
  known: ReadonlySet<string>,
  path: readonly string[] = [],
): Generator<[name: string, amount: Decimal.Value]> {
  if (typeof value === "object" && value !== null) {
    for (const [key, member] of Object.entries(value)) yield* amountsIn(member, known, [...path, key]);
  } else if (
    (typeof value === "number" || (typeof value === "string" && /\d/.test(value))) &&
    isQuantity(path, known)
  ) {
    yield [
      quantityName(path),
      typeof value === "number" ? value : DECIMAL.test(value) ? value.trim() : Infinity,
    ];
  }
}

/** The names of the quantities that a value at this place may hold, going by the schema and the `known` names. */
export function quantitiesUnder(
  schema: JsonObject,
  known: ReadonlySet<string>,
  path: readonly string[],
): string[] {
  const schemas = schemasAt(schema, path, true);
  const types = typesIn(schemas);
  const mayBe = (...wanted: string[]): boolean => types.size === 0 || wanted.some((type) => types.has(type));
  // One key stands for all those of a list or a map, but each place in a tuple has a schema of its own.
  const places = schemas.flatMap(({ prefixItems, items, additionalProperties }) => [
    ...Object.keys([prefixItems, items].find(Array.isArray) ?? []),
    ...(types.has("array") || isObject(additionalProperties) ? ["0"] : []),
  ]);
  const keys = path.length < DEEPEST ? [...propertiesOf(schemas), ...new Set(places)] : [];
  const prefix = `${toPointer(parseArgumentPath(quantityName(path)))}/`;
  const names = [
    ...(mayBe("number", "integer", "string") && isQuantity(path, known) ? [quantityName(path)] : []),
    ...keys.flatMap((key) => quantitiesUnder(schema, known, [...path, key])),
    ...(mayBe("object", "array") ? [...known].filter((name) => name.startsWith(prefix)) : []),
  ];
  return [...new Set(names)];
}

/** By tool, the quantities that some step or entry names or puts a `sum` on. All of the tool's calls count towards them. */
export function quantitiesByTool(
  steps: Iterable<Pick<Step, "tool" | "limits" | "args" | "envelope">>,
): (tool: string) => ReadonlySet<string> {
  const byTool = new Map<string | undefined, Set<string>>();
  for (const { tool, limits, args, envelope = {} } of steps) {
    const names = getOrCreate(byTool, tool, () => new Set<string>());
    for (const name of Object.keys(limits?.sum ?? {})) names.add(quantityName(parseArgumentPath(name)));
    for (const path of Object.keys(envelope).map(parseArgumentPath))
      if (isQuantity(path, names)) names.add(quantityName(path));
    for (const [name] of amountsIn(args, names)) names.add(name);
  }
  return (tool) => byTool.get(tool) ?? new Set();
}

/** The call's currency. It is shown in the headline, so only a three-letter code is accepted. */
export function unitOf({ currency }: JsonObject): string | undefined {
  return typeof currency === "string" && /^[A-Za-z]{3}$/.test(currency) ? currency.toUpperCase() : undefined;
}

/** The most that one argument can add up to. */
export interface Sum {
  tool: string;
  argument: string;
  /** The currency, when the calls name one. */
  unit?: string;
  /** An exact decimal. Absent when nothing bounds it. */
  most?: string;
}

/** Exact totals by tool, argument and currency. */
export class Sums {
  readonly #totals = new Map<string, Omit<Sum, "most"> & { total: Decimal }>();

  /** An `amount` of Infinity leaves the total unbounded. */
  add(tool: string, argument: string, currency: string | undefined, amount: Decimal.Value): void {
    // A nested amount may have a currency of its own.
    const unit = argument.startsWith("/") ? undefined : currency;
    const key = `${tool}\0${argument}\0${unit}`;
    const known = this.#totals.get(key);
    if (known) known.total = known.total.plus(amount);
    else this.#totals.set(key, { tool, argument, ...(unit && { unit }), total: new Exact(amount) });
  }

  /** Adds a known call. A negative value counts as zero, as it does in a `sum` limit. */
  addCall(tool: string, args: JsonObject, known: ReadonlySet<string>): void {
    for (const [name, amount] of amountsIn(args, known))
      this.add(tool, name, unitOf(args), Exact.max(amount, 0));
  }

  addAll(sums: readonly Sum[]): this {
    for (const { tool, argument, unit, most } of sums) this.add(tool, argument, unit, most ?? Infinity);
    return this;
  }

  list(): Sum[] {
    return Array.from(this.#totals.values(), ({ total, ...sum }) => ({
      ...sum,
      ...(total.isFinite() && { most: total.toFixed() }),
    }));
  }
}
