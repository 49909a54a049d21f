import type { Deps } from "../deps.js";
import { settlesWithin } from "../util/promises.js";
import { OutboxSender } from "./outbox-sender.js";

/** How often to look for due retries, grouped messages, and messages that a dead process had claimed. */
const POLL_MS = 1000;
/** How long a process that is ending waits for its receivers. */
const GRACE_MS = 3000;

export interface Notifier {
  /** Makes one last, bounded attempt at what is due. Call it before the store is closed. */
  close(): Promise<void>;
}

/** Sends each new request to the configured receivers in the background, without delaying any run. */
export function startNotifier(deps: Deps): Notifier | undefined {
  const receivers = deps.config.notifications?.receivers ?? [];
  if (receivers.length === 0) return undefined;
  const senders = receivers.map((receiver, index) => new OutboxSender(deps, receiver, index));
  const deliver = (): Promise<unknown> => Promise.all(senders.map((sender) => sender.deliver()));
  const stopListening = deps.emitter.on(({ type }) => type === "requested" && deliver());
  const poll = setInterval(() => void deliver(), POLL_MS).unref();
  return {
    async close() {
      stopListening();
      clearInterval(poll);
      const delivered = deliver();
      if (!(await settlesWithin(delivered, GRACE_MS))) for (const sender of senders) sender.giveUp();
      await delivered;
    },
  };
}
