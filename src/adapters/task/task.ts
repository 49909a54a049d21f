import { randomUUID } from "node:crypto";
import { getOrCreate, InputError, type Orchestrator, type Outcome } from "../../internal.js";
import { Answerer, type TaskAttempt } from "./answerer.js";
import { offersOf, type Offer } from "./offers.js";
import type { Pause, Reply } from "./reply.js";
import { Stages } from "./stages.js";
import { Turnstile } from "./turnstile.js";
import { BOUND_RULES, planningGuide, PLANNING_RULES, showPlan } from "./words.js";

export interface TaskOptions {
  /** One of the configuration's `agents`. */
  agent?: string | undefined;
  /** Binds the agent to this plan. It can then propose no other. */
  plan?: string | undefined;
  /** The person's own words, for the review to trace values to. */
  request?: string | undefined;
  /** Called once for each request. If a person has decided by the time it resolves, the held calls go on. */
  onRequest?: ((pause: Pause) => unknown) | undefined;
}

/** What an adapter knows, and an application need not. */
export interface Harness {
  /** The plan that the task had reached when it was last put down. */
  planId?: string | undefined;
  /** Whether the agent may name a plan of its own from before. */
  takesId?: boolean;
  /** How long to wait for more calls of one turn. */
  quietMs?: number;
  /** Turns an approval that does not count from an exception into a refusal, and is told why. */
  warn?: (message: string) => void;
}

/** One job of a live agent: everything that it may call, and what it is told. All adapters are made of this. */
export class Task {
  readonly #orchestrator: Orchestrator;
  readonly #options: TaskOptions;
  readonly #takesId: boolean;
  readonly #turnstile: Turnstile;
  readonly #answerer: Answerer;
  readonly #asking = new Map<string, Promise<boolean>>();
  #agent: Promise<string | undefined> | undefined;

  constructor(orchestrator: Orchestrator, options: TaskOptions, harness: Harness = {}) {
    const { agent, plan, request } = options;
    const isBound = plan !== undefined;
    this.#orchestrator = orchestrator;
    this.#options = options;
    this.#takesId = harness.takesId === true && !isBound;
    const stages = new Stages(orchestrator, {
      agent,
      planId: plan ?? harness.planId,
      isBound,
      warn: harness.warn,
    });
    this.#turnstile = new Turnstile(stages, harness.quietMs ?? 10);
    this.#answerer = new Answerer(orchestrator, this.#turnstile, {
      agent,
      request,
      isBound,
      takesId: this.#takesId,
      offers: () => this.offers(),
    });
  }

  get planId(): string | undefined {
    return this.#turnstile.planId;
  }

  get rules(): string {
    return this.#options.plan === undefined ? PLANNING_RULES : BOUND_RULES;
  }

  async offers(): Promise<Offer[]> {
    const tools = await this.#orchestrator.toolsFor(await (this.#agent ??= this.#chooseAgent()));
    return offersOf(tools, this.#options.plan !== undefined, this.#takesId);
  }

  /** For a system prompt: the rules, and then the bound plan or how to write one. */
  async instructions(): Promise<string> {
    const { plan } = this.#options;
    const more =
      plan === undefined
        ? planningGuide(await this.offers())
        : showPlan(await this.#orchestrator.document(plan));
    return `${this.rules}\n\n${more}`;
  }

  async call(name: string, args: unknown, attempt: TaskAttempt = {}): Promise<Reply> {
    const keyed = { ...attempt, key: attempt.key ?? randomUUID() };
    for (;;) {
      const reply = await this.#answerer.answer(name, args ?? {}, keyed);
      if (!reply.pause || !(await this.#isDecided(reply.pause))) return reply;
    }
  }

  /** Ends the plan, unless it waits for a person. Undefined if the agent never had one. */
  async finish(): Promise<Outcome | undefined> {
    const standing = await this.#turnstile.alone((stages) => stages.finish());
    return standing.kind === "plan" ? standing.outcome : undefined;
  }

  /** Waits for the calls that have been accepted. The plan stays open. */
  release(): Promise<void> {
    return this.#turnstile.alone((stages) => stages.release());
  }

  async #chooseAgent(): Promise<string | undefined> {
    const { agent, plan } = this.#options;
    const owner = plan === undefined ? agent : (await this.#orchestrator.show(plan)).agent;
    if (agent !== undefined && agent !== owner)
      throw new InputError(`Plan ${plan} is for agent ${owner}, not ${agent}.`);
    return owner;
  }

  /** Siblings that wait on one request share one question. */
  #isDecided(pause: Pause): Promise<boolean> | false {
    const { onRequest } = this.#options;
    const { digest } = pause.request;
    if (!onRequest) return false;
    const ask = async (): Promise<boolean> => {
      await onRequest(pause);
      return (await this.#orchestrator.show(pause.planId)).request?.digest !== digest;
    };
    return getOrCreate(this.#asking, digest, () => ask().finally(() => this.#asking.delete(digest)));
  }
}
