import { oneAtATime, type CallOptions } from "../../internal.js";
import { Gatherer } from "./gatherer.js";
import { callReply, type Reply } from "./reply.js";
import type { Stages } from "./stages.js";

export interface Attempt extends Omit<CallOptions, "waitForSiblings"> {
  /** How many calls the turn has, where that is known. It spares the wait for more. */
  turnSize?: number | undefined;
}

interface Waiting {
  tool: string;
  args: unknown;
  options: Attempt;
  answer(this: void, reply: Promise<Reply>): void;
}

/** Keeps an agent's parallel calls and its changes of plan in the order in which they came. */
export class Turnstile {
  readonly #stages: Stages;
  readonly #gatherer: Gatherer<Waiting>;
  readonly #inTurn = oneAtATime();
  #unanswered = 0;

  constructor(stages: Stages, quietMs: number) {
    this.#stages = stages;
    this.#gatherer = new Gatherer(quietMs, (calls) => this.#dispatch(calls));
  }

  get planId(): string | undefined {
    return this.#stages.planId;
  }

  async call(tool: string, args: unknown, options: Attempt): Promise<Reply> {
    // There is no request to share before there is a plan, or for a lone call that keeps to it.
    const isSimple =
      this.planId === undefined ||
      (options.turnSize === undefined && this.#unanswered === 0 && this.#stages.fits(tool, args));
    const expected = isSimple ? 1 : options.turnSize;
    this.#unanswered++;
    try {
      return await new Promise<Reply>((answer) =>
        this.#gatherer.add({ tool, args, options, answer }, expected),
      );
    } finally {
      // An agent may stop at any turn without a word, so nothing is held between turns.
      if (--this.#unanswered === 0)
        void this.#inTurn(async () => this.#unanswered === 0 && (await this.#stages.release()));
    }
  }

  /** Runs `work` once the calls that came before it have been handed to their plan. */
  alone<T>(work: (stages: Stages) => Promise<T>): Promise<T> {
    this.#gatherer.flush();
    return this.#inTurn(() => work(this.#stages));
  }

  #dispatch(calls: Waiting[]): void {
    const handedOver = this.#inTurn(async () => {
      const route = await this.#stages.router();
      const { planId } = this.#stages;
      for (const { tool, args, options, answer } of calls)
        answer(
          route(tool, args, { ...options, waitForSiblings: true }).then((each) => callReply(each, planId)),
        );
    });
    handedOver.catch((error: unknown) => calls.forEach(({ answer }) => answer(Promise.reject(error))));
  }
}
