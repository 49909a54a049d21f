import { benchFleet } from "./fleet.mjs";
import { figure, ms, table } from "./support.mjs";
import { measurePlanPage } from "./web.mjs";

/** Needs Chromium and Postgres. */
export default async function inboxAndFleet() {
  const pages = [await measurePlanPage({ rows: 500 }), await measurePlanPage({ rows: 10_000 })];
  table(
    "Opening a plan in the inbox",
    ["Rows", "First time", "Median"],
    pages.map(({ rows, firstMs, medianMs }) => [figure(rows), ms(firstMs), ms(medianMs)]),
  );

  const { runs, concurrency, fleets, approvalToFirstCall, takeoverMs } = await benchFleet();
  table(
    `Workers on Postgres: ${figure(runs)} runs of one call, ${concurrency} at once in each`,
    ["Workers", "Runs a second", "`workerCpuMsPerRun`", "`serverCpuMsPerRun`", "`bytesPerRun`"],
    fleets.map((fleet) =>
      ["workers", "runsPerSecond", "workerCpuMsPerRun", "serverCpuMsPerRun", "bytesPerRun"].map(
        (key) => fleet[key],
      ),
    ),
  );
  table(
    "Waiting for a worker",
    ["", "Time"],
    [
      ["Approval to first call, median", ms(approvalToFirstCall.medianMs)],
      ["Approval to first call, 95th percentile", ms(approvalToFirstCall.p95Ms)],
      ["Takeover from a frozen worker", ms(takeoverMs)],
    ],
  );
}
