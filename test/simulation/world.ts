// The other side of the tools: what they received, and what really took effect.
import { setImmediate as tick } from "node:timers/promises";
import type { Fault } from "./history.js";
import { product } from "./product.js";

export const PHONE = "+49-30-555-1234";

export interface Attempt {
  tool: string;
  step: string;
  key: string;
  ref: string;
  amount: number;
  args: object;
  /** Equal for calls with the same tool and arguments. */
  name: string;
  /** What the caller could see. */
  answer: "ok" | "false" | "refused" | "failed" | "lost";
  hadEffect: boolean;
}

export function withAmount(tool: string, amount: number) {
  if (tool === "transfer") return { money: { amount } };
  if (tool === "basket") return { lines: [{ amount: 1 }, { amount: amount - 1 }] };
  return { amount: tool === "invoice" ? amount.toFixed(2) : amount };
}
export const amountOf = (args): number =>
  Number(args.amount ?? args.money?.amount ?? args.lines?.reduce((sum, line) => sum + line.amount, 0) ?? 0);
/** Copied text is left out, since a log may mask it. */
const noteOf = ({ note }) => (/^\w/.test(note ?? "") ? `, ${note}` : "");
export const nameOf = ({ tool, args }) =>
  args ? `${tool}(${args.ref}, ${amountOf(args)}${noteOf(args)})` : tool;
export const classOf = (tool: string) => ({ check: "reversible", tag: "undoable" })[tool] ?? "irreversible";
export const isWrite = ({ tool }: { tool?: string }) => tool !== "check";

const ANSWERS: Record<string, Attempt["answer"]> = {
  false: "false",
  refuse: "refused",
  throw: "failed",
  lost: "lost",
  crash: "lost",
};

export class World {
  readonly attempts: Attempt[] = [];
  readonly undos: { name: string; isDone: boolean }[] = [];
  /** Calls that succeeded, or that `reconcile` or a person called done, by idempotency key. */
  readonly made = new Map<string, Attempt>();
  /** Set from the moment of a crash until the next process starts. */
  crash?: Promise<void>;
  hasCrashed = false;
  private isDead = false;

  constructor(
    private readonly faults: Fault[],
    private readonly on: {
      send(attempt: Attempt): void;
      cancel(): Promise<unknown>;
      expire(): void;
      crash(): void;
    },
  ) {}

  has(ref: string, kind: string) {
    return this.faults.find((fault) => fault.ref === ref)?.kind === kind;
  }

  resultOf(ref: string, ok = true) {
    const [go, amount] = [!this.has(ref, "stop"), this.has(ref, "large") ? 90 : 20];
    return { ok, go, amount, token: ref, phone: PHONE, text: JSON.stringify({ phone: PHONE }) };
  }

  async execute(tool: string, args, { step, idempotencyKey: key }) {
    if (this.isDead) throw new Error("The process is dead");
    const { ref } = args;
    const kind = this.crash
      ? "crash"
      : this.strike(ref, this.attempts.filter((each) => each.ref === ref).length);
    const answer = ANSWERS[kind.replace("-late", "")] ?? "ok";
    const isAnswered = answer === "ok" || answer === "false";
    const hadEffect = isAnswered || kind.endsWith("-late");
    const attempt = {
      tool,
      step,
      key,
      ref,
      amount: amountOf(args),
      args,
      name: nameOf({ tool, args }),
      answer,
      hadEffect,
    };
    this.on.send(attempt);
    this.attempts.push(attempt);
    if (isAnswered) this.made.set(key, attempt);
    if (kind === "slow") for (let turn = 0; turn < 5; turn++) await tick();
    if (kind === "outlast") await tick().then(() => this.on.expire());
    if (kind === "cancel") await this.on.cancel();
    if (kind.startsWith("crash")) await (this.crash ??= this.die());
    if (isAnswered) return this.resultOf(ref, answer === "ok");
    const errors = {
      refused: product.NothingHappenedError,
      lost: product.OutcomeUnknownError,
      failed: Error,
    };
    throw new errors[answer](`The service says no to ${JSON.stringify(args)}`);
  }

  undo(args) {
    if (this.isDead) throw new Error("The process is dead");
    const name = nameOf({ tool: "tag", args });
    const isDone = !this.has(args.ref, "undo-fails") || this.undos.some((each) => each.name === name);
    this.undos.push({ name, isDone });
    if (!isDone) throw new Error("The undo failed");
  }

  reconcile(key: string) {
    if (this.crash) return undefined;
    const found = this.attempts.find((each) => each.key === key && each.hadEffect);
    if (!found) return { outcome: "not-done" };
    this.made.set(key, { ...found, answer: "ok" });
    return { outcome: "done", result: this.resultOf(found.ref) };
  }

  restart() {
    this.crash = undefined;
    this.isDead = false;
  }

  private strike(ref: string, earlier: number) {
    const fault = this.faults.find((each) => each.ref === ref);
    return fault && earlier < (fault.times ?? Infinity) ? fault.kind : "none";
  }

  /** Calls that have returned get time to be stored, so the world knows exactly which ones are in doubt. */
  private async die() {
    for (let turn = 0; turn < 40; turn++) await tick();
    this.on.crash();
    this.isDead = this.hasCrashed = true;
  }
}

/** The tools outlive a history, so they ask for its world at each call. */
export function toolsFor(world: () => World) {
  const more = {
    tag: { undo: ({ args }) => world().undo(args) },
    pay_once: { idempotent: true },
    pay_checked: { reconcile: (_, { idempotencyKey }) => world().reconcile(idempotencyKey) },
  };
  const [text, amount] = [{ type: "string" }, { type: "number" }];
  const money = { type: "object", properties: { amount } };
  const amounts = {
    check: {},
    tag: {},
    pay: { amount },
    pay_once: { amount },
    pay_checked: { amount },
    transfer: { money },
    basket: { lines: { type: "array", items: money } },
    invoice: { amount: text },
  };
  return Object.entries(amounts).map(([name, properties]) => ({
    name,
    description: name,
    reversibility: classOf(name),
    input: { type: "object", properties: { ref: text, note: text, phone: text, ...properties } },
    execute: (args, context) => world().execute(name, args, context),
    ...more[name],
  }));
}
