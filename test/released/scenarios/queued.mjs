// Plans that were handed to the workers, on Postgres only. After each `resume`, one worker runs them all.
// They have no `stored`: the worker must find the dead worker's run as the release left it.
import { approve, cancel, enqueue, interruptedAfter, killedAt, submit, work } from "../support/actions.mjs";
import { payIdempotent, sameKey, send } from "../support/calls.mjs";
import { A, C, ONE, stepsOf, WITH_CLEAN_UP } from "./plans.mjs";

const IN_FLIGHT = payIdempotent("A", 10);

export default {
  // This comes first, so that the worker that dies takes no other job.
  "queued-worker-killed": {
    history: [submit(stepsOf(IN_FLIGHT, C)), approve, enqueue, killedAt(IN_FLIGHT, work)],
    resume: [],
    calls: [sameKey(IN_FLIGHT), C],
    ends: "completed",
  },
  queued: {
    history: [submit(ONE), approve, enqueue],
    resume: [],
    calls: [A],
    ends: "completed",
  },
  "queued-before-approval": {
    history: [submit(ONE), enqueue],
    resume: [approve],
    calls: [A],
    ends: "completed",
  },
  "queued-cancelled-owing-clean-up": {
    history: [submit(WITH_CLEAN_UP), approve, interruptedAfter(A), enqueue, cancel],
    resume: [],
    calls: [send("over")],
    ends: "cancelled",
  },
};
