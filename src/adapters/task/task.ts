import { randomUUID } from "node:crypto";
import { getOrCreate, InputError, type Orchestrator, type Outcome } from "../../internal.js";
import { Dispatcher, type TaskCallOptions } from "./dispatcher.js";
import { functionSpecs, type FunctionSpec } from "./function-specs.js";
import type { Pause, AgentReply } from "./reply.js";
import { AgentPlans } from "./agent-plans.js";
import { SerialQueue } from "./serial-queue.js";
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

/** Options that adapters set, and that applications do not see. */
export interface AdapterOptions {
  /** The plan to resume with, when a task is restored from a checkpoint. */
  planId?: string | undefined;
  /** Whether the agent may switch to one of its earlier plans by id. */
  takesId?: boolean;
  /** How long to wait for more calls of one turn. */
  debounceMs?: number;
  /** If set, an approval that is not trusted is reported here and refused, instead of throwing. */
  warn?: (message: string) => void;
}

/** One job of a live agent: the functions that it may call, and its instructions. Every adapter is built on this. */
export class Task {
  readonly #orchestrator: Orchestrator;
  readonly #options: TaskOptions;
  readonly #takesId: boolean;
  readonly #queue: SerialQueue;
  readonly #dispatcher: Dispatcher;
  readonly #asking = new Map<string, Promise<boolean>>();
  #agent: Promise<string | undefined> | undefined;

  constructor(orchestrator: Orchestrator, options: TaskOptions, adapter: AdapterOptions = {}) {
    const { agent, plan, request } = options;
    const isBound = plan !== undefined;
    this.#orchestrator = orchestrator;
    this.#options = options;
    this.#takesId = adapter.takesId === true && !isBound;
    const plans = new AgentPlans(orchestrator, {
      agent,
      planId: plan ?? adapter.planId,
      isBound,
      warn: adapter.warn,
    });
    this.#queue = new SerialQueue(plans, adapter.debounceMs ?? 10);
    this.#dispatcher = new Dispatcher(orchestrator, this.#queue, {
      agent,
      request,
      isBound,
      takesId: this.#takesId,
      functions: () => this.functions(),
    });
  }

  get planId(): string | undefined {
    return this.#queue.planId;
  }

  get rules(): string {
    return this.#options.plan === undefined ? PLANNING_RULES : BOUND_RULES;
  }

  async functions(): Promise<FunctionSpec[]> {
    const tools = await this.#orchestrator.toolsFor(await (this.#agent ??= this.#chooseAgent()));
    return functionSpecs(tools, this.#options.plan !== undefined, this.#takesId);
  }

  /** For a system prompt: the rules, and then the bound plan or how to write one. */
  async instructions(): Promise<string> {
    const { plan } = this.#options;
    const more =
      plan === undefined
        ? planningGuide(await this.functions())
        : showPlan(await this.#orchestrator.document(plan));
    return `${this.rules}\n\n${more}`;
  }

  async call(name: string, args: unknown, options: TaskCallOptions = {}): Promise<AgentReply> {
    const keyed = { ...options, key: options.key ?? randomUUID() };
    for (;;) {
      const reply = await this.#dispatcher.answer(name, args ?? {}, keyed);
      if (!reply.pause || !(await this.#isDecided(reply.pause))) return reply;
    }
  }

  /** Ends the plan, unless it waits for a person. Undefined if the agent never had one. */
  async finish(): Promise<Outcome | undefined> {
    const current = await this.#queue.exclusive((plans) => plans.finish());
    return current.kind === "plan" ? current.outcome : undefined;
  }

  /** Waits for the calls that have been accepted. The plan stays open. */
  release(): Promise<void> {
    return this.#queue.exclusive((plans) => plans.release());
  }

  async #chooseAgent(): Promise<string | undefined> {
    const { agent, plan } = this.#options;
    const owner = plan === undefined ? agent : (await this.#orchestrator.show(plan)).agent;
    if (agent !== undefined && agent !== owner)
      throw new InputError(`Plan ${plan} is for agent ${owner}, not ${agent}.`);
    return owner;
  }

  /** Asks `onRequest`, once for all parallel calls that wait on the same request. True if it was then decided. */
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
