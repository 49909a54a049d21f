import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { batchPlan, BIN, freshPath, payments } from "./support.mjs";

const PAY = `{
  name: "pay",
  reversibility: "irreversible",
  input: { type: "object", properties: { orderId: { type: "string" }, amount: { type: "number" }, currency: { type: "string" } } },
  execute: async () => ({ ok: true }),
}`;

/** A folder with a configuration, and a function that runs the command in it. */
export function project(settings = {}) {
  const folder = freshPath("");
  mkdirSync(folder);
  const write = (name, text) => writeFileSync(join(folder, name), text);
  write("asplanned.config.mjs", `export default { tools: [${PAY}], ...${JSON.stringify(settings)} };`);
  const run = (...words) =>
    execFileSync(process.execPath, [BIN, ...words], {
      cwd: folder,
      encoding: "utf8",
      maxBuffer: 1e9,
      stdio: "pipe",
    });
  return { folder, write, run };
}

const csvOf = (rows) =>
  [
    "orderId,amount,currency",
    ...rows.map(({ orderId, amount, currency }) => `${orderId},${amount.toFixed(2)},${currency}`),
  ].join("\n");
const text = { type: "string" };
const rowsSchema = {
  type: "array",
  items: { type: "object", properties: { orderId: text, amount: { type: "number" }, currency: text } },
};

/** Writes a batch plan and its CSV, and gives a function that submits them. */
export function planWithRows({ write, run }, count) {
  write("rows.csv", csvOf(payments(count)));
  write("plan.json", JSON.stringify({ ...batchPlan(count, 64), params: { rows: rowsSchema } }));
  return () => JSON.parse(run("plan", "--file", "plan.json", "--param", "rows=@rows.csv", "--json"));
}
