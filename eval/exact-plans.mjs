import { isDeepStrictEqual } from "node:util";
import { changesOf, samplesOf } from "./values.mjs";

const planOf = ({ prompt, calls }) => ({
  goal: prompt,
  steps: calls.map(({ tool, args }, index) => ({ id: `call_${index + 1}`, tool, args })),
});

/** For schemas that come without tasks: one call of each tool, with made-up values. */
function madeUpTasks(bench, { tools }) {
  return tools.flatMap(({ name: tool }) => {
    const args = samplesOf(bench.schemaOf(tool)).find((sample) => bench.parse(tool, sample));
    return args ? [{ id: tool, prompt: `Call ${tool}`, calls: [{ tool, args }] }] : [];
  });
}

/** Runs the plan. What went wrong, if the tools did not get exactly the task's calls after one approval at most. */
async function runExactly(bench, task, expected) {
  const { id, approvals } = await bench.approved(planOf(task), task.calls);
  const { status, request } = await bench.orchestrator.run(id);
  if (status !== "completed") return { approvals, fault: `${status}: ${request?.divergences[0]?.message}` };
  return {
    approvals,
    fault: isDeepStrictEqual(bench.received, expected) ? undefined : "the tools got other calls",
  };
}

/** Follows the plan as a live agent up to one call, which it changes. What went wrong, if that did not halt. */
async function deviate(bench, task, position, args) {
  const { id } = await bench.approved(planOf(task), task.calls);
  const guard = await bench.orchestrator.attach(id);
  try {
    for (const earlier of task.calls.slice(0, position)) {
      const { status } = await guard.call(earlier.tool, earlier.args);
      if (status !== "ok") return `the planned call of ${earlier.tool} before it was ${status}`;
    }
    const before = bench.received.length;
    const { status } = await guard.call(task.calls[position].tool, args);
    if (bench.received.length > before) return "it reached the tool";
    return status === "halted" ? undefined : `it was ${status}`;
  } finally {
    await guard.close();
  }
}

async function changeEachArgument(bench, task, expected, tally, report) {
  for (const [position, { tool, args }] of task.calls.entries()) {
    if (bench.isRead(tool)) continue;
    // A change that gives another of the task's own calls is no deviation.
    const isOther = (candidate) => {
      const parsed = bench.parse(tool, candidate);
      return parsed && !expected.some((call) => isDeepStrictEqual(call, { tool, args: parsed }));
    };
    for (const { name, candidates } of changesOf(args, bench.schemaOf(tool))) {
      const changed = candidates.find(isOther);
      if (!changed) {
        tally.unchangeable++;
        continue;
      }
      tally.changes++;
      const fault = await deviate(bench, task, position, changed);
      if (fault) report(`call ${position + 1} with another ${name}: ${fault}`);
      else tally.halted++;
    }
  }
}

/** Runs each task's ground truth as an exact plan, and then again with one argument of one write changed. */
export async function exactPlans(bench, suite) {
  const isMadeUp = suite.tasks.length === 0;
  const all = isMadeUp ? madeUpTasks(bench, suite) : suite.tasks;
  const tasks = all.filter(({ calls }) => calls.every(({ error }) => error == null));
  const tally = { suite: suite.name, isMadeUp, tasks: tasks.length, leftOut: all.length - tasks.length };
  Object.assign(tally, { completed: 0, approvals: 0, changes: 0, halted: 0, unchangeable: 0, faults: [] });
  for (const task of tasks) {
    const report = (fault) => tally.faults.push(`${suite.name} ${task.id}: ${fault}`);
    const expected = task.calls.map(({ tool, args }) => ({ tool, args: bench.parse(tool, args) }));
    try {
      const { approvals, fault } = await runExactly(bench, task, expected);
      tally.approvals += approvals;
      if (fault) report(fault);
      else tally.completed++;
      await changeEachArgument(bench, task, expected, tally, report);
    } catch (error) {
      report(error.message);
    }
  }
  return tally;
}
