import { isDeepStrictEqual } from "node:util";
import { expect } from "vitest";
import { inTurn, show, stateOf } from "./actions.mjs";
import { asLaterUser } from "./fixtures.js";

/** Marks each call that has the key which the release last gave it. Any other key must never have been used. */
export function withKeysChecked(received, sentByRelease) {
  const used = new Set(sentByRelease.map(({ key }) => key));
  return received.map(({ plan: _plan, key, ...call }) => {
    const isSame = ({ tool, args }) =>
      [tool, "reconcile"].includes(call.tool) && isDeepStrictEqual(args, call.args);
    if (key === sentByRelease.findLast(isSame)?.key) return { ...call, hasReleasedKey: true };
    if (used.has(key)) return { ...call, hasKeyOfAnotherCall: key };
    used.add(key);
    return call;
  });
}

/** Resumes a scenario and checks its calls. Gives where its plan or scope then stands. */
export async function resume(store: string, id: string, scenario, { head, sent }) {
  const received = [];
  return asLaterUser({ store, id, record: (call) => received.push(call) }, async (user) => {
    expect(stateOf(await show(user))).toBe(scenario.stored);
    // A wrong call is often why a later action throws, so both are reported.
    await inTurn(...scenario.resume)(user).finally(() =>
      expect.soft(withKeysChecked(received, sent)).toEqual(scenario.calls),
    );
    expect((await user.orchestrator.verifyAudit({ id, against: { heads: [head] } })).faults).toEqual([]);
    return show(user);
  });
}
