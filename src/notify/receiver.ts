import { addressSchema, type ReceiverConfig } from "../config/notify.js";
import { reasonOf } from "../tools/http/network-failure.js";
import type { Secrets } from "../tools/secrets.js";
import { InputError } from "../util/errors.js";
import { networkFetch } from "../util/network.js";
import type { Notification } from "./notification.js";
import { slackMessage } from "./slack.js";

interface Failure {
  reason: string;
  /** From the receiver's Retry-After header. */
  retryAfterMs?: number;
}

/** Resolves to nothing once the receiver has taken the message. `id` is the same for each attempt. */
export type Send = (
  id: string,
  notification: Notification,
  signal: AbortSignal,
) => Promise<Failure | undefined>;

type Sign = (id: string, body: string) => Record<string, string>;

function addressOf({ url }: ReceiverConfig, secrets: Secrets): string {
  if (typeof url === "string") return url;
  const { data, error } = addressSchema.safeParse(secrets.get(url.secret));
  if (error) throw new InputError(`The secret ${url.secret} ${error.issues[0]!.message}.`);
  return data;
}

async function signerOf(name: string, secrets: Secrets): Promise<Sign> {
  const { Webhook } = await import("standardwebhooks");
  const secret = secrets.get(name);
  let webhook: InstanceType<typeof Webhook>;
  try {
    webhook = new Webhook(secret);
  } catch {
    throw new InputError(
      `The secret ${name} must be base64, after an optional whsec_. \`openssl rand -base64 32\` makes one.`,
    );
  }
  return (id, body) => {
    // The receiver compares this with its own clock, so it is the real time of each attempt.
    const now = new Date();
    return {
      "webhook-id": id,
      "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
      "webhook-signature": webhook.sign(id, now, body),
    };
  };
}

function failureOf({ status, headers }: Response): Failure {
  const hint = status >= 300 && status < 400 ? ", and redirects are not followed" : "";
  return {
    reason: `it answered ${status}${hint}`,
    retryAfterMs: Number(headers.get("retry-after")) * 1000 || undefined,
  };
}

/** Throws InputError if this process lacks one of the receiver's secrets. */
export async function connect(receiver: ReceiverConfig, secrets: Secrets): Promise<Send> {
  const address = addressOf(receiver, secrets);
  const sign = receiver.type === "webhook" ? await signerOf(receiver.secret, secrets) : undefined;
  return async (id, notification, signal) => {
    const body = JSON.stringify(receiver.type === "slack" ? slackMessage(notification) : notification);
    try {
      const response = await networkFetch(address, {
        method: "POST",
        headers: { "content-type": "application/json", ...sign?.(id, body) },
        body,
        redirect: "manual",
        signal,
      });
      await response.body?.cancel().catch(() => {});
      return response.ok ? undefined : failureOf(response);
    } catch (error) {
      return { reason: secrets.hideIn(reasonOf(error)) };
    }
  };
}
