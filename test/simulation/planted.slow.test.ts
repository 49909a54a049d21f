// Plants one fault at a time in a copy of the built package. The histories of `npm test` must catch each.
import { expect, test } from "vitest";
import { breachesWith } from "./plant.js";
import { FIRST_SEED } from "./suite.js";

// oxfmt-ignore
const FAULTS = [
  ["an expired approval still counts", "authorizer/open-run.js", "state.ended || state.isExpired(now)", "state.ended", /sent-after-expiry/],
  ["a scope's limits are not checked", "authorizer/scope-fit.js", "if (!excess)", "if (true)", /no-signature-or-scope/],
  ["the budget is not checked", "authorizer/budget.js", "if (!isUsedUp)", "if (true)", /over-budget/],
  ["masked text is written back", "authorizer/stand-in.js", "if (mask)", "if (false)", /mask-written/],
  ["a planned call need not fit", "authorizer/new-call.js", "checkFit(placement, call, facts.state.progress, projection)", "undefined", /outside-envelope|over-|larger-sum/],
  ["the totals leave out retries", "review/steps.js", " + work.retries(step).length", "", /more-calls-than/],
  ["the totals leave out admitted amounts", "review/steps.js", "of work.admitted(step)) {", "of []) {", /larger-sum-than/],
  ["the totals leave out amounts in text", "plan/quantities.js", 'typeof value === "string" && /\\d/', 'false && /\\d/', /larger-sum-than/],
  ["a call in doubt is told as refused", "state/account.js", 'return "in-doubt"', 'return "refused"', /failure-misnamed/],
  ["an undone call counts as made", "state/call-table.js", "this.#count(undone, -1)", "undefined", /miscounts/],
  ["any repeat is told that it was made", "executor/call-result.js", 'first ? accountOf(first) : "made"', '"made"', /agent-told-made/],
] as const;

test.each(FAULTS)("the simulation notices when %s", async (_, file, sound, faulty, check) => {
  const words = [String(FIRST_SEED), "1000", "0", check.source];
  expect(await breachesWith({ file, sound, faulty }, words)).toMatch(check);
});
