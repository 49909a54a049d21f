// The other side of the tools: what they received from which plan, and what really took effect.
import { setImmediate as tick } from "node:timers/promises";
import { product } from "../product.js";
import type { Fault, Row } from "./history.js";

export interface Attempt extends Row {
  /** Its place among all attempts. */
  index: number;
  plan: string;
  tool: string;
  key: string;
  /** What the caller could see. */
  answer: "ok" | "refused" | "failed" | "lost";
  hadEffect: boolean;
  isInFlight?: boolean;
  isUndone?: boolean;
  /** A person or the tool has said what became of it. */
  isAnswered?: boolean;
}

const ANSWERS: Record<string, Attempt["answer"]> = {
  refuse: "refused",
  "slow-refuse": "refused",
  throw: "failed",
  lost: "lost",
  "outlast-lost": "lost",
  crash: "lost",
};

export const hasOnce = (tool: string) => tool !== "mail";

export class World {
  readonly attempts: Attempt[] = [];
  /** Set from the moment of a crash until the next process starts. */
  crash?: Promise<void>;
  hasCrashed = false;
  private isDead = false;

  constructor(
    public rows: Row[],
    public faults: Fault[],
    private readonly on: {
      send(attempt: Attempt): void;
      cancel(plan: string): Promise<unknown>;
      expire(): void;
      crash(): void;
    },
  ) {}

  attemptsAt(tool: string, ref: string, plan?: string) {
    return this.attempts.filter(
      (each) => each.tool === tool && each.ref === ref && each.plan === (plan ?? each.plan),
    );
  }

  async execute(tool: string, { ref, amount }: Row, { planId: plan, idempotencyKey: key }) {
    if (this.isDead) throw new Error("The process is dead");
    const kind = this.crash ? "crash" : this.strike(ref);
    const answer = ANSWERS[kind.replace("-late", "")] ?? "ok";
    // This service knows a key that it has seen, and does nothing more.
    const isKnown = tool === "pay_safe" && this.attempts.some((each) => each.key === key && each.hadEffect);
    const hadEffect = !isKnown && (answer === "ok" || kind.endsWith("-late"));
    const attempt: Attempt = { index: this.attempts.length, plan, tool, key, ref, amount, answer, hadEffect };
    this.on.send(attempt);
    this.attempts.push(attempt);
    attempt.isInFlight = true;
    if (kind.startsWith("slow")) for (let turn = 0; turn < 12; turn++) await tick();
    if (kind.startsWith("outlast")) await tick().then(() => this.on.expire());
    if (kind === "cancel") await this.on.cancel(plan);
    if (kind.startsWith("crash")) await (this.crash ??= this.die());
    attempt.isInFlight = false;
    if (answer === "ok") return { ok: true };
    if (answer === "refused") throw new product.NothingHappenedError("The service says no");
    throw answer === "lost" ? new product.OutcomeUnknownError("No reply") : new Error("The service broke");
  }

  undo(tool: string, { ref }: Row, plan: string) {
    if (this.isDead) throw new Error("The process is dead");
    for (const attempt of this.attemptsAt(tool, ref, plan)) attempt.isUndone = true;
  }

  reconcile(key: string) {
    if (this.crash) return undefined;
    const asked = this.attempts.filter((each) => each.key === key);
    for (const attempt of asked) attempt.isAnswered = true;
    return { outcome: asked.some(({ hadEffect }) => hadEffect) ? "done" : "not-done" };
  }

  restart() {
    this.crash = undefined;
    this.isDead = false;
  }

  private strike(ref: string) {
    const fault = this.faults.find((each) => each.ref === ref);
    const earlier = this.attempts.filter((each) => each.ref === ref).length;
    return fault && earlier < (fault.times ?? 1) ? fault.kind : "none";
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
  const writes = {
    pay: {},
    pay_checked: { reconcile: (_, { idempotencyKey }) => world().reconcile(idempotencyKey) },
    pay_safe: { idempotent: true },
    hold: { reversibility: "undoable", undo: ({ args }, { planId }) => world().undo("hold", args, planId) },
    mail: {},
  };
  const read = {
    name: "due",
    description: "due",
    reversibility: "reversible",
    input: { type: "object" },
    execute: () => ({ rows: world().rows }),
  };
  return [
    read,
    ...Object.entries(writes).map(([name, more]) => ({
      name,
      description: name,
      reversibility: "irreversible",
      input: { type: "object", properties: { ref: { type: "string" }, amount: { type: "number" } } },
      ...(hasOnce(name) && { once: ["ref"] }),
      execute: (args, context) => world().execute(name, args, context),
      ...more,
    })),
  ];
}
