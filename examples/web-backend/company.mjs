// What an application has before asplanned: its server, its sign-in, its tools and its model.
import { serve } from "@hono/node-server";
import { MemorySaver } from "@langchain/langgraph";
import { scriptedModel } from "asplanned/testing";
import { Hono } from "hono";
import pg from "pg";
import { z } from "zod";

const database = new pg.Pool({ connectionString: process.env.DATABASE_URL });
await database.query(`
  CREATE TABLE IF NOT EXISTS invoices AS SELECT tenant, id, amount
    FROM unnest(ARRAY['north', 'south']) tenant, (VALUES ('INV-1', 120), ('INV-2', 80)) AS open (id, amount);
  CREATE TABLE IF NOT EXISTS payments (tenant text, invoice text, amount integer, booked_by text)`);

export const tools = [
  {
    name: "open_invoices",
    description: "The invoices that have not been paid",
    reversibility: "reversible",
    input: z.object({}),
    async execute(_, { tenant }) {
      const sql = `SELECT id, amount FROM invoices WHERE tenant = $1
        AND id NOT IN (SELECT invoice FROM payments WHERE tenant = $1) ORDER BY id`;
      return (await database.query(sql, [tenant])).rows;
    },
  },
  {
    name: "pay_invoice",
    description: "Pay one invoice",
    reversibility: "irreversible",
    once: ["id"],
    input: z.object({ id: z.string(), amount: z.int() }),
    async execute({ id, amount }, { tenant, context }) {
      await database.query("INSERT INTO payments VALUES ($1, $2, $3, $4)", [
        tenant,
        id,
        amount,
        context.bookedBy,
      ]);
    },
  },
];

/** Stands in for a model, so that the example needs no key. */
function play(messages) {
  const asked = messages.findLast(({ type }) => type === "human").text;
  const last = messages.at(-1);
  if (last.name === "open_invoices") {
    const steps = JSON.parse(last.text).map((args, index) => ({
      id: `pay${index + 1}`,
      tool: "pay_invoice",
      args,
    }));
    return { call: "propose_plan", args: { plan: { goal: "Pay the open invoices", steps } } };
  }
  if (last.type === "tool") return { text: /^Plan .*/m.exec(last.text)?.[0] ?? last.text };
  if (asked.includes("?")) return { call: "plan_status" };
  return { call: /go on/i.test(asked) ? "run_plan" : "open_invoices" };
}
export const model = scriptedModel(Array(10_000).fill(play));

/** It forgets the messages at a restart, which a database's checkpointer would not. The plan goes on either way. */
export const checkpointer = new MemorySaver();

const ROLES = { clerk: [], "finance-1": ["finance"], "finance-2": ["finance"] };

export const app = new Hono();
// Stands in for a sign-in: anybody may claim to be anybody, so the server listens on loopback only.
app.use(async (context, next) => {
  const [tenant, name] = context.req.header("x-user")?.split("/") ?? [];
  if (!["north", "south"].includes(tenant) || !Object.hasOwn(ROLES, name))
    return context.text("Sign in", 401);
  context.set("user", { tenant, name, roles: ROLES[name] });
  return next();
});
app.onError(({ name, message }, context) =>
  context.json({ error: message }, { InputError: 400, RefusedError: 409 }[name] ?? 500),
);

export function listen() {
  const options = { fetch: app.fetch, hostname: "127.0.0.1", port: Number(process.env.PORT ?? 3000) };
  serve(options, ({ port }) => console.log(`Listening on http://127.0.0.1:${port}`));
}
