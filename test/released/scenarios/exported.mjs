// Requests that were exported to be signed elsewhere. Importing the release's signature comes before `resume`.
import { approve, run, submit } from "../support/actions.mjs";
import { pay } from "../support/calls.mjs";
import { A, C, ONE, overBound } from "./plans.mjs";

export default {
  "exported-plan": {
    history: [submit(ONE)],
    stored: "pending",
    resume: [run],
    calls: [A],
    ends: "completed",
  },
  "exported-amendment": {
    history: [submit(overBound()), approve, run],
    stored: "halted arguments",
    resume: [run],
    calls: [pay("B", 100), C],
    ends: "completed",
  },
};
