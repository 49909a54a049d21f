import { appendFileSync, mkdirSync, readFileSync } from "node:fs";
import { defineConfig, defineTool } from "asplanned";
import { z } from "zod";

// This file stands in for the bank.
const LEDGER = ".asplanned/bank.txt";
mkdirSync(".asplanned", { recursive: true });
appendFileSync(LEDGER, "");

export default defineConfig({
  capabilities: ["payouts.send"],
  tools: [
    defineTool({
      name: "payout_send",
      description: "Pay an amount to an account",
      input: z.object({ account: z.string(), amount: z.number() }),
      reversibility: "irreversible",
      capability: "payouts.send",
      execute: ({ account, amount }, { idempotencyKey }) =>
        appendFileSync(LEDGER, `[${idempotencyKey}] ${account} ${amount}\n`),
      // Without this, a payment that a crash left in doubt would wait for a person.
      reconcile: (_call, { idempotencyKey }) => ({
        outcome: readFileSync(LEDGER).includes(`[${idempotencyKey}]`) ? "done" : "not-done",
      }),
    }),
  ],
});
