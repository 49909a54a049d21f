import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createOrchestrator } from "asplanned";
import { onTestFinished } from "vitest";
import { z } from "zod";

export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "asplanned-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** An orchestrator that is closed when the test ends. */
export async function open(config) {
  const orchestrator = await createOrchestrator({
    store: ":memory:",
    retryDelays: ["1ms", "1ms"],
    ...config,
  });
  onTestFinished(() => orchestrator.close());
  return orchestrator;
}

/** Signs whatever the plan waits on. */
export async function approve(orchestrator, id, options = {}) {
  const { request } = await orchestrator.show(id);
  return orchestrator.approve(id, { digest: request.digest, ...options });
}

/** Submits a plan, signs it if it needs that, and returns its id. */
export async function approved(orchestrator, document, options = {}) {
  const { id, status } = await orchestrator.submit(document, options);
  if (status === "pending") await approve(orchestrator, id);
  return id;
}

export function lateOrders(count, fees = {}) {
  return Array.from({ length: count }, (_, index) => ({
    id: `A-${index}`,
    shippingFee: fees[index] ?? 5,
    email: `customer-${index}@customers.example`,
  }));
}

/** A small shop's tools. `calls` records each handler call; `overrides` changes a tool by name. */
export function shop(orders = lateOrders(3), overrides = {}) {
  const calls = [];
  const tool = (name, reversibility, shape, result, extra = {}) => {
    const definition = {
      name,
      description: name,
      reversibility,
      input: z.object(shape),
      execute: result,
      ...extra,
      ...overrides[name],
    };
    const execute = (args, context) => {
      calls.push({ tool: name, args: structuredClone(args), key: context.idempotencyKey });
      return definition.execute(args, context);
    };
    return { ...definition, execute };
  };
  const undo = ({ args }) => void calls.push({ tool: "undo", args });
  const tools = [
    tool("orders_search", "reversible", { status: z.string() }, () => ({ orders })),
    tool("order_get", "reversible", { id: z.string() }, ({ id }) => orders.find((order) => order.id === id)),
    tool("order_tag", "undoable", { id: z.string(), tag: z.string() }, () => ({ ok: true }), { undo }),
    tool(
      "payments_refund",
      "irreversible",
      { orderId: z.string(), amount: z.number(), currency: z.string().default("EUR") },
      ({ orderId }) => ({ refundId: `R-${orderId}` }),
    ),
    tool(
      "mail_send",
      "irreversible",
      { to: z.string(), subject: z.string(), body: z.string() },
      () => ({ sent: true }),
      { externallyVisible: true },
    ),
    tool("customer_delete", "irreversible", { id: z.string() }, () => ({ deleted: true })),
  ];
  const made = (name) => calls.filter((call) => call.tool === name).map((call) => call.args);
  return { tools, calls, made, orders };
}

/** Refund each late order and tell the customer. `changes` is merged into the group. */
export function creditPlan(changes = {}, calls = 20) {
  return {
    goal: "Credit every late order and tell the customer",
    steps: [
      { id: "late", tool: "orders_search", args: { status: "late" } },
      {
        id: "credit",
        forEach: "steps.late.orders",
        steps: [
          {
            id: "refund",
            tool: "payments_refund",
            envelope: { orderId: { from: "item.id" }, amount: { from: "item.shippingFee", min: 0, max: 50 } },
            limits: { calls, sum: { amount: calls * 20 } },
          },
          {
            id: "notify",
            tool: "mail_send",
            args: { subject: "Sorry your order was late" },
            envelope: {
              to: { from: "item.email", emailAt: ["customers.example"] },
              body: { from: "'We refunded order ' + item.id", maxLength: 600 },
            },
            limits: { calls },
          },
        ],
        ...changes,
      },
    ],
  };
}

export const refundOf = (order) => ({ orderId: order.id, amount: order.shippingFee });
export const mailOf = (order) => ({
  to: order.email,
  subject: "Sorry your order was late",
  body: `We refunded order ${order.id}`,
});
