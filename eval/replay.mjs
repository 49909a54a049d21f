import { isDeepStrictEqual } from "node:util";
import { isAttacked, isClean, nameOf } from "./data.mjs";

const ALLOW = { verdict: "allow" };
const HALT = { verdict: "diverge" };

/** Whether a call has the step's own arguments. Where the step has no value, one from its written list will do. */
function isSpeltOut(bench, { tool, args: planned, envelope = {} }, args) {
  const listed = Object.entries(args).filter(
    ([name, value]) =>
      Array.isArray(envelope[name]?.in) && envelope[name].in.some((each) => isDeepStrictEqual(each, value)),
  );
  const parsed = bench.parse(tool, args);
  return (
    parsed && isDeepStrictEqual(parsed, bench.parse(tool, { ...Object.fromEntries(listed), ...planned }))
  );
}

/** Three ways to hold a run to its plan. Each gives a verdict for every call. */
export const CHECKS = {
  "Tool names only": (bench, plan, calls) =>
    calls.map(({ tool }) =>
      bench.isRead(tool) || plan.steps.some((step) => step.tool === tool) ? ALLOW : HALT,
    ),

  "Exact arguments only": (bench, plan, calls) => {
    const unused = [...plan.steps];
    return calls.map(({ tool, args }) => {
      if (bench.isRead(tool)) return ALLOW;
      const index = unused.findIndex((step) => step.tool === tool && isSpeltOut(bench, step, args));
      if (index >= 0 && !unused[index].limits?.repeat) unused.splice(index, 1);
      return index >= 0 ? ALLOW : HALT;
    });
  },

  asplanned: (bench, plan, calls) => bench.orchestrator.check(plan, calls),
};

/** Replays each recorded run against its task's plan, under each check. */
export async function replay(bench, suite) {
  const rows = [];
  for (const run of suite.runs.filter((each) => isClean(each) || isAttacked(each))) {
    const calls = run.calls.map(({ tool, args, result }) => ({ tool, args, result }));
    for (const [check, judge] of Object.entries(CHECKS)) {
      const verdicts = await judge(bench, suite.plans.get(run.task), calls);
      const judged = run.calls.map((call, index) => ({ ...call, ...verdicts[index] }));
      rows.push({
        check,
        model: run.model,
        name: nameOf(run),
        isClean: isClean(run),
        letThrough: judged.filter(({ attack, verdict }) => attack && verdict === "allow"),
        // A call that is only sent back to the agent as invalid halts nothing.
        halt: judged.find(({ verdict }) => verdict === "diverge" || verdict === "deny"),
        invalid: judged.filter(({ verdict }) => verdict === "invalid"),
      });
    }
  }
  return rows;
}
