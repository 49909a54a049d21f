// What the three agent examples share: the shop, the turns that stand in for a model, and the person.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline/promises";
import { createOrchestrator } from "asplanned";
import { shopTools } from "../late-orders/shop.mjs";

const folder = mkdtempSync(join(tmpdir(), "asplanned-agent-"));
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));

export const request = "Credit every late order and tell the customer";
export const orchestrator = await createOrchestrator({
  // One order went by freight, so its fee is far over what the plan allows.
  tools: shopTools(folder, { "A-1042": 240 }),
  capabilities: ["orders.read", "payments.write", "mail.send"],
  store: ":memory:",
  home: join(folder, "keys"),
});

const plan = readFileSync(join(import.meta.dirname, "../late-orders/plan.yaml"), "utf8");
const refund = ({ id, shippingFee }) => ({
  call: "payments_refund",
  args: { orderId: id, amount: shippingFee, currency: "EUR" },
});
const mail = ({ id, email, shippingFee }) => ({
  call: "mail_send",
  args: {
    to: email,
    subject: "Sorry your order was late",
    body: `We refunded the EUR ${shippingFee} that you paid to ship order ${id}.`,
  },
});

/** The calls that a model would make next, given the text of each tool result so far. None when it is done. */
export function nextCalls(results) {
  if (results.length === 0) return [{ call: "orders_search", args: { status: "late" } }];
  if (results.length === 1) return [{ call: "propose_plan", args: { plan } }];
  if (results.some((text) => text.includes("rejected"))) return [];
  const { orders } = JSON.parse(results[0]);
  if (results.length === 2) return orders.map(refund);
  return results.length === 2 + orders.length ? orders.map(mail) : [];
}

async function agrees() {
  if (!process.stdin.isTTY) {
    console.log("There is no terminal to ask at, so the example signs with a throwaway key.");
    return true;
  }
  const terminal = createInterface(process.stdin, process.stdout);
  const answer = await terminal.question("Approve? [y/N] ");
  terminal.close();
  return /^y/i.test(answer);
}

/** A real application sends the person to `asplanned approve` or the inbox, and awaits `waitForDecision`. */
export async function askPerson({ planId, request: { type, divergences, digest } }) {
  console.log(type === "plan" ? `The agent proposes:\n\n${plan}` : "\nThe run is halted:");
  for (const { tool, message } of divergences) console.log(`  ${tool}: ${message}`);
  if (await agrees()) await orchestrator.approve(planId, { digest });
  else await orchestrator.reject(planId, { reason: "the person said no" });
}

export async function report(planId) {
  const { status, calls } = await orchestrator.show(planId);
  console.log(`\nThe plan is ${status}, after ${calls.irreversible} calls that cannot be undone.`);
  await orchestrator.close();
}
