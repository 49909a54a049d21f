// Scopes, each tried with a new plan.
import { approve, is, on, requestScope, revoke, run, submit } from "../support/actions.mjs";
import { pay } from "../support/calls.mjs";
import { stepsOf } from "./plans.mjs";

const paying = (to, amount) => submit(stepsOf(pay(to, amount)));

export default {
  "scope-pending": {
    history: [requestScope("asked", 1)],
    stored: "pending",
    resume: [approve, on("plan", paying("asked", 10), run)],
    calls: [pay("asked", 10)],
    ends: "approved",
  },
  "scope-partly-used": {
    history: [requestScope("used", 2), approve, on("first", paying("used", 10), run)],
    stored: "approved",
    resume: [on("second", paying("used", 20), run), on("third", paying("used", 30), run, is("halted scope"))],
    calls: [pay("used", 20)],
    ends: "approved",
  },
  "scope-revoked": {
    history: [requestScope("revoked", 1), approve, revoke],
    stored: "revoked",
    resume: [on("plan", paying("revoked", 10), run, is("pending"))],
    calls: [],
    ends: "revoked",
  },
};
