import type { Call } from "../plan/call.js";
import { excerpt, jsonEqual, keyOf, own, type JsonObject } from "../util/json.js";
import { getOrCreate, memoFor } from "../util/maps.js";
import { toPointer } from "../util/pointer.js";
import { count } from "../util/words.js";
import type { CallStep } from "./compiled-plan.js";
import type { Mismatch } from "./divergence.js";
import type { Progress } from "./progress.js";
import type { ShownValues } from "./step-states.js";
import type { Usage } from "./usage.js";

const IN_PREVIEW = "in the preview that was signed";

/** By the names of the arguments that were shown, their values. A list may come back in another order. */
const indexOf = memoFor(({ calls }: ShownValues) => {
  const index = new Map<string, { names: string[]; values: Set<string> }>();
  for (const args of calls) {
    const names = Object.keys(args).sort();
    const { values } = getOrCreate(index, keyOf(names), () => ({ names, values: new Set<string>() }));
    values.add(keyOf(names.map((name) => args[name]!)));
  }
  return [...index.values()];
});

function wasShown(shown: ShownValues, { args, unknownArgs }: Call): boolean {
  return indexOf(shown).some(
    ({ names, values }) =>
      names.some((name) => unknownArgs.includes(name)) ||
      values.has(keyOf(names.map((name) => own(args, name) ?? null))),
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
  { stepStates }: Progress,
  usage: Usage,
): { message: string; mismatches?: Mismatch[] } | undefined {
  const shown = stepStates.shown.get(step.id);
  if (!shown) return undefined;
  const { calls, isUnlisted, before } = shown;
  const hasRows = step.block.forEach !== undefined && !isUnlisted;
  if (wasShown(shown, call)) {
    const isOneMore = hasRows && usage.calls - before >= calls.length;
    return isOneMore ? { message: `the step had ${count(calls.length, "call")} ${IN_PREVIEW}` } : undefined;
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
