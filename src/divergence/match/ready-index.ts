import type { Call } from "../../plan/call.js";
import { unlessFaulty } from "../../plan/expression.js";
import type { Contracts } from "../../plan/tool-contract.js";
import { keyOf, type Json } from "../../util/json.js";
import { getOrCreate } from "../../util/maps.js";
import { toPointer, valueAt } from "../../util/pointer.js";
import type { CallStep } from "../compiled-plan.js";
import type { Leaf } from "../envelope.js";
import type { Progress } from "../progress.js";

/** The elements of one step that share a key. Those before `first` are used up. */
export interface Candidates {
  step: CallStep;
  elements: number[];
  first: number;
}

export type Bucket = Candidates[];

/** The steps of a tool that fix the same arguments, by the values that they fix them to. */
interface StepGroup {
  paths: string[][];
  buckets: Map<number, Bucket>;
}

interface StepKey {
  group: StepGroup;
  /** The part of the key that all elements share. */
  prefix: number;
  computed: Leaf[];
  /** One for each combination of listed values. */
  endings: Json[][];
}

/** Folds a value into a hash. Values that collide only cost a comparison, since each candidate is checked in full. */
function hashed(hash: number, value: Json | undefined): number {
  const text = typeof value === "string" ? value : keyOf(value);
  for (let index = 0; index < text.length; index++)
    hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return Math.imul(hash ^ text.length, 0x01000193) >> 1;
}

/** Whether only one value can satisfy the leaf. */
export function isPinned({ from, constraint }: Leaf): boolean {
  return from !== undefined && !constraint.optional && !constraint.sameItems;
}

/** The `in` lists to index a step under: as many as keep its entries in proportion to its longest list. */
function choicesOf(leaves: readonly Leaf[]): { listed: Leaf[]; endings: Json[][] } {
  const valuesOf = ({ constraint }: Leaf): Json[] => constraint.in as Json[];
  const lists = leaves
    .filter(({ constraint, from }) => Array.isArray(constraint.in) && !constraint.optional && !from)
    .sort((one, other) => valuesOf(other).length - valuesOf(one).length);
  const listed: Leaf[] = [];
  let endings: Json[][] = [[]];
  for (const leaf of lists) {
    const values = valuesOf(leaf);
    if (endings.length * values.length > 16 * valuesOf(lists[0]!).length) continue;
    listed.push(leaf);
    endings = endings.flatMap((ending) => values.map((value) => [...ending, value]));
  }
  return { listed, endings };
}

/** Finds the slots that are ready and that a call could fit, in a time that does not depend on the plan's size. */
export class ReadyIndex {
  readonly #groups = new Map<string, Map<string, StepGroup>>();
  readonly #stepKeys = new Map<CallStep, StepKey>();
  #cursor = 0;

  constructor(
    private readonly progress: Progress,
    private readonly tools: Contracts,
  ) {}

  bucketsFor({ tool, args }: Call): Bucket[] {
    const { readySteps, readyElements } = this.progress;
    for (; this.#cursor < readySteps.length; this.#cursor++) {
      this.#add(readySteps[this.#cursor]!, readyElements[this.#cursor]!);
    }
    const found: Bucket[] = [];
    for (const { paths, buckets } of this.#groups.get(tool.name)?.values() ?? []) {
      let key = 0;
      for (const path of paths) key = hashed(key, valueAt(args, path));
      const bucket = buckets.get(key);
      if (bucket) found.push(bucket);
    }
    return found;
  }

  /** Adds a step whose first call is made, and that may have more. */
  addExtra(step: CallStep): void {
    this.#add(step, 0);
  }

  #add(step: CallStep, element: number): void {
    if (step.isCompensation) return;
    const stepKey = getOrCreate(this.#stepKeys, step, () => this.#keyOf(step));
    const { group, prefix, computed, endings } = stepKey;
    const input = this.tools.get(step.tool)?.input;
    const withValue = (hash: number, { from, path }: Leaf): number => {
      const value = from!.evaluate(this.progress.bindingsOf(step.block, element));
      const mayChange = input && path.length === 1 && (input.transforms || typeof value === "object");
      return hashed(hash, mayChange ? input.normalize(path[0]!, value) : value);
    };
    const key = unlessFaulty(() => computed.reduce(withValue, prefix));
    if (key === undefined) return;
    for (const ending of endings) {
      const whole = ending.reduce(hashed, key);
      const bucket = group.buckets.get(whole);
      const candidates = step.block.forEach && bucket?.findLast((other) => other.step === step);
      if (candidates) candidates.elements.push(element);
      else if (bucket) bucket.push({ step, elements: [element], first: 0 });
      else group.buckets.set(whole, [{ step, elements: [element], first: 0 }]);
    }
  }

  #keyOf(step: CallStep): StepKey {
    const { args, leaves } = step.envelope;
    const fixed = step.envelope.fixed.toSorted();
    const computed = leaves.filter(
      (leaf) => isPinned(leaf) && (leaf.path.length === 1 || !this.tools.get(step.tool)?.input.transforms),
    );
    const { listed, endings } = choicesOf(step.block.forEach ? [] : leaves);
    const paths = [...fixed.map((name) => [name]), ...[...computed, ...listed].map(({ path }) => path)];

    const groups = getOrCreate(this.#groups, step.tool, () => new Map());
    const group = getOrCreate(groups, paths.map(toPointer).join("\n"), () => ({ paths, buckets: new Map() }));
    const prefix = fixed.reduce((hash, name) => hashed(hash, args[name]), 0);
    return { group, prefix, computed, endings };
  }
}
