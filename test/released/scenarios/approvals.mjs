// Plans that have not started.
import {
  approve,
  approveAs,
  cancel,
  edit,
  on,
  planByModel,
  refused,
  reject,
  requestScope,
  run,
  submit,
  under,
} from "../support/actions.mjs";
import { pay, read, set, transfer } from "../support/calls.mjs";
import { A, B, ONE, stepsOf } from "./plans.mjs";

const twoDaysAgo = (_config, { now }) => ({ clock: () => now - 2 * 86_400_000 });
const planner = (_config, { version }) => ({
  model: version.scriptedModel([
    { call: "read", args: { name: "invoice" } },
    { plan: stepsOf(pay("A", 100)) },
  ]),
});

export default {
  pending: {
    history: [submit(ONE)],
    stored: "pending",
    resume: [approve, run],
    calls: [A],
    ends: "completed",
  },
  "pending-with-key": {
    history: [submit(ONE, { key: "job-1" })],
    stored: "pending",
    // With its key forgotten, the second submission would collide with the plan's id.
    resume: [submit(ONE, { key: "job-1" }), approve, run],
    calls: [A],
    ends: "completed",
  },
  "pending-one-of-two": {
    history: [submit(stepsOf(transfer("A", 10))), approveAs("finance-1")],
    stored: "pending",
    resume: [approveAs("finance-2"), run],
    calls: [transfer("A", 10)],
    ends: "completed",
  },
  "pending-edited": {
    history: [submit(ONE), edit(stepsOf(B))],
    stored: "pending",
    resume: [approve, run],
    calls: [B],
    ends: "completed",
  },
  "pending-from-model": {
    history: [under(planner, planByModel)],
    stored: "pending",
    resume: [approve, run],
    calls: [pay("A", 100)],
    ends: "completed",
  },
  "approved-by-person": {
    history: [submit(ONE), approve],
    stored: "approved",
    resume: [run],
    calls: [A],
    ends: "completed",
  },
  "approved-by-two": {
    history: [submit(stepsOf(transfer("A", 10))), approveAs("finance-1"), approveAs("finance-2")],
    stored: "approved",
    resume: [run],
    calls: [transfer("A", 10)],
    ends: "completed",
  },
  "approved-by-policy": {
    history: [submit(stepsOf(read("service"), set("first")))],
    stored: "approved",
    resume: [run],
    calls: [read("service"), set("first")],
    ends: "completed",
  },
  "approved-by-scope": {
    history: [on("scope", requestScope("covered", 1), approve), submit(stepsOf(pay("covered", 10)))],
    stored: "approved",
    resume: [run],
    calls: [pay("covered", 10)],
    ends: "completed",
  },
  denied: {
    history: [submit(stepsOf(pay("A", 9000)))],
    stored: "denied",
    resume: [run],
    calls: [],
    ends: "denied",
  },
  rejected: {
    history: [submit(ONE), reject],
    stored: "rejected",
    resume: [run],
    calls: [],
    ends: "rejected",
  },
  cancelled: {
    history: [submit(ONE), approve, cancel],
    stored: "cancelled",
    resume: [run],
    calls: [],
    ends: "cancelled",
  },
  "expired-request": {
    history: [under(twoDaysAgo, submit(ONE))],
    stored: "expired",
    resume: [
      refused("expired", async ({ orchestrator, id }) =>
        orchestrator.approve(id, { digest: (await orchestrator.show(id)).digest }),
      ),
      run,
    ],
    calls: [],
    ends: "expired",
  },
  "expired-approval": {
    history: [under(twoDaysAgo, submit(ONE), approve)],
    stored: "expired",
    resume: [run],
    calls: [],
    ends: "expired",
  },
  "expired-and-ended": {
    history: [under(twoDaysAgo, submit(ONE), approve), run],
    stored: "expired",
    resume: [run],
    calls: [],
    ends: "expired",
  },
};
