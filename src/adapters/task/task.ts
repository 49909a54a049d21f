import { randomUUID } from "node:crypto";
import {
  describeNow,
  describeOutage,
  getOrCreate,
  InputError,
  type DueCall,
  type OwnerOptions,
  type ToolContract,
  type Orchestrator,
  type Outcome,
} from "../../internal.js";
import { resume, type Resumed } from "./conversation.js";
import { Dispatcher, type TaskCallOptions } from "./dispatcher.js";
import { functionSpecs, type FunctionSpec } from "./function-specs.js";
import { currentReply, type Pause, type AgentReply } from "./reply.js";
import { AgentPlans, type AskedCall, type TaskSettings } from "./agent-plans.js";
import { SerialQueue } from "./serial-queue.js";
import {
  BOUND_RULES,
  goesOnWords,
  PLANNING_RULES,
  planningGuide,
  planningNotes,
  showPlan,
  toolNotes,
} from "./words.js";

export interface TaskOptions extends OwnerOptions {
  /** One of the configuration's `agents`. */
  agent?: string | undefined;
  /** Binds the agent to this plan. It can then propose no other. */
  plan?: string | undefined;
  /** Names the conversation. A plan that one of its turns leaves open goes on in the next, in any process. */
  conversation?: string | undefined;
  /** The person's own words, for the review to trace values to. */
  request?: string | undefined;
  /** Called once for each request. If a person has decided by the time it resolves, the held calls go on. */
  onRequest?: ((pause: Pause) => unknown) | undefined;
}

/** Options that adapters set, and that applications do not see. */
export interface AdapterOptions
  extends Resumed, Partial<Pick<TaskSettings, "takesId" | "givesLink" | "warn">> {
  /** How long to wait for more calls of one turn. */
  debounceMs?: number;
}

/** The task for one turn: it goes on from where the conversation stands, if there is one. */
export async function startTask(
  orchestrator: Orchestrator,
  options: TaskOptions,
  adapter: AdapterOptions = {},
): Promise<Task> {
  const { conversation, plan } = options;
  const isNew = conversation === undefined || plan !== undefined;
  const resumed = isNew ? {} : await resume(orchestrator, { ...options, conversation });
  const task = new Task(orchestrator, options, { ...adapter, ...resumed });
  await task.begin();
  return task;
}

/** One job of a live agent: the functions that it may call, and its instructions. Every adapter is built on this. */
export class Task {
  readonly #settings: TaskSettings;
  readonly #queue: SerialQueue;
  readonly #dispatcher: Dispatcher;
  readonly #asking = new Map<string, Promise<boolean>>();
  #agent: Promise<string | undefined> | undefined;

  constructor(
    orchestrator: Orchestrator,
    private readonly options: TaskOptions,
    adapter: AdapterOptions = {},
  ) {
    const { agent, plan, request, conversation, tenant, requester, context } = options;
    const { planId, earlier = [], takesId = false, givesLink = false, debounceMs = 10, warn } = adapter;
    const isBound = plan !== undefined;
    this.#settings = {
      orchestrator,
      agent,
      owner: { tenant, requester, context },
      conversation,
      earlier,
      request,
      isBound,
      takesId: takesId && !isBound,
      givesLink,
      warn,
    };
    this.#queue = new SerialQueue(new AgentPlans(this.#settings, plan ?? planId), debounceMs);
    this.#dispatcher = new Dispatcher(this.#settings, this.#queue, () => this.#guide());
  }

  get planId(): string | undefined {
    return this.#queue.planId;
  }

  get rules(): string {
    return this.#settings.isBound ? BOUND_RULES : PLANNING_RULES;
  }

  /** Call it as a turn starts. */
  begin(): Promise<void> {
    return this.#queue.exclusive((plans) => plans.begin());
  }

  async functions(): Promise<FunctionSpec[]> {
    const { isBound, takesId } = this.#settings;
    return functionSpecs(await this.tools(), isBound, takesId);
  }

  /** For a system prompt: the rules, and then the bound plan or how to write one. */
  async instructions(hidden: readonly string[] = []): Promise<string> {
    const { plan } = this.options;
    const { orchestrator } = this.#settings;
    if (plan === undefined) return `${this.rules}\n\n${await this.#notes(hidden)}`;
    const shown = showPlan(
      await orchestrator.document(plan, { masked: true }),
      (await orchestrator.show(plan)) as Outcome,
    );
    return [this.rules, shown, describeNow(orchestrator.now)].join("\n\n");
  }

  /** For a system prompt: what became of the conversation's last plan, before this task has done anything. */
  async recap(): Promise<string> {
    const { planId } = this;
    return planId === undefined ? (await this.#dispatcher.earlierNotes()).join("\n") : goesOnWords(planId);
  }

  /** The whole system prompt, for an adapter that sets it once. */
  async briefing(): Promise<string> {
    const recap = this.options.plan === undefined && (await this.recap());
    return [await this.instructions(), recap].filter(Boolean).join("\n\n");
  }

  /** Those of the calls that wait for a person, once `onRequest` has had its turn. None of them is made. */
  async ask(calls: readonly AskedCall[]): Promise<AskedCall[]> {
    for (;;) {
      const held = await this.#queue.exclusive((plans) => plans.ask(calls));
      const pause = held.length > 0 && (await this.waiting());
      if (!pause) return [];
      if (!(await this.#isDecided(pause))) return held;
    }
  }

  async waiting(): Promise<Pause | undefined> {
    return currentReply(await this.#queue.exclusive((plans) => plans.current())).pause;
  }

  /** Whether a request waits, once `onRequest` has had its turn. */
  async staysWaiting(): Promise<boolean> {
    const pause = await this.waiting();
    return pause !== undefined && !(await this.#isDecided(pause));
  }

  mayWriteUnprompted(): Promise<boolean> {
    return this.#queue.exclusive((plans) => plans.mayWriteUnprompted());
  }

  /** The calls that `run_plan` would make next. */
  nextCalls(): Promise<DueCall[]> {
    return this.#queue.exclusive((plans) => plans.nextCalls());
  }

  async call(name: string, args: unknown, options: TaskCallOptions = {}): Promise<AgentReply> {
    const keyed = { ...options, key: options.key ?? randomUUID() };
    for (;;) {
      const reply = await this.#dispatcher.answer(name, args ?? {}, keyed);
      if (!reply.pause || !(await this.#isDecided(reply.pause))) return reply;
    }
  }

  /**
   * Ends the plan, unless it waits for a person or its conversation may go on with it. `mayGoOn` is false if the agent
   * seems done, so that only a required step keeps the plan open. Undefined if the agent never had one.
   */
  async finish(mayGoOn = true, mayRead?: TaskCallOptions["mayRead"]): Promise<Outcome | undefined> {
    const current = await this.#queue.exclusive((plans) =>
      this.options.conversation === undefined
        ? plans.finish({ mayRead })
        : plans.endTurn({ keepsUnused: mayGoOn, mayRead }),
    );
    return current.kind === "plan" ? current.outcome : undefined;
  }

  /** Waits for the calls that have been accepted. The plan stays open. */
  release(): Promise<void> {
    return this.#queue.exclusive((plans) => plans.release());
  }

  async tools(): Promise<ToolContract[]> {
    return this.#settings.orchestrator.toolsFor(await (this.#agent ??= this.#chooseAgent()));
  }

  async #notes(hidden: readonly string[]): Promise<string> {
    const tools = (await this.tools()).filter(({ name }) => !hidden.includes(name));
    return this.#withOutages(planningNotes(tools, this.#settings.orchestrator.now));
  }

  /** A client may leave out the instructions, so this stands by itself. */
  async #guide(): Promise<string> {
    const tools = await this.tools();
    return this.#withOutages(
      `${planningGuide(tools)}\n\n${toolNotes(tools, this.#settings.orchestrator.now)}`,
    );
  }

  #withOutages(notes: string): string {
    return [notes, ...describeOutage(this.#settings.orchestrator.unavailableServers)].join("\n");
  }

  async #chooseAgent(): Promise<string | undefined> {
    const { agent, plan, tenant } = this.options;
    const owner =
      plan === undefined ? agent : (await this.#settings.orchestrator.show(plan, { tenant })).agent;
    if (agent !== undefined && agent !== owner)
      throw new InputError(`Plan ${plan} is for agent ${owner}, not ${agent}.`);
    return owner;
  }

  /** Asks `onRequest`, once for all parallel calls that wait on the same request. True if it was then decided. */
  #isDecided(pause: Pause): Promise<boolean> | false {
    const { onRequest } = this.options;
    const { digest } = pause.request;
    if (!onRequest) return false;
    const ask = async (): Promise<boolean> => {
      await onRequest(pause);
      return (await this.#settings.orchestrator.show(pause.planId)).request?.digest !== digest;
    };
    return getOrCreate(this.#asking, digest, () => ask().finally(() => this.#asking.delete(digest)));
  }
}
