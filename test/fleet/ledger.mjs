import { appendFileSync, existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { NothingHappenedError } from "asplanned";

/**
 * Tools whose effects are lines in a file, so that they are counted outside any process that may be killed.
 * While a file `LEDGER.hold-REF` exists, the call for REF does not return. With `LEDGER.down-REF`, it does nothing.
 */
export function ledgerTools(ledger, overrides = {}) {
  const tool = (name, reversibility, extra) => ({
    name,
    description: name,
    reversibility,
    input: {
      type: "object",
      properties: { ref: { type: "string" }, amount: { type: "number" } },
      required: ["ref"],
    },
    async execute({ ref, amount }, { idempotencyKey }) {
      if (existsSync(`${ledger}.down-${ref}`)) throw new NothingHappenedError("the bank is closed");
      appendFileSync(
        ledger,
        `${JSON.stringify({ tool: name, ref, key: idempotencyKey, pid: process.pid })}\n`,
      );
      do await sleep(5);
      while (existsSync(`${ledger}.hold-${ref}`));
      return { amount: amount ?? 0 };
    },
    ...extra,
    ...overrides[name],
  });
  const undo = ({ args }) => appendFileSync(ledger, `${JSON.stringify({ tool: "undo", ref: args.ref })}\n`);
  return [
    tool("quote", "reversible"),
    tool("tag", "undoable", { undo }),
    tool("pay", "irreversible"),
    tool("sync", "irreversible", { idempotent: true }),
  ];
}
