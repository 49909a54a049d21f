import { oneAtATime } from "../../internal.js";
import { Batcher } from "./batcher.js";
import { callReply, refusal, type AgentReply } from "./reply.js";
import type { AgentPlans, RoutedCallOptions } from "./agent-plans.js";

export interface QueuedCallOptions extends Omit<RoutedCallOptions, "waitForSiblings"> {
  /** How many calls the model's turn has, if known. The batch is then flushed as soon as it is complete. */
  turnSize?: number | undefined;
  /** The calls with this name are made one by one, and none after one that has failed. */
  series?: string | undefined;
  /** Asked once this call is answered. If so, the rest of its series is left for a later turn. */
  endsSeries?: (() => boolean) | undefined;
}

interface QueuedCall {
  tool: string;
  args: unknown;
  options: QueuedCallOptions;
  answer(this: void, reply: Promise<AgentReply>): void;
}

const AFTER_END: AgentReply = {
  ...refusal("It was not made in this turn, which an earlier call ended."),
  status: "invalid",
};

/** Runs an agent's tool calls and its changes of plan in order of arrival. Parallel calls are passed on as one batch. */
export class SerialQueue {
  readonly #batcher: Batcher<QueuedCall>;
  readonly #enqueue = oneAtATime();
  #unanswered = 0;
  #series: { name: string; hasEnded: Promise<boolean> } | undefined;

  constructor(
    private readonly plans: AgentPlans,
    debounceMs: number,
  ) {
    this.#batcher = new Batcher(debounceMs, (calls) => this.#dispatch(calls));
  }

  get planId(): string | undefined {
    return this.plans.planId;
  }

  async call(tool: string, args: unknown, options: QueuedCallOptions): Promise<AgentReply> {
    const { turnSize, series, endsSeries } = options;
    // Batching lets diverging calls share one request. Without a plan, or for a single call that fits it, there is no
    // need to wait.
    const isSimple =
      this.planId === undefined ||
      series !== undefined ||
      (turnSize === undefined && this.#unanswered === 0 && this.plans.fits(tool, args));
    const send = (): Promise<AgentReply> =>
      new Promise((answer) => this.#batcher.add({ tool, args, options, answer }, isSimple ? 1 : turnSize));
    this.#unanswered++;
    try {
      return await (series === undefined ? send() : this.#inSeries(series, send, endsSeries));
    } finally {
      // An agent may stop after any turn without notice, so the run's lease is released between turns.
      if (--this.#unanswered === 0)
        void this.#enqueue(async () => this.#unanswered === 0 && (await this.plans.release()));
    }
  }

  /** Runs `work` once the calls that came before it have been handed to their plan. */
  exclusive<T>(work: (plans: AgentPlans) => Promise<T>): Promise<T> {
    this.#batcher.flush();
    return this.#enqueue(() => work(this.plans));
  }

  #inSeries(name: string, send: () => Promise<AgentReply>, ends?: () => boolean): Promise<AgentReply> {
    const before = this.#series?.name === name ? this.#series.hasEnded : Promise.resolve(false);
    const reply = before.then((hasEnded) => (hasEnded ? AFTER_END : send()));
    const isLast = (each: AgentReply): boolean =>
      each === AFTER_END ||
      ends?.() === true ||
      (!each.pause && (each.status === "failed" || each.status === "denied"));
    this.#series = { name, hasEnded: reply.then(isLast, () => true) };
    return reply;
  }

  #dispatch(calls: QueuedCall[]): void {
    const handedOver = this.#enqueue(async () => {
      const route = await this.plans.router(calls);
      const { planId } = this.plans;
      for (const { tool, args, options, answer } of calls)
        answer(
          route(tool, args, { ...options, waitForSiblings: true }).then((each) => callReply(each, planId)),
        );
    });
    handedOver.catch((error: unknown) => calls.forEach(({ answer }) => answer(Promise.reject(error))));
  }
}
