// A process that does one job for each message, and sends itself a signal at the moment that the job names.
import { createOrchestrator } from "asplanned";
import { bringToEnd, propose, watchingCommits } from "./operator.mjs";
import { World } from "./world.mjs";

const jobs = {
  bringToEnd,
  run: (orchestrator, _world, { id }) => orchestrator.run(id),
  undo: (orchestrator, _world, { id }) => orchestrator.undo(id),
  propose: (orchestrator, _world, { id, calls }) => propose(orchestrator, id, calls),
  approveNew: async (orchestrator, _world, { plan, key }) => {
    const { id, digest } = await orchestrator.submit(plan, { key });
    return orchestrator.approve(id, { digest });
  },
  submit: (orchestrator, _world, { plan, key }) => orchestrator.submit(plan, { key }),
};

const once = () => new Promise((resolve) => process.once("message", resolve));

/** `stop.at` is the number or the name of a moment, and `stop.stored` the type of an event. */
async function work({ job, folder, config, fees, stop = {}, ...input }) {
  const moments = [];
  const arrive = (moment) => {
    process.send({ reached: moment });
    if (stop.signal) process.kill(process.pid, stop.signal);
    return stop.waits ? once() : undefined;
  };
  const at = (moment) => {
    const number = moments.push(moment) - 1;
    if (moment === "failed commit") process.send({ failedCommit: true });
    return stop.at === number || stop.at === moment ? arrive(moment) : undefined;
  };
  const world = new World(folder);
  let orchestrator;
  try {
    orchestrator = await createOrchestrator({ ...config, tools: world.tools(at, fees) });
    if (stop.stored) orchestrator.on(({ type }) => type === stop.stored && arrive(type));
    return { value: await watchingCommits(at, () => jobs[job](orchestrator, world, input)), moments };
  } catch ({ name, reason, message }) {
    return { error: { name, reason, message }, moments };
  } finally {
    await orchestrator?.close();
  }
}

process.on("message", async (message) => message.job && process.send({ reply: await work(message) }));
process.on("disconnect", () => process.exit());
process.send({ ready: true });
