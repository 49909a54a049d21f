import fc from "fast-check";
import { expect, test } from "vitest";
import { runs } from "./cases.js";
import { play, scenarios, scriptOf } from "./handover.js";

/** The drivers take turns, so the run changes hands at every pause: each halt, and after a drawn number of writes. */
const alternating = fc
  .tuple(fc.nat(1), fc.array(fc.constantFrom(1, 1, 2, Infinity), { minLength: 4, maxLength: 4 }))
  .map(([first, lengths]) => lengths.map((most, turn) => [["executor", "agent"][(first + turn) % 2], most]));

test("law 10: who drives makes no difference", async () => {
  const endings = new Set();
  await fc.assert(
    fc.asyncProperty(scenarios, alternating, async (scenario, turns) => {
      const alone = await play(scenario, [["executor", Infinity]]);
      endings.add(alone.status);
      for (const drivers of [[["agent", Infinity]], turns]) {
        const { status, received, asked } = await play(scenario, drivers, scriptOf(scenario, alone));
        expect({ status, received }).toEqual({ status: alone.status, received: alone.received });
        // The executor looks ahead, so it may also ask about calls that the run never reaches.
        expect(alone.asked).toEqual(expect.arrayContaining(asked));
        expect(asked).toEqual([...new Set(asked)]);
      }
    }),
    runs(120),
  );
  expect(endings).toEqual(new Set(["completed", "failed", "cancelled"]));
});
