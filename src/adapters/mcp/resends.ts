import { fingerprintOf } from "../task/stages.js";

const MOST_REMEMBERED = 1000;

/** Gives a request that is sent again the key of its first sending, so that the gate makes the call once. */
export class Resends {
  /** By call, the keys of the requests whose answers never reached the client. */
  readonly #unanswered = new Map<string, string[]>();

  /** `request` names the connection and the request's id, and `signal` aborts if the client stops listening. */
  async once<T>(
    call: unknown,
    request: string,
    signal: AbortSignal,
    send: (key: string) => Promise<T>,
  ): Promise<T> {
    const identity = fingerprintOf(call);
    const lost = this.#unanswered.get(identity);
    const key = lost?.shift() ?? request;
    if (lost?.length === 0) this.#unanswered.delete(identity);
    const remember = (): void => {
      this.#unanswered.set(identity, [...(this.#unanswered.get(identity) ?? []), key]);
      if (this.#unanswered.size > MOST_REMEMBERED)
        this.#unanswered.delete(this.#unanswered.keys().next().value!);
    };
    if (signal.aborted) remember();
    signal.addEventListener("abort", remember);
    try {
      return await send(key);
    } finally {
      signal.removeEventListener("abort", remember);
    }
  }
}
