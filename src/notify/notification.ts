import { inboxUrlOf, reviewUrlOf } from "../config/notify.js";
import type { Deps } from "../deps.js";
import type { PlanSummary } from "../state/listing.js";
import type { Request } from "../state/request.js";
import type { ScopeSummary } from "../state/scope-state.js";
import type { Delivery, PendingRequest } from "../store/deliveries.js";

const MOST_LISTED = 20;

/** What a receiver is told of a request. It holds no argument, result or digest: those are for the review. */
export interface WaitingRequest {
  /** The plan's or scope's id. */
  id: string;
  request: Request["type"];
  /** The plan's goal or the scope's purpose. A model may have written it. */
  title: string;
  agent: string;
  url: string;
  expiresAt?: string;
}

/** What a receiver is told of a failed run. Why it failed may quote an argument or a result, so that is left out. */
export type FailedRun = Pick<WaitingRequest, "id" | "title" | "agent" | "url"> & { failedAt: string };

/** Whose it is. A group is of one tenant. */
export interface Place {
  environment: string;
  tenant?: string;
}

/** The body of a webhook. */
export type Notification = { timestamp: string } & (
  | { type: "request.waiting"; data: WaitingRequest & Place }
  | { type: "run.failed"; data: FailedRun & Place }
  | {
      type: "requests.grouped";
      /** `requests` holds the oldest 20 of `count`. */
      data: Place & { count: number; perHour: number; url: string; requests: WaitingRequest[] };
    }
);

function describe(deps: Deps, { id, expiresAt, ...pending }: PendingRequest): WaitingRequest {
  const summary = pending.summary as PlanSummary | ScopeSummary;
  const isPlan = "goal" in summary;
  return {
    id,
    request: isPlan ? summary.request! : "scope",
    title: deps.secrets.hideIn(isPlan ? summary.goal : (summary.purpose ?? summary.name)),
    agent: summary.agent,
    url: reviewUrlOf(deps.config.notifications, id),
    ...(expiresAt !== undefined && { expiresAt: new Date(expiresAt).toISOString() }),
  };
}

export function notificationOf(deps: Deps, delivery: Delivery): Notification {
  const timestamp = new Date(deps.clock()).toISOString();
  const requests = delivery.requests.slice(0, MOST_LISTED).map((pending) => describe(deps, pending));
  const { failedAt, tenant } = delivery.requests[0]!;
  const place = {
    environment: deps.config.environment ?? "default",
    ...(tenant !== undefined && { tenant }),
  };
  if (failedAt !== undefined) {
    const { id, title, agent, url } = requests[0]!;
    const data = { id, title, agent, url, failedAt: new Date(failedAt).toISOString(), ...place };
    return { type: "run.failed", timestamp, data };
  }
  if (!delivery.isGroup) return { type: "request.waiting", timestamp, data: { ...requests[0]!, ...place } };
  const { length: count } = delivery.requests;
  const data = {
    ...place,
    count,
    perHour: deps.requestsPerHour,
    url: inboxUrlOf(deps.config.notifications),
    requests,
  };
  return { type: "requests.grouped", timestamp, data };
}
