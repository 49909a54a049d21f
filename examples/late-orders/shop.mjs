import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { defineTool } from "asplanned";
import { z } from "zod";

function openShop(folder, fees) {
  mkdirSync(join(folder, "mail"), { recursive: true });
  const shop = new DatabaseSync(join(folder, "shop.db"));
  shop.exec(`
    CREATE TABLE IF NOT EXISTS orders (id TEXT PRIMARY KEY, status TEXT, email TEXT, shippingFee REAL);
    CREATE TABLE IF NOT EXISTS refunds (id TEXT PRIMARY KEY, orderId TEXT, amount REAL, currency TEXT);
  `);
  const insert = shop.prepare("INSERT OR IGNORE INTO orders VALUES (?, ?, ?, ?)");
  for (let number = 1031; number <= 1050; number++) {
    const status = number % 4 === 0 ? "delivered" : "late";
    const fee = fees[`A-${number}`] ?? [4.9, 7.5, 12][number % 3];
    insert.run(`A-${number}`, status, `customer-${number}@customers.example`, fee);
  }
  return shop;
}

/** A SQLite shop and a mail folder, both in `folder`. `fees` sets the shipping fee of some orders. */
export function shopTools(folder, fees = {}) {
  const shop = openShop(folder, fees);
  return [
    defineTool({
      name: "orders_search",
      description: "Orders with this status and no refund yet: { orders: [{ id, email, shippingFee }] }",
      input: z.object({ status: z.enum(["late", "delivered"]) }),
      reversibility: "reversible",
      capability: "orders.read",
      execute: ({ status }) => ({
        orders: shop
          .prepare(
            "SELECT id, email, shippingFee FROM orders WHERE status = ? AND id NOT IN (SELECT orderId FROM refunds)",
          )
          .all(status),
      }),
    }),
    defineTool({
      name: "payments_refund",
      description: "Refund part of an order",
      input: z.object({ orderId: z.string(), amount: z.number().positive(), currency: z.literal("EUR") }),
      reversibility: "irreversible",
      capability: "payments.write",
      once: ["orderId"],
      execute({ orderId, amount, currency }, { idempotencyKey }) {
        shop
          .prepare("INSERT INTO refunds VALUES (?, ?, ?, ?)")
          .run(idempotencyKey, orderId, amount, currency);
        return { refundId: idempotencyKey };
      },
      // After a crash, the shop itself can say whether the refund went through.
      reconcile: (_call, { idempotencyKey }) =>
        shop.prepare("SELECT 1 FROM refunds WHERE id = ?").get(idempotencyKey)
          ? { outcome: "done", result: { refundId: idempotencyKey } }
          : { outcome: "not-done" },
    }),
    defineTool({
      name: "mail_send",
      description: "Send an e-mail",
      input: z.object({ to: z.email(), subject: z.string().regex(/^[^\r\n]*$/), body: z.string() }),
      externallyVisible: true,
      capability: "mail.send",
      execute({ to, subject, body }, { idempotencyKey }) {
        writeFileSync(
          join(folder, "mail", `${idempotencyKey}.eml`),
          `To: ${to}\nSubject: ${subject}\n\n${body}\n`,
        );
        return { sent: true };
      },
    }),
  ];
}
