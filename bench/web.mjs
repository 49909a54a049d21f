// How long a large plan's page takes to open: `node bench/web.mjs [rows]`, after `npm run build`.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createOrchestrator } from "../dist/index.js";
import { z } from "zod";
import { startInbox } from "../dist/web/server.js";
import { launchChromium } from "../test/support/chromium.mjs";
import { batchPlan } from "../test/web/batch-plan.mjs";

const refund = {
  name: "payments_refund",
  description: "Refund part of an order",
  input: z.object({ orderId: z.string(), amount: z.number() }),
  execute() {},
};

/** From the start of the navigation until the page has loaded, its table can be searched, and it has been painted. */
async function timeOpening(page, address, rows) {
  await page.goto(address);
  const { ms, status } = await page.evaluate(async () => {
    await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
    return { ms: performance.now(), status: document.querySelector("output").textContent };
  });
  if (!status.endsWith(`of ${rows.toLocaleString("en")}`)) throw new Error(`The table says: ${status}`);
  return Math.round(ms);
}

/** Opens a pending plan's page in headless Chromium `runs` times, on a SQLite file. The first opening is the server's first review. */
export async function measurePlanPage({ rows = 10_000, runs = 7 } = {}) {
  const browser = await launchChromium();
  const folder = mkdtempSync(join(tmpdir(), "asplanned-bench-"));
  const orchestrator = await createOrchestrator({
    tools: [refund],
    store: join(folder, "store.db"),
    home: folder,
  });
  const inbox = await startInbox(orchestrator, 0);
  try {
    const { id } = await orchestrator.submit(...batchPlan(rows));
    const page = await browser.newPage();
    await page.goto(inbox.url);
    const times = [];
    while (times.length < runs)
      times.push(await timeOpening(page, new URL(`/review/${id}`, inbox.url).href, rows));
    const sorted = times.toSorted((one, other) => one - other);
    return { rows, runs, firstMs: times[0], medianMs: sorted[runs >> 1], slowestMs: sorted.at(-1) };
  } finally {
    await browser.close();
    await inbox.close();
    await orchestrator.close();
    rmSync(folder, { recursive: true });
  }
}

if (process.argv[1] === import.meta.filename)
  console.log(await measurePlanPage({ rows: Number(process.argv[2] ?? 10_000) }));
