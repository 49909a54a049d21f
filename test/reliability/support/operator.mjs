// What a person or an agent does with a plan. Test and child processes both use it.
import { AsyncLocalStorage } from "node:async_hooks";
import { Journal } from "../../../dist/store/journal.js";

const watcher = new AsyncLocalStorage();

for (const method of ["create", "commit"]) {
  const write = Journal.prototype[method];
  Journal.prototype[method] = async function (...args) {
    const at = watcher.getStore();
    await at?.("before commit");
    const result = await write.apply(this, args).catch(async (error) => {
      await at?.("failed commit");
      throw error;
    });
    await at?.("after commit");
    return result;
  };
}

/** Tells `at` of the moments before and after each write that `work` makes to a journal. */
export const watchingCommits = (at, work) => watcher.run(at, work);

/** Answers as a person would who looks each call up in the service first. */
async function answer(orchestrator, world, id, { type, digest, divergences }) {
  if (type !== "outcome") return orchestrator.approve(id, { digest });
  const { call } = divergences[0];
  const { idempotencyKey } = (await orchestrator.log(id)).entries.find(({ seq }) => seq === call);
  const action = world.hasHappened(idempotencyKey) ? "done" : "retry";
  return orchestrator.resolve(id, { digest, action, call });
}

/** A live agent that remembers nothing, and so starts from its first call each time. */
async function runAsAgent(orchestrator, id, calls) {
  const guard = await orchestrator.attach(id);
  for (const [index, [tool, args]] of calls.entries()) {
    const { status } = await guard.call(tool, args, { key: `call-${index}` });
    if (status === "halted") return guard.close().then(() => orchestrator.show(id));
  }
  return guard.finish();
}

/** Takes a plan from wherever it stands through approval, run and undo. With `calls`, a live agent runs it. */
export async function bringToEnd(orchestrator, world, { plan, key, calls }) {
  const run = (id) => (calls ? runAsAgent(orchestrator, id, calls) : orchestrator.run(id));
  const { id, status } = await orchestrator.submit(plan, { key });
  let hasRun = status === "completed" || status === "undone";
  for (let turn = 0; turn < 20; turn++) {
    const outcome = await (hasRun ? orchestrator.undo(id) : run(id));
    if (outcome.status === "undone") return outcome;
    if (outcome.request) await answer(orchestrator, world, id, outcome.request);
    hasRun ||= outcome.status === "completed";
  }
  throw new Error(`The plan does not end: ${JSON.stringify(await orchestrator.show(id))}`);
}

/** Proposes each call through a guard, and returns what it was told. */
export async function propose(orchestrator, id, calls) {
  const guard = await orchestrator.attach(id);
  const results = [];
  try {
    for (const [tool, args] of calls) results.push(await guard.call(tool, args));
  } finally {
    await guard.close();
  }
  return results;
}
