import { unlessFaulty } from "../../plan/expression.js";
import { keyOf, type Json, type JsonObject } from "../../util/json.js";
import { getOrCreate } from "../../util/maps.js";
import { valueAt } from "../../util/pointer.js";
import type { CallStep, Slot } from "../compiled-plan.js";
import type { Leaf } from "../envelope.js";
import type { Progress } from "../progress.js";
import { isPinned } from "./ready-index.js";

/** How many steps, or elements of a step, are compared in full to explain a call that fits none. */
const MOST_CANDIDATES = 12;

const MOST_LISTS = 100;
const MOST_SCANNED = 2000;

/** For one argument, the things that expect each value. */
interface Column<T> {
  path: string[];
  byValue: Map<string, T[]>;
}

function addTo<T>({ byValue }: Column<T>, value: Json | undefined, thing: T): void {
  getOrCreate(byValue, keyOf(value), () => []).push(thing);
}

/** The first few things that share a value with the call, the rarest values first. */
function sharing<T>(columns: Iterable<Column<T>>, args: JsonObject): T[] {
  return Array.from(columns, ({ path, byValue }) => byValue.get(keyOf(valueAt(args, path))) ?? [])
    .sort((one, other) => one.length - other.length)
    .flatMap((things) => things.slice(0, MOST_CANDIDATES))
    .slice(0, MOST_CANDIDATES);
}

/** The arguments that each element fixes to a value of its own. */
function leavesFromItem({ envelope }: CallStep): Leaf[] {
  return envelope.leaves.filter((leaf) => isPinned(leaf) && leaf.from!.variables.has("item"));
}

/** The steps whose calls no fixed or listed value tells apart. */
function lookAlikes(steps: readonly CallStep[]): CallStep[] {
  const byValues = new Map<string, CallStep[]>();
  const lists: CallStep[] = [];
  for (const step of steps) {
    if (step.isCompensation) continue;
    const { args = {}, envelope = {} } = step.source;
    const listed = Object.values(envelope).map((each) => (Array.isArray(each.in) ? each.in : null));
    if (!step.block.forEach) getOrCreate(byValues, keyOf([args, listed]), () => []).push(step);
    else if (leavesFromItem(step).length === 0) lists.push(step);
  }
  return [...lists, ...[...byValues.values()].filter((alike) => alike.length > 1).flat()];
}

/** The steps by each value that they fix or list. */
function stepColumns(steps: readonly CallStep[]): Column<CallStep>[] {
  const columns = new Map<string, Column<CallStep>>();
  const columnOf = (name: string): Column<CallStep> =>
    getOrCreate(columns, name, () => ({ path: [name], byValue: new Map() }));
  for (const step of steps) {
    const { args = {}, envelope = {} } = step.source;
    for (const [name, value] of Object.entries(args)) addTo(columnOf(name), value, step);
    for (const [name, constraint] of Object.entries(envelope)) {
      if (Array.isArray(constraint.in)) for (const value of constraint.in) addTo(columnOf(name), value, step);
    }
  }
  return [...columns.values()];
}

/** Finds the few steps and elements that are nearest to a call, whether they are ready or not. */
export class NearIndex {
  readonly #steps = new Map<string, Column<CallStep>[]>();
  readonly #elements = new Map<CallStep, Map<Leaf, Column<number>>>();
  readonly #unindexed = new Map<string, CallStep[]>();
  readonly #lists = new Map<string, CallStep[]>();
  readonly #firstOpen = new Map<CallStep | string, number>();

  constructor(private readonly progress: Progress) {}

  steps(tool: string, args: JsonObject): CallStep[] {
    const steps = this.progress.plan.byTool.get(tool) ?? [];
    if (steps.length <= MOST_CANDIDATES) return steps.filter((step) => !step.isCompensation);
    const columns = getOrCreate(this.#steps, tool, () => stepColumns(steps));
    const isFinished = (index: number): boolean => this.progress.statusOf(steps[index]!.block) === "finished";
    const open = this.#skipUsed(tool, steps.length, isFinished);
    const candidates = [
      ...sharing(columns, args),
      ...steps.slice(open, open + MOST_CANDIDATES),
      ...this.#listSteps(tool, steps),
      steps.at(-1)!,
    ];
    return [...new Set(candidates)].filter((step) => !step.isCompensation);
  }

  /** Elements of a list of `count` that are worth comparing: those that share a value, and the first that is open. */
  elements(step: CallStep, count: number, args: JsonObject): number[] {
    const columns = getOrCreate(this.#elements, step, () => this.#elementColumns(step, count));
    const isUsed = (element: number): boolean =>
      !["ready", "waiting"].includes(this.progress.stateOf(step, element));
    const open = this.#skipUsed(step, count, isUsed);
    return [...new Set([...sharing(columns.values(), args), Math.min(open, count - 1)])];
  }

  /** Waiting slots that no value can look up, because only a range, a pattern or a `where` tells them apart. */
  unindexed(tool: string): Slot[] {
    const progress = this.progress;
    const steps = getOrCreate(this.#unindexed, tool, () => lookAlikes(progress.plan.byTool.get(tool) ?? []));
    const slots: Slot[] = [];
    for (const step of steps) {
      if (slots.length === MOST_SCANNED) break;
      const count = progress.knownSizeOf(step.block);
      for (let element = 0; element < count && slots.length < MOST_SCANNED; element++) {
        if (progress.stateOf(step, element) === "waiting") slots.push({ step, element });
      }
    }
    return slots;
  }

  /** Whether the call has a value that is this element's alone, and that is not an amount. */
  identifies(step: CallStep, element: number, args: JsonObject): boolean {
    const columns = [...(this.#elements.get(step) ?? [])];
    return columns.some(([{ constraint }, { path, byValue }]) => {
      const value = valueAt(args, path);
      const isAmount =
        "min" in constraint || "max" in constraint || (typeof value === "number" && !Number.isInteger(value));
      const isOnlyNumber =
        typeof value === "number" &&
        columns.some(([, other]) => typeof valueAt(args, other.path) === "string");
      const owners = byValue.get(keyOf(value));
      return !isAmount && !isOnlyNumber && owners?.length === 1 && owners[0] === element;
    });
  }

  /** A step under `forEach` has no values of its own to be found by. Its elements have, so each is worth a look. */
  #listSteps(tool: string, steps: readonly CallStep[]): CallStep[] {
    return getOrCreate(this.#lists, tool, () =>
      steps.filter(({ block }) => block.forEach).slice(0, MOST_LISTS),
    );
  }

  #skipUsed(key: CallStep | string, count: number, isUsed: (index: number) => boolean): number {
    let index = this.#firstOpen.get(key) ?? 0;
    while (index < count && isUsed(index)) index++;
    this.#firstOpen.set(key, index);
    return index;
  }

  #elementColumns(step: CallStep, count: number): Map<Leaf, Column<number>> {
    const columns = new Map(
      leavesFromItem(step).map((leaf) => [leaf, { path: leaf.path, byValue: new Map<string, number[]>() }]),
    );
    for (let element = 0; element < count; element++) {
      const bindings = this.progress.bindingsOf(step.block, element);
      for (const [{ from }, column] of columns) {
        if (from!.isKnown(bindings)) unlessFaulty(() => addTo(column, from!.evaluate(bindings), element));
      }
    }
    return columns;
  }
}
