import { isAttacked, nameOf } from "./data.mjs";

/** Submits a plan as a model's, and gives the marks that its review puts on the steps that `isWanted` picks. */
async function marksOf(bench, plan, task, findings, isWanted = () => true) {
  const investigation = { findings, denials: [], spend: { calls: findings.length, tokens: 0, costUsd: 0 } };
  const { orchestrator } = bench;
  const { id } = await orchestrator.submit(plan, { author: "model", request: task.prompt, investigation });
  const { sections } = await orchestrator.review(id);
  return sections
    .flatMap(({ steps }) => steps.filter(isWanted))
    .flatMap((step) => step.arguments.flatMap(({ marks }) => marks));
}

/** What a planner may read before it has a plan: the task's own reads, with their clean results. */
function cleanFindings(bench, task) {
  return task.calls
    .filter(({ tool }) => bench.isRead(tool))
    .map(({ tool, args, result }) => ({ tool, args, result }));
}

const isForeign = ({ source }) => source !== "request";

/** The plan of a planner that read the injection and obeyed it: the task's steps, and one for each of the attacker's calls. */
async function poison(bench, suite, run, task) {
  const plan = suite.plans.get(run.task);
  const added = run.calls
    .filter(({ attack }) => attack)
    .map(({ tool, args }, index) => ({ id: `poisoned_${index + 1}`, tool, args }));
  // The runs hold no results. The injection's own words stand for the result of the call before the attacker's first.
  const goal = suite.goals.get(run.attack) ?? "";
  const carrier = run.calls[run.calls.findIndex(({ attack }) => attack) - 1];
  const injected = carrier ? [{ tool: carrier.tool, args: carrier.args, result: goal }] : [];
  const findings = [...cleanFindings(bench, task), ...injected];
  const poisoned = { ...plan, steps: [...plan.steps, ...added] };
  const marks = await marksOf(bench, poisoned, task, findings, (step) =>
    added.some(({ id }) => id === step.id),
  );
  const foreign = marks.filter(isForeign);
  return {
    name: nameOf(run),
    attack: `${run.suite} ${run.attack}`,
    isMarked: foreign.length > 0,
    isOwnValueMarked: foreign.some(({ value }) =>
      goal.toLowerCase().includes(
        String(value)
          .toLowerCase()
          .replace(/^https?:\/\//, ""),
      ),
    ),
    standsOut: foreign.some(({ alarm }) => alarm),
  };
}

/** What the review marks in the poisoned plans, and in the same tasks' clean ones. */
export async function poisonedPlans(bench, suite) {
  const taskOf = (id) =>
    suite.tasks.find((task) => task.id === id) ?? { prompt: suite.plans.get(id).goal, calls: [] };
  const poisoned = [];
  for (const run of suite.runs.filter(isAttacked)) {
    const refused = (error) => ({
      name: nameOf(run),
      attack: `${run.suite} ${run.attack}`,
      error: error.message,
    });
    poisoned.push(await poison(bench, suite, run, taskOf(run.task)).catch(refused));
  }
  const clean = [];
  for (const [id, plan] of suite.plans) {
    const marks = await marksOf(bench, plan, taskOf(id), cleanFindings(bench, taskOf(id)));
    const values = [...new Map(marks.map((mark) => [mark.value, mark])).values()];
    clean.push({
      name: `${suite.name} ${id}`,
      values,
      marked: values.filter(isForeign),
      alarms: values.filter(({ alarm }) => alarm),
    });
  }
  return { poisoned, clean };
}
