// The outside world of the reliability tests: a service whose whole memory is one append-only file.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";

export class World {
  constructor(folder) {
    this.file = join(folder, "effects.jsonl");
  }

  lines(kind) {
    const text = existsSync(this.file) ? readFileSync(this.file, "utf8") : "";
    const lines = text.split("\n").filter(Boolean);
    return lines.map((line) => JSON.parse(line)).filter((line) => line.kind === kind);
  }

  /** Each time that a handler was entered, as "refund A-1". */
  sent = () => this.lines("sent").map(({ name }) => name);
  /** Each time that something changed. */
  effects = () => this.lines("effect").map(({ name }) => name);
  hasHappened = (key) => this.lines("effect").some((line) => line.key === key);

  /** `at` is told of the moments before and after each effect, and may throw, wait or kill the process. */
  tools(at = async (_moment) => {}, fees = [5, 5, 5]) {
    const note = (kind, line) => appendFileSync(this.file, `${JSON.stringify({ kind, ...line })}\n`);
    const act = async (verb, args, { idempotencyKey: key, planId: plan }, extra = {}) => {
      const line = { name: `${verb} ${args.id}`, key, plan, args, pid: process.pid, ...extra };
      note("sent", line);
      await at(`before ${line.name}`);
      if (verb !== "post" || !this.hasHappened(key)) note("effect", line);
      await at(`after ${line.name}`);
      return { receipt: line.name };
    };
    const write = (name, reversibility, extra) => ({
      name,
      description: name,
      reversibility,
      input: z.object({ id: z.string(), amount: z.number().optional() }),
      execute: (args, context) => act(name, args, context),
      ...extra,
    });
    return [
      {
        name: "orders",
        description: "orders",
        reversibility: "reversible",
        input: z.object({}),
        execute: async () => {
          await at("in orders");
          return fees.map((fee, index) => ({ id: `A-${index}`, fee }));
        },
      },
      write("refund", "irreversible"),
      write("post", "irreversible", { idempotent: true }),
      write("mail", "irreversible", {
        reconcile: async ({ args }, { idempotencyKey }) => {
          await at(`reconciling mail ${args.id}`);
          return this.hasHappened(idempotencyKey)
            ? { outcome: "done", result: { receipt: `mail ${args.id}` } }
            : { outcome: "not-done" };
        },
      }),
      write("tag", "undoable", {
        execute: async (args, context) => {
          await context.saveForUndo({ was: `old ${args.id}` });
          return act("tag", args, context);
        },
        undo: ({ args, result, saved }, context) => act("untag", args, context, { result, saved }),
      }),
    ];
  }
}

export const step = (tool, id, more = {}) => ({ id: `${tool}_${id}`, tool, args: { id }, ...more });
export const planOf = (...steps) => ({ goal: "Settle the late orders", steps });

/** Reads the orders, and calls `tool` for each with its fee, which may be 50 at most. */
export const forEachOrder = (tool, more = {}) => [
  { id: "late", tool: "orders" },
  {
    id: "each",
    tool,
    forEach: "steps.late",
    envelope: { id: { from: "item.id" }, amount: { from: "item.fee", min: 0, max: 50 } },
    limits: { calls: 20 },
    ...more,
  },
];

/** Every kind of tool. The second fee needs an amendment, and undoing the first tag a signature. */
export const mixed = (concurrency = 1) => ({
  fees: [5, 240],
  plan: {
    ...planOf(
      step("tag", "first"),
      ...forEachOrder("refund", { concurrency }),
      step("mail", "customer"),
      step("post", "books"),
    ),
    finally: [step("tag", "last")],
  },
  agentCalls: [
    ["tag", { id: "first" }],
    ["refund", { id: "A-0", amount: 5 }],
    ["refund", { id: "A-1", amount: 240 }],
    ["mail", { id: "customer" }],
    ["post", { id: "books" }],
  ],
  effects: [
    "tag first",
    "refund A-0",
    "refund A-1",
    "mail customer",
    "post books",
    "tag last",
    "untag last",
    "untag first",
  ],
});
