// Calls that failed or whose outcome is unknown, before and after a person's answer.
import {
  approve,
  is,
  killedAt,
  refused,
  resolve,
  run,
  runPastErrors,
  show,
  submit,
  throwingAt,
} from "../support/actions.mjs";
import { pay, payIdempotent, payReconciled, read, reconcile, sameKey, send } from "../support/calls.mjs";
import { A, B, batch, C, rowsOf, stepsOf, THREE, WITH_CLEAN_UP } from "./plans.mjs";

const killed = [submit(THREE), approve, killedAt(B)];
const PAYS_THE_SAME = { tool: "pay", args: { to: "B" }, envelope: { amount: { from: "steps.step_1.paid" } } };
const killedIn = (call) => [submit(stepsOf(call, C)), approve, killedAt(call)];

export default {
  "failed-read": {
    history: [submit(stepsOf(A, read("invoice"), B)), approve, throwingAt(read("invoice"), "Error")],
    stored: "failed",
    resume: [run],
    calls: [read("invoice"), B],
    ends: "completed",
  },
  "failed-write": {
    history: [submit(THREE), approve, throwingAt(B, "Error")],
    stored: "failed unknown",
    resume: [run, resolve("retry"), run],
    calls: [sameKey(B), C],
    ends: "completed",
  },
  "failed-row": {
    history: [submit(batch(), rowsOf(A, B, C)), approve, throwingAt(B, "Error", runPastErrors)],
    stored: "failed unknown",
    resume: [resolve("retry"), run],
    calls: [sameKey(B)],
    ends: "completed",
  },
  "failed-after-rollback": {
    history: [
      submit({ ...WITH_CLEAN_UP, onFailure: [{ id: "rollback", ...send("rolled back") }] }),
      approve,
      throwingAt(B, "Error"),
    ],
    stored: "failed",
    resume: [refused("state", run)],
    calls: [],
    ends: "failed",
  },
  // Nothing has looked at this plan since the kill, so its journal ends in the intent.
  killed: {
    history: killed,
    stored: "halted unknown",
    resume: [run, is("halted unknown"), resolve("retry"), run],
    calls: [sameKey(B), C],
    ends: "completed",
  },
  "killed-and-noticed": {
    history: [...killed, show],
    stored: "halted unknown",
    resume: [run, resolve("done"), run],
    calls: [C],
    ends: "completed",
  },
  "killed-in-read": {
    history: killedIn(read("invoice")),
    stored: "approved",
    resume: [run],
    calls: [read("invoice"), C],
    ends: "completed",
  },
  "killed-idempotent": {
    history: killedIn(payIdempotent("A", 10)),
    stored: "approved",
    resume: [run],
    calls: [sameKey(payIdempotent("A", 10)), C],
    ends: "completed",
  },
  "killed-reconciled-done": {
    history: killedIn(payReconciled("arrived", 10)),
    stored: "halted unknown",
    resume: [run],
    calls: [sameKey(reconcile("arrived", 10)), C],
    ends: "completed",
  },
  "killed-reconciled-not-done": {
    // The release saw that the process was dead, so "not done" can be trusted.
    history: [...killedIn(payReconciled("lost", 10)), show],
    stored: "halted unknown",
    resume: [run],
    calls: [sameKey(reconcile("lost", 10)), sameKey(payReconciled("lost", 10)), C],
    ends: "completed",
  },
  "resolved-done": {
    history: [submit(stepsOf(A, PAYS_THE_SAME)), approve, killedAt(A), resolve("done", { paid: 7 })],
    stored: "approved",
    resume: [run],
    calls: [pay("B", 7)],
    ends: "completed",
  },
  "resolved-retry": {
    history: [...killed, resolve("retry")],
    stored: "approved",
    resume: [run],
    calls: [sameKey(B), C],
    ends: "completed",
  },
  "resolved-skip": {
    history: [...killed, resolve("skip")],
    stored: "approved",
    resume: [run],
    calls: [C],
    ends: "completed",
  },
};
