import type { Deps } from "../deps.js";
import type { OrchestratorEvent } from "../state/emitter.js";
import { messageOf } from "../util/errors.js";
import { settlesWithin } from "../util/promises.js";
import { OutboxSender } from "./outbox-sender.js";

/** How often to look for due retries, grouped messages, and messages that a dead process had claimed. */
const POLL_MS = 1000;
/** How often to look for what no event tells: that a process has died, or an approval has run out. */
const DUE_POLL_MS = 2000;
/** How long a process that is ending waits for its receivers. */
const GRACE_MS = 3000;

export interface Notifier {
  /** Makes one last, bounded attempt at what is due. Call it before the store is closed. */
  close(): Promise<void>;
}

function mayBeNews(event: OrchestratorEvent): boolean {
  if (event.type === "paused") return event.failed === true;
  return event.type === "ended" ? event.status === "failed" : event.type === "requested";
}

/** Sends each new request and failure to the configured receivers in the background, without delaying any run. */
export function startNotifier(deps: Deps, raiseDueRequests: () => Promise<void>): Notifier | undefined {
  const receivers = deps.config.notifications?.receivers ?? [];
  if (receivers.length === 0) return undefined;
  const senders = receivers.map((receiver, index) => new OutboxSender(deps, receiver, index));
  const deliver = (): Promise<unknown> => Promise.all(senders.map((sender) => sender.deliver()));
  const stopListening = deps.emitter.on((event) => mayBeNews(event) && deliver());
  const poll = setInterval(() => void deliver(), POLL_MS).unref();
  let raising: Promise<unknown> | undefined;
  const raise = (): void =>
    void (raising ??= raiseDueRequests()
      .catch((error: unknown) => deps.logger.warn({}, `Due requests cannot be made: ${messageOf(error)}`))
      .finally(() => (raising = undefined)));
  const duePoll = setInterval(raise, DUE_POLL_MS).unref();

  return {
    async close() {
      stopListening();
      clearInterval(poll);
      clearInterval(duePoll);
      await raising;
      const delivered = deliver();
      if (!(await settlesWithin(delivered, GRACE_MS))) for (const sender of senders) sender.giveUp();
      await delivered;
    },
  };
}
