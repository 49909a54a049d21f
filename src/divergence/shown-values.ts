import type { Call } from "../plan/call.js";
import { digestOf } from "../util/digest.js";
import { excerpt, isObject, jsonEqual, keyOf, own, type JsonObject } from "../util/json.js";
import { increment, memoFor } from "../util/maps.js";
import { toPointer } from "../util/pointer.js";
import { count } from "../util/words.js";
import type { CallStep, Slot } from "./compiled-plan.js";
import type { Mismatch } from "./divergence.js";
import type { Progress } from "./progress.js";
import type { ShownValues, SignedValues } from "./step-states.js";
import type { Usage } from "./usage.js";

type StepValues = ShownValues & { sent: ReadonlyMap<string, number> };

const IN_PREVIEW = "in the preview that was signed";

const keyOfValues = (names: readonly string[], args: JsonObject): string =>
  keyOf(names.map((name) => [name, own(args, name) ?? null]));

/** Each set of arguments that was shown, and how many calls had each of their values. A list may come back in another order. */
const indexOf = memoFor(({ calls, rows }: StepValues) => {
  const sets = new Map<string, string[]>();
  const counts = new Map<string, number>();
  const inRows = new Set<string>();
  for (const [index, args] of calls.entries()) {
    const names = Object.keys(args).sort();
    sets.set(keyOf(names), names);
    increment(counts, keyOfValues(names, args));
    if (rows) inRows.add(`${rows[index]} ${keyOfValues(names, args)}`);
  }
  return { sets: [...sets.values()], counts, inRows };
});

/** The keys of the shown calls that have these values. */
function keysIn(shown: StepValues, args: JsonObject): string[] {
  const { sets, counts } = indexOf(shown);
  return sets.map((names) => keyOfValues(names, args)).filter((key) => counts.has(key));
}

const hasRoom = (shown: StepValues, key: string): boolean =>
  (shown.sent.get(key) ?? 0) < indexOf(shown).counts.get(key)!;

/** Counts a call against the shown one that it is, or with a `sign` of -1 gives that back. */
export function useShown(shown: SignedValues, args: JsonObject, sign: 1 | -1): void {
  const key = keysIn(shown, args).find((each) => (sign > 0 ? hasRoom(shown, each) : shown.sent.get(each)));
  if (key !== undefined) shown.sent.set(key, (shown.sent.get(key) ?? 0) + sign);
}

/** A hash of the fields of a row that its block's arguments are made from. */
export function rowKeyOf({ step: { block }, element }: Slot, progress: Progress): string {
  const { item = null } = progress.bindingsOf(block, element);
  const sources = block.members
    .flatMap(({ envelope }) => envelope.leaves.flatMap(({ from }) => from ?? []))
    .filter(({ variables }) => variables.has("item"));
  if (!isObject(item) || sources.some(({ fields }) => fields.size === 0)) return digestOf([item]);
  return digestOf(
    Object.fromEntries(Object.entries(item).filter(([key]) => sources.some(({ fields }) => fields.has(key)))),
  );
}

function differencesFrom(shown: JsonObject, { args }: Call): Mismatch[] {
  return Object.entries(shown)
    .filter(([name, value]) => !jsonEqual(value, own(args, name) ?? null))
    .map(([name, approved]) => ({ path: toPointer([name]), approved, proposed: own(args, name) }));
}

/** Why a call that fits its step is not one that the signed preview showed, if it is not. */
export function unshownDivergence(
  { step, element = 0 }: { step: CallStep; element: number | undefined },
  call: Call,
  progress: Progress,
  usage: Usage,
): { message: string; mismatches?: Mismatch[] } | undefined {
  const shown = progress.stepStates.shown.get(step.id);
  if (!shown) return undefined;
  const { calls, isUnlisted, before } = shown;
  const hasRows = step.block.forEach !== undefined && !isUnlisted;
  const isOpen = indexOf(shown).sets.some((names) => names.some((name) => call.unknownArgs.includes(name)));
  const keys = isOpen ? [] : keysIn(shown, call.args);
  if (isOpen || keys.length > 0) {
    if (!hasRows) return undefined;
    if (usage.calls - before >= calls.length)
      return { message: `the step had ${count(calls.length, "call")} ${IN_PREVIEW}` };
    if (shown.rows && !isOpen) {
      const row = rowKeyOf({ step, element }, progress);
      if (!keys.some((key) => indexOf(shown).inRows.has(`${row} ${key}`)))
        return { message: `its row is not the one that had these values ${IN_PREVIEW}` };
    }
    // A row that comes twice must not take the place of one that is gone.
    const isUsedUp = !isOpen && !keys.some((key) => hasRoom(shown, key));
    return isUsedUp ? { message: `this call comes more often than ${IN_PREVIEW}` } : undefined;
  }
  const nearest = calls[hasRows ? element : 0];
  const mismatches = nearest ? differencesFrom(nearest, call) : [];
  // Where more than one value of a row differs, it may be another row.
  if (mismatches.length === 0 || (hasRows && (mismatches.length > 1 || Object.keys(nearest!).length === 1)))
    return { message: `this call was not ${IN_PREVIEW}` };
  const words = mismatches.map(
    ({ path, approved, proposed }) =>
      `${path.slice(1)} is ${excerpt(proposed)}, and was ${excerpt(approved)} ${IN_PREVIEW}`,
  );
  return { message: words.join("; "), mismatches };
}
