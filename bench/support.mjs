import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import { createOrchestrator } from "../dist/index.js";

export const ROOT = join(import.meta.dirname, "..");
export const BIN = join(ROOT, "dist/cli/main.js");

const folder = mkdtempSync(join(tmpdir(), "asplanned-bench-"));
process.env.ASPLANNED_HOME = join(folder, "keys");
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));

let made = 0;
export const freshPath = (suffix = ".db") => join(folder, `${++made}${suffix}`);

export function median(values) {
  const sorted = values.toSorted((one, other) => one - other);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Milliseconds. */
export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Milliseconds of this process's processor time. */
export async function cpuTimed(work) {
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000;
}

/** Runs the contenders in turn, round after round, and gives each one's median. The first round only warms up. */
export async function inTurn(contenders, rounds = 5) {
  const samples = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = 0; round <= rounds; round++) {
    for (const [name, measure] of Object.entries(contenders)) {
      const sample = await measure();
      if (round > 0) samples[name].push(sample);
    }
  }
  return Object.fromEntries(Object.entries(samples).map(([name, values]) => [name, median(values)]));
}

export const figure = (value) =>
  Number(value.toPrecision(3)).toLocaleString("en-US", { maximumFractionDigits: 6 });
export const ms = (value) => (value < 1 ? `${figure(value * 1000)} µs` : `${figure(value)} ms`);
export const times = (value) => `${figure(value)}x`;

export function table(title, header, rows) {
  const lines = [header, header.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`);
  console.log(`\n## ${title}\n\n${lines.join("\n")}`);
}

export function expectEqual(found, expected, what) {
  if (found !== expected) throw new Error(`${what}: expected ${expected}, found ${found}`);
}

export const paymentSchema = z.object({ orderId: z.string(), amount: z.number(), currency: z.string() });
export const payments = (count) =>
  Array.from({ length: count }, (_, index) => ({
    orderId: `A-${index}`,
    amount: (100 + (index % 4900)) / 100,
    currency: "EUR",
  }));

export const payTool = (execute = async () => ({ ok: true })) => ({
  name: "pay",
  description: "Pay",
  input: paymentSchema,
  reversibility: "irreversible",
  execute,
});

/** One payment for each row of the parameter `rows`, under three constraints and a total. */
export const batchPlan = (count, concurrency = 1) => ({
  goal: "Pay each row",
  params: { rows: { type: "array" } },
  steps: [
    {
      id: "pay",
      tool: "pay",
      forEach: "params.rows",
      concurrency,
      envelope: {
        orderId: { from: "item.orderId" },
        amount: { from: "item.amount", min: 0, max: 50 },
        currency: { from: "item.currency", in: ["EUR", "USD"] },
      },
      limits: { calls: count, sum: { amount: count * 50 } },
    },
  ],
});

/** One written step for each payment. */
export const stepsPlan = (count) => ({
  goal: "Pay each order",
  steps: payments(count).map((args, index) => ({ id: `pay_${index}`, tool: "pay", args })),
});

/** A signed plan in a new SQLite file, with every default. */
export async function signedPlan(document, params, config = {}) {
  const store = freshPath();
  const orchestrator = await createOrchestrator({ tools: [payTool()], store, ...config });
  const { id, digest } = await orchestrator.submit(document, { params });
  await orchestrator.approve(id, { digest });
  return { orchestrator, id, store };
}
