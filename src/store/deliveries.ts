import { HOUR_MS } from "../util/duration.js";
import { query, type Dialect, type Row, type Script } from "./driver.js";
import type { ListedStream } from "./listings.js";

// The outbox is the list of streams that wait for a person, which is written with the request itself.
// A row of `deliveries` only records what one receiver has been told of one request.

const WAITS = "streams.waiting IS NOT NULL AND (streams.expires_at IS NULL OR streams.expires_at > ?)";
const SAME_REQUEST = "deliveries.stream_id = streams.id AND deliveries.digest = streams.waiting";
const ONE_ROW = "stream_id = ? AND digest = ? AND target = ?";

/** A request that has not been delivered to a receiver yet. */
export interface PendingRequest extends Pick<ListedStream, "id" | "expiresAt" | "summary"> {
  digest: string;
  attempts: number;
}

/** One message's worth of requests. */
export interface Delivery {
  isGroup: boolean;
  requests: PendingRequest[];
}

export interface ClaimOptions {
  now: number;
  /** Requests an hour that get a message each. */
  perHour: number;
  /** Until when no other process may send what is claimed. */
  until: number;
}

/** The waiting requests that have no row for the receiver, or one that is due. A group is due as a whole. */
function dueRows(target: string, now: number): Script<Row[]> {
  return query(
    `SELECT id, waiting, expires_at, summary, attempts, grouped FROM streams
     LEFT JOIN deliveries ON ${SAME_REQUEST} AND target = ?
     WHERE ${WAITS} AND delivered_at IS NULL AND (grouped IS NULL OR ? >=
       CASE WHEN grouped = 0 THEN deliveries.due_at ELSE (SELECT MAX(due_at) FROM deliveries WHERE target = ? AND grouped = 1) END)
     ORDER BY number`,
    target,
    now,
    now,
    target,
  );
}

/** Takes no lock, so that looking is cheap. */
export function* hasDue(target: string, now: number): Script<boolean> {
  return (yield* dueRows(target, now)).length > 0;
}

/** Adds a row for each new request. Those over the hourly budget are marked to be sent as one group. */
function* registerNew(target: string, { now, perHour }: ClaimOptions): Script<void> {
  yield* query(
    `DELETE FROM deliveries WHERE noticed_at <= ? AND due_at <= ?
     AND NOT EXISTS (SELECT 1 FROM streams WHERE ${SAME_REQUEST} AND ${WAITS})`,
    now - HOUR_MS,
    now,
    now,
  );
  const [recent] = yield* query(
    "SELECT COUNT(*) AS total FROM deliveries WHERE target = ? AND noticed_at > ?",
    target,
    now - HOUR_MS,
  );
  let count = Number(recent!.total);
  for (const row of yield* dueRows(target, now)) {
    if (row.grouped !== null) continue;
    yield* query(
      "INSERT INTO deliveries (stream_id, digest, target, noticed_at, grouped, attempts, due_at) VALUES (?, ?, ?, ?, ?, 0, ?)",
      row.id!,
      row.waiting!,
      target,
      now,
      ++count > perHour ? 1 : 0,
      now,
    );
  }
}

/** Claims what is due for a receiver. If this process dies, another can claim it once `until` has passed. */
export function* claim(dialect: Dialect, target: string, options: ClaimOptions): Script<Delivery[]> {
  // The one store-wide lock: the budget is counted across all requests.
  if (dialect.lockSchema) yield dialect.lockSchema;
  yield* registerNew(target, options);
  const singles: Delivery[] = [];
  const group: PendingRequest[] = [];
  for (const row of yield* dueRows(target, options.now)) {
    // Stored by another process since `registerNew` looked. The next claim takes it.
    if (row.grouped === null) continue;
    const request: PendingRequest = {
      id: String(row.id),
      digest: String(row.waiting),
      expiresAt: row.expires_at === null ? undefined : Number(row.expires_at),
      summary: JSON.parse(String(row.summary)),
      attempts: Number(row.attempts) + 1,
    };
    yield* query(
      `UPDATE deliveries SET attempts = attempts + 1, due_at = ? WHERE ${ONE_ROW}`,
      options.until,
      request.id,
      request.digest,
      target,
    );
    if (row.grouped === 1) group.push(request);
    else singles.push({ isGroup: false, requests: [request] });
  }
  return group.length > 0 ? [...singles, { isGroup: true, requests: group }] : singles;
}

/** `dueAt` is the next attempt after a failure, and the earliest next group after a delivery. */
export type DeliveryResult = { dueAt: number } & (
  | { kind: "delivered"; at: number }
  | { kind: "failed"; error: string }
);

export function* record(target: string, { requests }: Delivery, result: DeliveryResult): Script<void> {
  for (const { id, digest } of requests) {
    yield* query(
      `UPDATE deliveries SET due_at = ?, delivered_at = ?, error = ? WHERE ${ONE_ROW} AND delivered_at IS NULL`,
      result.dueAt,
      result.kind === "delivered" ? result.at : null,
      result.kind === "failed" ? result.error : null,
      id,
      digest,
      target,
    );
  }
}
