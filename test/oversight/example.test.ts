import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { EXAMPLE } from "./desk.js";

test("the support desk's tour runs, and does only what was allowed", { timeout: 600_000 }, async () => {
  const { stdout } = await promisify(execFile)(process.execPath, [join(EXAMPLE, "tour.mjs")]);
  expect(stdout).toContain("allowed by the signature of finance-1 and finance-2");
  expect(stdout).toContain("CANNOT BE UNDONE with reply_send");
  expect(JSON.parse(stdout.trimEnd().split("\n").at(-1))).toMatchObject({
    customers: { "customer-31": { phone: "+1 202 555 0131" } },
    tickets: Array.from({ length: 3 }, () => ({ tags: ["charges-checked"] })),
    refunds: [{ customer: "customer-12", amount: 40 }],
    replies: [{ ticket: "T-3" }],
  });
});
