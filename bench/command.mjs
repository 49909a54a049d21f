import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BIN, freshPath } from "./support.mjs";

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
