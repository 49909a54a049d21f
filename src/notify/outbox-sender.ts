import type { ReceiverConfig } from "../config/notify.js";
import type { Deps } from "../deps.js";
import { claim, hasDue, record, type Delivery, type DeliveryResult } from "../store/deliveries.js";
import { digestOf } from "../util/digest.js";
import { messageOf } from "../util/errors.js";
import { allFinished } from "../util/promises.js";
import { notificationOf } from "./notification.js";
import { connect, type Send } from "./receiver.js";

const TIMEOUT_MS = 15_000;
/** Longer than any attempt, so that a claim expires only if its process has died. */
const CLAIM_MS = 2 * TIMEOUT_MS;
const FIRST_RETRY_MS = 2000;
const LONGEST_RETRY_MS = 600_000;
const BETWEEN_GROUPS_MS = 600_000;

/** Sends due notifications to one receiver. Each receiver has its own sender, so that a slow one delays no other. */
export class OutboxSender {
  readonly #name: string;
  /** Names the receiver in the store without giving its address away. */
  readonly #target: string;
  readonly #gaveUp = new AbortController();
  #round: Promise<void> | undefined;
  #hasNewWork = false;
  #lastWarning: string | undefined;

  constructor(
    private readonly deps: Deps,
    private readonly receiver: ReceiverConfig,
    index: number,
  ) {
    this.#name = `notifications.receivers[${index}] (${receiver.type})`;
    this.#target = digestOf([receiver.type, receiver.url]).slice(0, 32);
  }

  /** Resolves once everything that is due now has had its attempt. Never rejects. */
  deliver(): Promise<void> {
    this.#hasNewWork = true;
    return (this.#round ??= this.#keepDelivering());
  }

  /** Aborts the attempts in progress. They count as failed, and another process retries them. */
  giveUp(): void {
    this.#gaveUp.abort(new Error("it had not answered when this process ended"));
  }

  async #keepDelivering(): Promise<void> {
    do {
      this.#hasNewWork = false;
      await this.#deliverDue().catch((error: unknown) => {
        const warning = `Nothing can be sent to ${this.#name}: ${messageOf(error)}`;
        if (warning !== this.#lastWarning) this.deps.logger.warn({}, warning);
        this.#lastWarning = warning;
      });
    } while (this.#hasNewWork && !this.#gaveUp.signal.aborted);
    this.#round = undefined;
  }

  async #deliverDue(): Promise<void> {
    const { journal, clock, secrets, requestsPerHour: perHour } = this.deps;
    const { driver } = journal;
    const { failures = true } = this.receiver;
    if (!(await driver.read(hasDue(this.#target, clock(), failures)))) return;
    // Connect before claiming, so that a process that lacks the secrets leaves the message to one that has them.
    const send = await connect(this.receiver, secrets);
    const now = clock();
    const options = { now, perHour, failures, until: now + CLAIM_MS };
    const deliveries = await driver.write(claim(driver.dialect, this.#target, options), false);
    await allFinished(
      deliveries.map(async (delivery) =>
        driver.write(record(this.#target, delivery, await this.#attempt(send, delivery)), false),
      ),
    );
  }

  async #attempt(send: Send, delivery: Delivery): Promise<DeliveryResult> {
    const { journal, clock, logger } = this.deps;
    const { requests } = delivery;
    const messageId = digestOf([journal.id, this.#target, ...requests.map(({ id, digest }) => [id, digest])]);
    const timeout = AbortSignal.timeout(TIMEOUT_MS);
    const signal = AbortSignal.any([timeout, this.#gaveUp.signal]);
    const failure = await send(`msg_${messageId.slice(0, 32)}`, notificationOf(this.deps, delivery), signal);

    const now = clock();
    if (!failure) return { kind: "delivered", at: now, dueAt: now + BETWEEN_GROUPS_MS };
    const reason = timeout.aborted ? `it did not answer within ${TIMEOUT_MS / 1000} s` : failure.reason;
    const backoffMs = FIRST_RETRY_MS * 2 ** (requests[0]!.attempts - 1);
    const waitMs = Math.ceil(Math.min(Math.max(backoffMs, failure.retryAfterMs ?? 0), LONGEST_RETRY_MS));
    logger.warn(
      { id: requests[0]!.id },
      `A notification did not reach ${this.#name}: ${reason}. It is due again in ${Math.ceil(waitMs / 1000)} s.`,
    );
    return { kind: "failed", error: reason, dueAt: now + waitMs };
  }
}
