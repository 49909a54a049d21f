import { DAY_MS, HOUR_MS } from "../util/duration.js";
import { getOrCreate, increment } from "../util/maps.js";
import { query, type Dialect, type Row, type Script } from "./driver.js";
import type { ListedStream } from "./listings.js";

// The outbox holds the streams that wait for a person and the last day's failures, each written with its event.
// A row of `deliveries` only records what one receiver has been told of one of them.

const FAILED = "failed at ";
/** Takes the time now, and the time after which a failure counts. */
const OUTBOX = `(
  SELECT number, id, COALESCE(tenant, '') AS tenant, waiting AS digest, expires_at, summary, CAST(NULL AS BIGINT) AS failed_at FROM streams
  WHERE waiting IS NOT NULL AND (expires_at IS NULL OR expires_at > ?)
  UNION ALL
  SELECT number, id, COALESCE(tenant, ''), '${FAILED}' || calls, NULL, summary, failed_at FROM failures JOIN streams ON id = stream_id
  WHERE failed_at > ?
) AS outbox`;
const SAME_ENTRY = "deliveries.stream_id = outbox.id AND deliveries.digest = outbox.digest";
const ONE_ROW = "stream_id = ? AND digest = ? AND target = ?";

/** A request, or a failure, that has not been delivered to a receiver yet. */
export interface PendingRequest extends Pick<ListedStream, "id" | "tenant" | "expiresAt" | "summary"> {
  digest: string;
  attempts: number;
  failedAt: number | undefined;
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
  /** Whether the receiver is told of failures. */
  failures: boolean;
}

/** With no new call it is the same failure, as when a run that has stopped on it is then ended by an undo. */
export function recordFailure(id: string, calls: number, at: number): Script<unknown> {
  return query(
    "INSERT INTO failures (stream_id, calls, failed_at) VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
    id,
    calls,
    at,
  );
}

/** The entries that have no row for the receiver, or one that is due. Each tenant's group is due as a whole. */
function dueRows(target: string, now: number, failures: boolean): Script<Row[]> {
  return query(
    `SELECT id, outbox.tenant, outbox.digest, expires_at, summary, failed_at, attempts, grouped FROM ${OUTBOX}
     LEFT JOIN deliveries ON ${SAME_ENTRY} AND target = ?
     WHERE delivered_at IS NULL AND (grouped IS NULL OR ? >=
       CASE WHEN grouped = 0 THEN deliveries.due_at ELSE
         (SELECT MAX(due_at) FROM deliveries WHERE target = ? AND grouped = 1 AND tenant = outbox.tenant) END)
     ORDER BY number`,
    now,
    failures ? now - DAY_MS : Number.MAX_SAFE_INTEGER,
    target,
    now,
    target,
  );
}

/** Takes no lock, so that looking is cheap. */
export function* hasDue(target: string, now: number, failures = true): Script<boolean> {
  return (yield* dueRows(target, now, failures)).length > 0;
}

/** Adds a row for each new entry. The requests over a tenant's hourly budget are marked to be sent as one group. */
function* registerNew(target: string, { now, perHour, failures }: ClaimOptions): Script<void> {
  yield* query("DELETE FROM failures WHERE failed_at <= ?", now - DAY_MS);
  yield* query(
    `DELETE FROM deliveries WHERE noticed_at <= ? AND due_at <= ?
     AND NOT EXISTS (SELECT 1 FROM ${OUTBOX} WHERE ${SAME_ENTRY})`,
    now - HOUR_MS,
    now,
    now,
    now - DAY_MS,
  );
  const recent = yield* query<{ tenant: string; total: number }>(
    `SELECT tenant, COUNT(*) AS total FROM deliveries
     WHERE target = ? AND noticed_at > ? AND digest NOT LIKE '${FAILED}%' GROUP BY tenant`,
    target,
    now - HOUR_MS,
  );
  const counts = new Map(recent.map(({ tenant, total }) => [tenant, total]));
  for (const row of yield* dueRows(target, now, failures)) {
    if (row.grouped !== null) continue;
    const tenant = String(row.tenant);
    if (row.failed_at === null) increment(counts, tenant);
    yield* query(
      "INSERT INTO deliveries (stream_id, tenant, digest, target, noticed_at, grouped, attempts, due_at) VALUES (?, ?, ?, ?, ?, ?, 0, ?)",
      row.id!,
      tenant,
      row.digest!,
      target,
      now,
      row.failed_at === null && counts.get(tenant)! > perHour ? 1 : 0,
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
  const groups = new Map<string | undefined, PendingRequest[]>();
  for (const row of yield* dueRows(target, options.now, options.failures)) {
    // Stored by another process since `registerNew` looked. The next claim takes it.
    if (row.grouped === null) continue;
    const request: PendingRequest = {
      id: String(row.id),
      ...(row.tenant !== "" && { tenant: String(row.tenant) }),
      digest: String(row.digest),
      expiresAt: row.expires_at === null ? undefined : Number(row.expires_at),
      summary: JSON.parse(String(row.summary)),
      attempts: Number(row.attempts) + 1,
      failedAt: row.failed_at === null ? undefined : Number(row.failed_at),
    };
    yield* query(
      `UPDATE deliveries SET attempts = attempts + 1, due_at = ? WHERE ${ONE_ROW}`,
      options.until,
      request.id,
      request.digest,
      target,
    );
    if (row.grouped === 1) getOrCreate(groups, request.tenant, () => []).push(request);
    else singles.push({ isGroup: false, requests: [request] });
  }
  return [...singles, ...Array.from(groups.values(), (requests) => ({ isGroup: true, requests }))];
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
