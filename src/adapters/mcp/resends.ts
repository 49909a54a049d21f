import QuickLRU from "quick-lru";
import { getOrCreate } from "../../internal.js";
import { fingerprintOf } from "../task/agent-plans.js";

/** Gives a request that is sent again the key of its first sending, so that the gate makes the call once. */
export class Resends {
  /** By call, the keys of the requests whose answers never reached the client. */
  readonly #unanswered = new QuickLRU<string, string[]>({ maxSize: 1000 });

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
    const remember = (): void => void getOrCreate(this.#unanswered, identity, () => []).push(key);
    if (signal.aborted) remember();
    signal.addEventListener("abort", remember);
    try {
      return await send(key);
    } finally {
      signal.removeEventListener("abort", remember);
    }
  }
}
