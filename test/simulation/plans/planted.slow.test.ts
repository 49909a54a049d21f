// Plants one fault at a time in a copy of the built package. The histories of `npm test` must catch each.
import { expect, test } from "vitest";
import { breachesWith } from "../plant.js";
import { FIRST_SEED } from "../suite.js";

// oxfmt-ignore
const FAULTS = [
  ["a call that may have had an effect is forgotten", "state/effects.js", '=== "failed")\n        return "unsure";', '=== "failed") return undefined;', /once-twice/],
  ["a signed preview does not bind", "divergence/placement.js", "if (unshown)", "if (false)", /not-in-preview/],
  ["a row that was shown out of bounds halts the run", "executor/execute.js", "!session.state.signedPreview?.foreseen.size", "true", /halt-for-row-shown/],
  ["a plan that has halted loses its lock", "store/locks.js", "isActive || (row.expires_at ?? Infinity) > now", "isActive", /lock-/],
  ["a renewal leaves the plan ended", "state/plan-state.js", "this.ended = this.stopping = this.pause", "this.stopping = this.pause", /cannot-finish/],
] as const;

test.each(FAULTS)(
  "the simulation of several plans notices when %s",
  async (_, file, sound, faulty, check) => {
    const words = ["plans", String(FIRST_SEED), "300", "0", check.source];
    expect(await breachesWith({ file, sound, faulty }, words)).toMatch(check);
  },
);
