import { expect, test } from "vitest";
import { supports } from "./product.js";
import { ONE_PLAN, simulate } from "./simulate.js";

export const FIRST_SEED = Number(process.env.TEST_SEED ?? 20270102);
const HALF = process.env.TEST_SOAK ? 100_000 : 500;

/** Of 500 histories, at least so many must reach each of these. A generator that goes blind fails here. */
const REACH = {
  400: "submit",
  40: `run, run past errors, run_plan, agent, agent by text, parallel calls, finish, close, approve plan,
    approve amendment, expire, undo, completed, failed, over, halted, cancelled, told ok, told halted, told denied,
    finally, pay, pay_once, pay_checked, transfer, basket, invoice, tag, halt arguments, halt unknown`,
  12: `skip, cancel, cancel during a call, resolve done, resolve skip, approved by scope, reversed, undone, rejected,
    expired, waiting, write failed, write refused, write lost, write false, told failed, told invalid, onFailure,
    halt limit, halt budget, halt expectation`,
  3: `edit, edit a started plan, resolve retry, approve undo, reject amendment, revoke, resumable, halt scope`,
  1: `crash, approve cleanup, reject outcome, reject plan, extra call, refusal to edit a started plan`,
};

/** The kinds that fewer histories reached than `times` the number that they are listed under. */
export function tooRare(reach: Record<number, string>, reached: Record<string, number>, times: number) {
  return Object.entries(reach).flatMap(([least, kinds]) =>
    kinds.split(/,\s+/).filter((kind) => (reached[kind] ?? 0) < Number(least) * times),
  );
}

/** Each half is a file of its own, so that two workers share the histories. */
export function testHalf(half: 0 | 1) {
  const first = FIRST_SEED + half * HALF;
  test(`${HALF} histories from seed ${first} break no law`, { timeout: HALF * 500 }, async () => {
    expect(supports).toEqual({ retryDelays: true, accounts: true });
    const { reports, reached } = await simulate(ONE_PLAN, first, HALF);
    expect.soft(tooRare(REACH, reached, HALF / 500)).toEqual([]);
    expect(reports.join("\n\n")).toBe("");
  });
}
