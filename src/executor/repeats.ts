import type { Facts } from "../authorizer/decision.js";
import type { View } from "../authorizer/lookahead.js";
import { checkRepeats, watchedKeyOf } from "../authorizer/repeats.js";
import type { Deps } from "../deps.js";
import type { Block, CallStep } from "../divergence/compiled-plan.js";
import { placementIn } from "../divergence/planned-call.js";
import { Projection } from "../divergence/usage.js";
import { isNewCall } from "../review/effects.js";
import { knownCalls, leftOutBy, type KnownCall } from "../review/known-calls.js";
import { progressWithout } from "../review/remaining-work.js";
import { earlierCallOf, effectKeyIn, marksOf, RECENT_MS, telling, type EffectKey } from "../state/effects.js";
import type { LeftOut } from "../state/events.js";
import { findHead } from "../state/load.js";
import { PlanState } from "../state/plan-state.js";
import { decideRepeats, isSettled, type Repeat } from "../state/shown.js";
import { markIndexed, readEffects, unindexedPlans, type Effects } from "../store/effects.js";
import { RefusedError } from "../util/errors.js";
import type { Session } from "./session.js";

// Finds, ahead of their turn, the calls of a plan that other plans have sent.

type Store = Pick<Deps, "journal" | "clock">;
type Sought = EffectKey & { copies?: number; hasFile?: boolean; leadsRow?: boolean };

/** Puts the calls of plans that an earlier format stored into the index. One whose journal is broken is left to the audit. */
export async function indexEarlierPlans(deps: Store): Promise<void> {
  const { journal } = deps;
  const ids = await journal.driver.read(unindexedPlans(deps.clock() - RECENT_MS));
  for (const id of ids ?? []) {
    const state = PlanState.empty(journal.id, id);
    state.indexEveryCall();
    try {
      await journal.load(state, await findHead(deps, id));
      await journal.commit([state], () => {}, { durable: false });
    } catch (error) {
      if (!(error instanceof RefusedError)) throw error;
    }
  }
  if (ids) await journal.driver.write(markIndexed());
}

async function lookUp(deps: Store, keys: readonly string[], stream: number): Promise<Effects> {
  if (keys.length === 0) return new Map();
  const { driver } = deps.journal;
  await indexEarlierPlans(deps);
  return driver.read(readEffects(driver.dialect, keys, stream, deps.clock() - RECENT_MS));
}

/** With `once`, the run decides on a call that another plan is making now. */
async function repeatsAmong(
  deps: Store,
  keys: ReadonlyMap<string, Sought>,
  stream: number,
): Promise<Repeat[]> {
  // A call from before its tool had this `once` is known by all of its arguments.
  const wholeKeys = [...keys.values()].flatMap(({ identity }) => identity || []);
  const effects = await lookUp(deps, [...keys.keys(), ...wholeKeys], stream);
  return [...keys.values()].flatMap((effect): Repeat | [] => {
    const others = effects.get(effect.key)!;
    const known = others.length > 0 ? others : (effects.get(effect.identity ?? "") ?? []);
    const other = known.length > 0 ? telling(known, effect) : undefined;
    if (!other || (other.standing === "running" && effect.identity !== undefined)) return [];
    return {
      key: effect.key,
      ...earlierCallOf(other, effect),
      ...(effect.identity !== undefined && { seen: marksOf(others) }),
      ...(effect.copies && { copies: effect.copies }),
      ...(effect.hasFile && { hasFile: true }),
      ...(effect.leadsRow && { leadsRow: true }),
      ...(other.isUnfinished && { isUnfinished: true }),
    };
  });
}

function leadsRow(step: CallStep): boolean {
  const { members } = step.block;
  return members
    .slice(members.indexOf(step) + 1)
    .some((each) => !each.isCompensation && each.reversibility !== "reversible");
}

function keysAhead(view: View): Map<string, Sought> {
  const keys = new Map<string, Sought>();
  for (const { effect, step } of knownCalls(view, view.progress.plan.steps.values())) {
    const first = keys.get(effect.key);
    keys.set(effect.key, {
      ...(first ?? effect),
      copies: (first?.copies ?? -1) + 1,
      hasFile: step.pin.pinContent !== undefined,
      leadsRow: leadsRow(step),
    });
  }
  return keys;
}

/** What a review says of the plan's calls. */
export async function findRepeats(deps: Store, view: View, stream: number): Promise<Repeat[]> {
  const repeats = await repeatsAmong(deps, keysAhead(view), stream);
  if (!repeats.some(isSettled) || repeats.every(isSettled)) return repeats;
  const leftOut = leftOutBy(decideRepeats(repeats, undefined), view);
  const left = keysAhead({ ...view, progress: progressWithout(view.progress, leftOut) });
  return repeats.map((each) =>
    isSettled(each) || left.has(each.key) ? each : { ...each, isDependent: true },
  );
}

/** What a review says of the calls that an amendment would admit, unless being a repeat is why they are in it. */
export function findAdmittedRepeats(
  deps: Store,
  { request, resolved, number }: PlanState,
): Promise<Repeat[]> {
  const keys = request!.divergences
    .filter((each) => isNewCall(each) && !each.repeats)
    .flatMap((each) => effectKeyIn(each, resolved) ?? []);
  return repeatsAmong(deps, new Map(keys.map((each) => [each.key, each])), number);
}

/** The calls in these blocks that are sure to come, and on which other plans' calls bear. */
export function watchedCalls({ deps, state }: Session, blocks: Iterable<Block>): KnownCall[] {
  const { progress, signedPreview } = state;
  const steps = [...blocks]
    .flatMap(({ members }) => members)
    .filter(({ pin }) => pin.once ?? signedPreview?.choice === "skip");
  const view: View = { progress, toolOf: ({ tool }) => deps.tools().get(tool), isCertainOnly: true };
  return [...knownCalls(view, steps)].filter(({ call }) => watchedKeyOf(call, state));
}

/** Those of the calls that are sure to be left out. */
export function sureRepeats(known: readonly KnownCall[], facts: Facts): LeftOut[] {
  const { progress, signedPreview } = facts.state;
  return known.flatMap(({ call, ...slot }): LeftOut | [] => {
    const refusal = checkRepeats(call, placementIn(slot, call, progress, Projection.FROZEN), facts, true);
    // A call in doubt may be settled before its turn comes.
    const isSure =
      refusal?.kind === "repeat" &&
      (refusal.earlier.standing !== "in-doubt" || signedPreview?.repeats.has(slot.effect.key));
    return isSure ? { step: slot.step.id, element: slot.element, ...refusal.earlier } : [];
  });
}

/** Stores that the known repeats in these blocks are left out. Gives what it looked up, or nothing if it left any out. */
export async function leaveOutRepeats(
  session: Session,
  blocks: Iterable<Block>,
): Promise<Facts["effects"] | undefined> {
  const { deps, state } = session;
  const { progress } = state;
  const known = watchedCalls(session, blocks);
  const effects = await lookUp(
    deps,
    known.map(({ effect }) => effect.key),
    state.number,
  );
  const calls = sureRepeats(known, { ...session.facts(deps.clock()), effects });
  if (calls.length === 0) return effects;
  await session.commit((transaction) => {
    const { state: current, holder } = session;
    const unsent = calls.filter(({ step, element }) => !current.calls.stepStates.of(step).states[element]);
    if (current.runner === holder && current.resolved === progress.plan.resolved)
      transaction.append(current, { type: "leftOut", calls: unsent });
  });
  return undefined;
}
