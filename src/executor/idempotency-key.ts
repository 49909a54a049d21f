import type { Allowed, Facts } from "../authorizer/decision.js";
import { useOf } from "../divergence/placement.js";
import { identityOf } from "../divergence/usage.js";
import { effectKeyOf, keyIn, marksOf } from "../state/effects.js";
import type { IntentEvent } from "../state/events.js";

/**
 * The keys of a step's write. Its idempotency key comes from the tool's `once` or the plan's key, and from nothing that a
 * restore would lose, so that the service can refuse what the store has forgotten.
 */
export function keysOf(
  { call, placement }: Allowed,
  { state, effects }: Facts,
): Pick<IntentEvent, "once" | "key"> {
  const { resolved, keyHash, calls } = state;
  if (call.reversibility === "reversible") return {};
  const { step, element } = placement!;
  const use = useOf(placement!, call);
  if (use.once !== undefined) {
    const key = effectKeyOf(resolved, step.tool, call)?.key;
    const seen = marksOf(effects.get(key ?? "") ?? []);
    const own = calls.stepStates.once.get(use.once) ?? 0;
    if (key && seen.length + own === 0) return { once: { key }, key };
    // A repeat that a person signed, or one after an undo, is a new call to the service. A count of the earlier calls
    // would not do, since one that turns out to have changed nothing is forgotten.
    if (key) return { once: { key, seen }, key: keyIn(resolved, `${key} ${own} ${seen.join()}`) };
  }
  if (keyHash === undefined) return {};
  const isFirst = use.identity !== undefined && !calls.stepStates.sent.has(use.identity);
  const place = isFirst ? "" : `${step.id} ${element ?? `extra ${calls.stepStates.of(step.id).sent}`}`;
  return { key: keyIn(resolved, `${keyHash} ${place} ${identityOf(step.tool, call.args)}`) };
}
