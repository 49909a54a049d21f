// Plans whose expressions the release got wrong. It dropped parentheses, cut decimals to nine places,
// and divided whole numbers without a remainder. These have two more keys:
//   sent     the calls that the release made, which the log must go on showing
//   haltsAt  the step that a halt must name, where going on could repeat or misplace a call
import { approve, interruptedAfter, killedAt, refused, resolve, run, submit } from "../support/actions.mjs";
import { pay, payIdempotent, read, sameKey, send } from "../support/calls.mjs";
import { batch, stepsOf } from "./plans.mjs";

/** With a total of 100 and a fee of 20 this is 75. The release gave 115. */
const net = (of) => `${of}.total - (5 + ${of}.fee)`;
const INVOICE = read("invoice");
const NET = net("steps.step_1");
const paying = (to, from, more) => ({ tool: "pay", args: { to }, envelope: { amount: { from, ...more } } });

const row = (to, total) => ({ to, total, fee: 20 });
const [A, B, C] = [row("A", 100), row("B", 200), row("C", 300)];
const approvedBatch = (step, ...rows) => [submit(batch(step), { params: { rows } }), approve];

const NET_ROWS = approvedBatch(
  { envelope: { to: { from: "item.to" }, amount: { from: net("item") } } },
  A,
  B,
  C,
);

// With `repeat`, the check for duplicates cannot be what saves a row from being paid twice.
const filtered = (test, ...rows) =>
  approvedBatch(
    {
      forEach: `params.rows.filter(row, ${net("row")} ${test})`,
      envelope: { to: { from: "item.to" }, amount: { from: "item.total" } },
      limits: { calls: 10, repeat: true },
    },
    ...rows,
  );

const [BONUS, NEXT, LAST] = [pay("A", 5), send("next"), send("last")];
const withWhen = (test) => [
  submit(stepsOf(INVOICE, { ...BONUS, when: `${NET} ${test}` }, NEXT, LAST)),
  approve,
];
const withExpect = (test) => [
  submit(stepsOf({ ...INVOICE, expect: `${net("result")} ${test}` }, NEXT)),
  approve,
];

const OVER_BOUND = [submit(stepsOf(INVOICE, paying("A", NET, { max: 100 }))), approve, run];
const ALL_THREE_FAULTS = stepsOf(
  INVOICE,
  paying("A", NET),
  paying("B", "steps.step_1.total * (19 / 100)"),
  paying("C", "steps.step_1.total * 0.123456789012"),
);

const finished = { stored: "completed", resume: [refused("state", run)], calls: [], ends: "completed" };
// A second run must not get past the halt either.
const halts = (haltsAt) => ({ stored: "approved", resume: [run, run], calls: [], ends: "halted", haltsAt });

export default {
  "wrong-amount-not-started": {
    history: [submit(ALL_THREE_FAULTS), approve],
    sent: [],
    stored: "approved",
    resume: [run],
    calls: [INVOICE, pay("A", 75), pay("B", 19), pay("C", 12.3456789012)],
    ends: "completed",
  },
  "wrong-amount-completed": {
    history: [submit(ALL_THREE_FAULTS), approve, run],
    sent: [INVOICE, pay("A", 115), pay("B", 0), pay("C", 12.3456789)],
    ...finished,
  },
  "wrong-amount-interrupted": {
    history: [...NET_ROWS, interruptedAfter(pay("A", 115))],
    sent: [pay("A", 115)],
    stored: "approved",
    resume: [run],
    calls: [pay("B", 175), pay("C", 275)],
    ends: "completed",
  },
  "wrong-amount-unknown-done": {
    history: [...NET_ROWS, killedAt(pay("A", 115))],
    sent: [pay("A", 115)],
    stored: "halted unknown",
    resume: [run, resolve("done"), run],
    calls: [pay("B", 175), pay("C", 275)],
    ends: "completed",
  },
  // The person signs a retry of the call that they are shown, and one key never stands for two amounts.
  "wrong-amount-unknown-retry": {
    history: [...NET_ROWS, killedAt(pay("A", 115))],
    sent: [pay("A", 115)],
    stored: "halted unknown",
    resume: [resolve("retry"), run],
    calls: [sameKey(pay("A", 115)), pay("B", 175), pay("C", 275)],
    ends: "completed",
  },
  // Sent again by itself, the 115 could be a new wrong payment, and a 75 would reuse the key of another amount.
  "wrong-amount-unknown-idempotent": {
    history: [
      submit(stepsOf(INVOICE, { ...paying("A", NET), tool: "pay_idempotent" }, NEXT)),
      approve,
      killedAt(payIdempotent("A", 115)),
    ],
    sent: [INVOICE, payIdempotent("A", 115)],
    ...halts("step_2"),
  },
  // The 115 was over the bound and never sent. Once it is admitted, the right amount is asked about in its place.
  "wrong-amount-halted": {
    history: OVER_BOUND,
    sent: [INVOICE],
    stored: "halted arguments",
    resume: [approve, run, approve, run],
    calls: [pay("A", 75)],
    ends: "completed",
  },
  "wrong-amount-admitted": {
    history: [...OVER_BOUND, approve],
    sent: [INVOICE],
    stored: "approved",
    resume: [run, approve, run],
    calls: [pay("A", 75)],
    ends: "completed",
  },
  "wrong-when-ran-completed": {
    history: [...withWhen("> 100"), run],
    sent: [INVOICE, BONUS, NEXT, LAST],
    ...finished,
  },
  "wrong-when-ran-interrupted": {
    history: [...withWhen("> 100"), interruptedAfter(BONUS)],
    sent: [INVOICE, BONUS],
    stored: "approved",
    resume: [run],
    calls: [NEXT, LAST],
    ends: "completed",
  },
  "wrong-when-skipped-completed": {
    history: [...withWhen("< 100"), run],
    sent: [INVOICE, NEXT, LAST],
    ...finished,
  },
  // Nothing has run since the step was passed over, so it can still take its place.
  "wrong-when-skipped-just-now": {
    history: [...withWhen("< 100"), interruptedAfter(INVOICE)],
    sent: [INVOICE],
    stored: "approved",
    resume: [run],
    calls: [BONUS, NEXT, LAST],
    ends: "completed",
  },
  // A later step has run, so the payment would now come out of order.
  "wrong-when-skipped-and-passed": {
    history: [...withWhen("< 100"), interruptedAfter(NEXT)],
    sent: [INVOICE, NEXT],
    ...halts("step_2"),
  },
  // The release listed A, B, C. The right list is B, C.
  "wrong-list-completed": {
    history: [...filtered("> 100", A, B, C), run],
    sent: [pay("A", 100), pay("B", 200), pay("C", 300)],
    ...finished,
  },
  // The release listed A. The right list is B, A.
  "wrong-list-completed-short": {
    history: [...filtered("< 200", B, A), run],
    sent: [pay("A", 100)],
    ...finished,
  },
  // The release listed A, B, C. The right list is B, C: going on by position would never pay B.
  "wrong-list-would-miss-a-row": {
    history: [...filtered("> 100", A, B, C), interruptedAfter(pay("A", 100))],
    sent: [pay("A", 100)],
    ...halts("pay"),
  },
  // The release listed A, D. The right list is B, A, D: going on by position would pay A twice.
  "wrong-list-would-repeat-a-row": {
    history: [...filtered("< 200", B, A, row("D", 50)), interruptedAfter(pay("A", 100))],
    sent: [pay("A", 100)],
    ...halts("pay"),
  },
  // The release listed B, A, C. The right list is B, C, which starts with the one row that was paid.
  "wrong-list-same-start": {
    history: [...filtered("> 100", B, A, C), interruptedAfter(pay("B", 200))],
    sent: [pay("B", 200)],
    stored: "approved",
    resume: [run],
    calls: [pay("C", 300)],
    ends: "completed",
  },
  "wrong-expect-held-completed": {
    history: [...withExpect("> 100"), run],
    sent: [INVOICE, NEXT],
    ...finished,
  },
  // A check is read again after a pause, and is now false.
  "wrong-expect-held-interrupted": {
    history: [...withExpect("> 100"), interruptedAfter(INVOICE)],
    sent: [INVOICE],
    stored: "approved",
    resume: [run],
    calls: [INVOICE],
    ends: "halted",
    haltsAt: "step_1",
  },
  "wrong-expect-halted": {
    history: [...withExpect("== 75"), run],
    sent: [INVOICE],
    stored: "halted expectation",
    resume: [run],
    calls: [INVOICE, NEXT],
    ends: "completed",
  },
};
