import { describeOnce, onceIdentityOf } from "../divergence/once.js";
import { diverge, placeOf, type Placement } from "../divergence/placement.js";
import type { EarlierCall } from "../divergence/step-states.js";
import type { Call } from "../plan/call.js";
import type { CallRecord } from "../state/call-record.js";
import {
  earlierCallOf,
  earlierWords,
  effectKeyOf,
  marksOf,
  telling,
  unseen,
  type EffectKey,
} from "../state/effects.js";
import type { PlanState } from "../state/plan-state.js";
import type { Facts, Refusal } from "./decision.js";

// A call against what this plan and others have sent.

/** The key under which other plans' calls bear on this one. Without `once`, they do only if a person said to skip repeats. */
export function watchedKeyOf(call: Call, { resolved, signedPreview }: PlanState): EffectKey | undefined {
  const skips = signedPreview?.choice === "skip";
  const effect = call.tool.once || skips ? effectKeyOf(resolved, call.tool.name, call) : undefined;
  return skips || effect?.identity !== undefined ? effect : undefined;
}

/** A call that `isAhead` is checked against what has been looked up, and needs no more. */
export function checkRepeats(
  call: Call,
  placement: Placement | undefined,
  { state, effects }: Facts,
  isAhead = false,
): Refusal | undefined {
  const effect = watchedKeyOf(call, state);
  if (!effect) return undefined;
  const { name, once } = call.tool;
  const isOnce = effect.identity !== undefined;
  const admission = placement?.step.source.exceptions?.[placement.exception ?? -1];
  // Every run has the same clean-up.
  if (!isOnce && placement?.step.isCompensation) return undefined;
  const ask = (how: string, seen?: string[]): Refusal =>
    diverge("limit", call, `${isOnce ? describeOnce(once!, call) : "this call"} was ${how}`, {
      ...placeOf(placement),
      repeats: true,
      ...(seen && { seen }),
    });
  const leaveOut = (earlier: EarlierCall): Refusal => ({ kind: "repeat", earlier, placement, call });
  // This outweighs an admission, since a later one takes the call out of the signed preview.
  const shown = state.signedPreview?.repeats.get(effect.key);
  const isLeftOut = shown !== undefined && !shown.isSent;
  const isOwnRepeat = isOnce && state.calls.stepStates.once.get(onceIdentityOf(name, once, call)!);
  if (!isLeftOut && isOwnRepeat && !admission?.repeats) return ask("sent by this plan already");

  const others = effects.get(effect.key);
  // The index knows a call from before its tool had `once` under another key.
  if (isLeftOut && (others ? shown.seen?.length === 0 : isAhead)) {
    const { plan, standing, differs } = shown;
    return leaveOut({ plan, standing, differs });
  }
  if (!others) return isAhead ? undefined : { kind: "unread", key: effect.key };
  if (others.some(({ standing }) => standing === "running")) return { kind: "contended" };
  const seen = isLeftOut ? [] : [...(shown?.seen ?? []), ...(admission?.seen ?? [])];
  const other = telling(unseen(others, seen), effect);
  if (!other)
    return isLeftOut ? ask(`to be left out, but no longer counts as sent by plan ${shown.plan}`) : undefined;
  const earlier = earlierCallOf(other, effect);
  const needsPerson = earlier.standing === "unsure" && state.signedPreview?.choice !== "skip";
  return needsPerson ? ask(earlierWords(earlier), marksOf(others)) : leaveOut(earlier);
}

/** While a call waited to be sent again, another plan may have sent its values. */
export function checkResend(record: CallRecord, { state, effects }: Facts): Refusal | undefined {
  const { once, status, tool } = record;
  const skips = state.signedPreview?.choice === "skip" && !state.calls.stepOf(record)?.isCompensation;
  const key = once?.key ?? (skips ? effectKeyOf(state.resolved, tool, record)?.key : undefined);
  if (key === undefined || status === "running") return undefined;
  const others = effects.get(key);
  if (!others) return { kind: "unread", key };
  const [other] = unseen(others, record.seen ?? once?.seen ?? []);
  const reason = other && `plan ${other.plan} has sent the same ${once ? "once values" : "call"} since`;
  return reason ? { kind: "unsigned", reason, seen: marksOf(others) } : undefined;
}
