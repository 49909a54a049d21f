import { benchFleet } from "./fleet.mjs";
import { figure, ms, table } from "./support.mjs";
import { measurePlanPage } from "./web.mjs";

/** Needs Chromium and Postgres. */
export default async function inboxAndFleet() {
  const pages = [await measurePlanPage({ rows: 10 }), await measurePlanPage({ rows: 10_000 })];
  table(
    "Opening a plan in the inbox",
    ["Rows", "First time", "Median"],
    pages.map(({ rows, firstMs, medianMs }) => [figure(rows), ms(firstMs), ms(medianMs)]),
  );
  console.log(JSON.stringify(await benchFleet()));
}
