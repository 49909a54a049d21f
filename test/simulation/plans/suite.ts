import { expect, test } from "vitest";
import { simulate } from "../simulate.js";
import { FIRST_SEED, tooRare } from "../suite.js";
import { SEVERAL_PLANS } from "./simulation.js";

const HALF = process.env.TEST_SOAK ? 10_000 : 150;

/** Of 150 histories, at least so many must reach each of these. A generator that goes blind fails here. */
const REACH = {
  70: `run, race, agent, approve a preview, completed, row made, row sent-earlier`,
  20: `approve, change, renew, completed after renewal, drop ahead, repeats unchosen, row dropped, halted, told ok,
    pay, hold, mail, write lost, write refused`,
  6: `admit ahead, repeats skip, repeats send, approved by scope, approve amendment, resolve done, resolve retry,
    cancelled, pay_safe, pay_checked, write failed, told invalid, mail again, renew a started plan, row in-doubt`,
  1: `approve an old review, needs a choice, halt for a repeat, locked out, pay again, hold again, reversed, resolve skip, skip, crash`,
};

/** Each half is a file of its own, so that two workers share the histories. */
export function testHalf(half: 0 | 1) {
  const first = FIRST_SEED + half * HALF;
  test(
    `${HALF} histories of several plans from seed ${first} break no law`,
    { timeout: HALF * 1000 },
    async () => {
      const { reports, reached } = await simulate(SEVERAL_PLANS, first, HALF);
      expect.soft(tooRare(REACH, reached, HALF / 150)).toEqual([]);
      expect(reports.join("\n\n")).toBe("");
    },
  );
}
