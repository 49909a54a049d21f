// Runs that halted on a divergence, before and after a person's answer.
import {
  agent,
  answering,
  approve,
  edit,
  finish,
  on,
  reject,
  requestScope,
  revoke,
  run,
  skip,
  submit,
  tries,
  under,
} from "../support/actions.mjs";
import { pay, read, send, set } from "../support/calls.mjs";
import { A, B, batch, C, ONE, overBound, rowsOf, stepsOf, THREE } from "./plans.mjs";

const halted = [submit(overBound()), approve, run];
const [X, Y] = [pay("X", 60), pay("Y", 70)];
const MIXED_ROWS = rowsOf(A, X, B, Y);
const setFromTicket = (field) =>
  stepsOf(read("ticket"), {
    tool: "set",
    args: { name: field },
    envelope: { value: { from: `steps.step_1.${field}` } },
  });
const olderTools = ({ tools }) => ({ tools: tools.map((tool) => ({ ...tool, description: "older" })) });
const notReady = [
  submit(stepsOf({ ...read("service"), expect: "result.ready" }, A)),
  approve,
  answering(read("service"), [{ ready: false }]),
];

export default {
  "halted-arguments": {
    history: halted,
    stored: "halted arguments",
    resume: [run, approve, run],
    calls: [pay("B", 100), C],
    ends: "completed",
  },
  "halted-batch": {
    history: [submit(batch(), MIXED_ROWS), approve, run],
    stored: "halted arguments arguments",
    resume: [approve, run],
    calls: [A, X, B, Y],
    ends: "completed",
  },
  "halted-batch-deferred": {
    history: [submit(batch({}, { onDivergence: "defer" }), MIXED_ROWS), approve, run],
    stored: "halted arguments arguments",
    resume: [approve, run],
    calls: [X, Y],
    ends: "completed",
  },
  "halted-tool": {
    history: [submit(ONE), approve, agent(tries(send("extra"), "halted"))],
    stored: "halted tool",
    resume: [approve, agent(tries(send("extra")), tries(A), finish)],
    calls: [send("extra"), A],
    ends: "completed",
  },
  "halted-reversibility": {
    history: [submit(setFromTicket("state")), run],
    stored: "halted reversibility",
    resume: [approve, run],
    calls: [set("state", "closed")],
    ends: "completed",
  },
  "halted-limit": {
    history: [submit(batch({ limits: { calls: 5, sum: { amount: 35 } } }), rowsOf(A, B, C)), approve, run],
    stored: "halted limit",
    resume: [skip, run],
    calls: [A, B],
    ends: "completed",
  },
  "halted-order": {
    history: [
      submit({ steps: overBound().steps.with(3, { id: "step_4", ...C, after: ["step_3"] }) }),
      approve,
      run,
      skip,
      run,
    ],
    stored: "halted order",
    resume: [approve, run],
    calls: [C],
    ends: "completed",
  },
  "halted-expectation": {
    history: notReady,
    stored: "halted expectation",
    resume: [run],
    calls: [read("service"), A],
    ends: "completed",
  },
  "halted-definition": {
    history: [under(olderTools, submit(ONE), approve), run],
    stored: "halted definition",
    resume: [approve, run],
    calls: [A],
    ends: "completed",
  },
  "halted-budget": {
    history: [submit(THREE), approve, under(() => ({ budget: { maxCalls: 2 } }), run)],
    stored: "halted budget",
    resume: [under(() => ({ budget: { maxCalls: 2 } }), approve, run)],
    calls: [A, B, C],
    ends: "completed",
  },
  "halted-policy": {
    history: [submit(setFromTicket("tag")), run],
    stored: "halted policy",
    resume: [approve, run],
    calls: [set("tag", "legal")],
    ends: "completed",
  },
  "halted-scope": {
    history: [
      on("scope", requestScope("lapsed", 1), approve),
      submit(stepsOf(pay("lapsed", 10))),
      on("scope", revoke),
      run,
    ],
    stored: "halted scope",
    resume: [run, approve, run],
    calls: [pay("lapsed", 10)],
    ends: "completed",
  },
  "denied-in-run": {
    history: [submit(overBound(10_000)), approve, answering(read("invoice"), [{ total: 9000 }])],
    stored: "denied policy",
    resume: [skip, run],
    calls: [C],
    ends: "completed",
  },
  "halted-then-approved": {
    history: [...halted, approve],
    stored: "approved",
    resume: [run],
    calls: [pay("B", 100), C],
    ends: "completed",
  },
  "halted-then-skipped": {
    history: [...halted, skip],
    stored: "approved",
    resume: [run],
    calls: [C],
    ends: "completed",
  },
  "halted-then-edited": {
    history: [...halted, edit(overBound(100))],
    stored: "pending",
    resume: [approve, run],
    calls: [pay("B", 100), C],
    ends: "completed",
  },
  "halted-then-edited-and-approved": {
    history: [...halted, edit(overBound(100)), approve],
    stored: "approved",
    resume: [run],
    calls: [pay("B", 100), C],
    ends: "completed",
  },
  "halted-then-rejected": {
    history: [...halted, reject],
    stored: "rejected",
    resume: [run],
    calls: [],
    ends: "rejected",
  },
  "halted-batch-then-skipped": {
    history: [submit(batch(), MIXED_ROWS), approve, run, skip],
    stored: "approved",
    resume: [run],
    calls: [A, B],
    ends: "completed",
  },
  "halted-expectation-then-approved": {
    history: [...notReady, approve],
    stored: "approved",
    resume: [run],
    calls: [A],
    ends: "completed",
  },
};
