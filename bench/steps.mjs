import { bareCommit } from "./bare-commit.mjs";
import { langGraphStep } from "./langgraph.mjs";
import {
  batchPlan,
  cpuTimed,
  expectEqual,
  inTurn,
  ms,
  payments,
  signedPlan,
  stepsPlan,
  table,
  timed,
  times,
} from "./support.mjs";

const COUNT = 1000;

/** The whole of `run`: loading, verifying, looking ahead and every call. */
async function ourStep(document, params, measure = timed) {
  const { orchestrator, id } = await signedPlan(document, params);
  const elapsed = await measure(async () =>
    expectEqual((await orchestrator.run(id)).calls.irreversible, COUNT, "calls"),
  );
  await orchestrator.close();
  return elapsed / COUNT;
}

export default async function steps() {
  const rows = payments(COUNT);
  const found = await inTurn(
    {
      bare: bareCommit,
      list: () => ourStep(batchPlan(COUNT), { rows }),
      written: () => ourStep(stepsPlan(COUNT)),
      wide: () => ourStep(batchPlan(COUNT, 64), { rows }),
      full: () => langGraphStep(COUNT, 1, true),
      relaxed: () => langGraphStep(COUNT, 1, false),
      fullWide: () => langGraphStep(COUNT, 64, true),
      cpu: () => ourStep(batchPlan(COUNT), { rows }, cpuTimed),
      fullCpu: () => langGraphStep(COUNT, 1, true, cpuTimed),
    },
    7,
  );
  const row = (name, own) => [
    name,
    ms(own),
    times(found.full / own),
    times(found.relaxed / own),
    times(own / found.bare),
  ];
  table(
    "One durable write step, of 1,000",
    ["", "A step", "Faster than LangGraph at FULL", "Than its default", "Bare commits"],
    [
      row("asplanned, `forEach`", found.list),
      row("asplanned, written steps", found.written),
      row("asplanned, `concurrency: 64`", found.wide),
      row("LangGraph at FULL", found.full),
      row("LangGraph, default", found.relaxed),
      row("LangGraph at FULL, 64 at a time", found.fullWide),
      row("One bare commit", found.bare),
    ],
  );
  table(
    "Processor time of that step",
    ["asplanned, `forEach`", "LangGraph at FULL", "Share"],
    [[ms(found.cpu), ms(found.fullCpu), times(found.cpu / found.fullCpu)]],
  );
}
