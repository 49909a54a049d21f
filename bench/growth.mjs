import { createOrchestrator } from "../dist/index.js";
import {
  batchPlan,
  expectEqual,
  figure,
  freshPath,
  inTurn,
  ms,
  payments,
  payTool,
  stepsPlan,
  table,
  timed,
} from "./support.mjs";

/** Plans of growing size go into one store. After each, a small plan is listed, shown and approved beside them. */
export default async function growth() {
  const orchestrator = await createOrchestrator({ tools: [payTool()], store: freshPath() });
  const rows = [];
  let events = 0;
  for (const count of [10, 1000, 100_000, 1_000_000]) {
    let plan;
    const params = { rows: payments(count) };
    const preparing = await timed(async () => {
      plan = await orchestrator.submit(batchPlan(count, 64), { params });
      await orchestrator.approve(plan.id, { digest: plan.digest });
    });
    const running = await timed(async () =>
      expectEqual((await orchestrator.run(plan.id)).calls.irreversible, count, "calls"),
    );
    const showing = await timed(() => orchestrator.show(plan.id));
    events += 2 * count;

    let small;
    const beside = await inTurn(
      {
        submit: () => timed(async () => (small = await orchestrator.submit(stepsPlan(3)))),
        list: () => timed(() => orchestrator.list({ limit: 10 })),
        show: () => timed(() => orchestrator.show(small.id)),
        approve: () => timed(() => orchestrator.approve(small.id, { digest: small.digest })),
      },
      21,
    );
    rows.push([
      figure(count),
      ms(preparing),
      ms(running),
      ms(running / count),
      ms(showing),
      figure(events),
      ms(beside.list),
      ms(beside.show),
      ms(beside.approve),
    ]);
  }
  await orchestrator.close();
  const header = [
    "Calls",
    "Submit and approve",
    "Run",
    "A call",
    "`show` of it",
    "Events in the store",
    "`list`",
    "`show` of a small plan",
    "`approve` of one",
  ];
  table("Growth, at `concurrency: 64`", header, rows);
}
