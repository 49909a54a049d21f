import { InputError } from "../util/errors.js";
import { query, type Script, type SqlValue } from "./driver.js";

export interface ListFilter<Status = string> {
  kind?: "plan" | "scope";
  status?: Status;
  /** Only what waits for a person. */
  waiting?: boolean;
  /** Only what is older than the entry with this id. */
  before?: string;
  /** Default 50. */
  limit?: number;
}

export interface ListedStream {
  id: string;
  kind: "plan" | "scope";
  status: string;
  waiting: string | undefined;
  createdAt: number;
  expiresAt: number | undefined;
  summary: unknown;
}

/** One page of plans or scopes, newest first. Expiry is never stored as a status, so it is computed from `now`. */
export function* listStreams(filter: ListFilter, now: number): Script<ListedStream[]> {
  const { limit = 50 } = filter;
  if (!Number.isSafeInteger(limit) || limit < 1)
    throw new InputError("The limit must be a whole number, 1 or more.");
  const conditions = ["1 = 1"];
  const params: SqlValue[] = [];
  const where = (condition: string, ...values: SqlValue[]): void => {
    conditions.push(condition);
    params.push(...values.map((value) => (typeof value === "string" ? value.replaceAll("\0", " ") : value)));
  };
  const current = "(expires_at IS NULL OR expires_at > ?)";
  if (filter.kind) where("kind = ?", filter.kind);
  if (filter.status === "expired") where("(status = 'expired' OR expires_at <= ?)", now);
  else if (filter.status) where(`status = ? AND ${current}`, filter.status, now);
  if (filter.waiting) where(`waiting IS NOT NULL AND ${current}`, now);
  if (filter.before) where("number < (SELECT number FROM streams WHERE id = ?)", filter.before);
  const rows = yield* query(
    `SELECT id, kind, status, waiting, created_at, expires_at, summary FROM streams
     WHERE ${conditions.join(" AND ")} ORDER BY number DESC LIMIT ?`,
    ...params,
    limit,
  );
  return rows.map((row) => {
    const expiresAt = row.expires_at === null ? undefined : Number(row.expires_at);
    const isExpired = expiresAt !== undefined && expiresAt <= now;
    return {
      id: String(row.id),
      kind: row.kind as ListedStream["kind"],
      status: isExpired ? "expired" : String(row.status),
      waiting: isExpired || row.waiting === null ? undefined : String(row.waiting),
      createdAt: Number(row.created_at),
      expiresAt,
      summary: JSON.parse(String(row.summary)) as unknown,
    };
  });
}

/** How many events of a type, in any stream, are newer than `since`. */
export function* countEvents(type: string, since: number): Script<number> {
  const sql = "SELECT COUNT(*) AS total FROM events WHERE topic = ? AND topic_at > ?";
  const [row] = yield* query<{ total: number }>(sql, type, since);
  return row!.total;
}

/** Some of the streams whose `dueAt` has come. */
export function dueStreams(now: number): Script<{ id: string }[]> {
  return query("SELECT id FROM streams WHERE due_at <= ? ORDER BY due_at DESC LIMIT 200", now);
}

/** Every plan and scope that may still make or allow a call. */
export function unfinishedStreams(): Script<{ id: string }[]> {
  return query(
    "SELECT id FROM streams WHERE status NOT IN ('completed', 'undone', 'revoked') ORDER BY number",
  );
}
