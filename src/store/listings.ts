import { InputError } from "../util/errors.js";
import { timeOf, type TimeFilter } from "../util/time-filter.js";
import { keyHashOf, searchForm, storable, tagOf } from "./details.js";
import { query, type Dialect, type Script, type SqlValue } from "./driver.js";

export const PAGE_SIZE = 50;

export interface ListFilter<Status = string> {
  kind?: "plan" | "scope";
  status?: Status;
  /** Only this tenant's. Default: those of every tenant, and those that have none. */
  tenant?: string | undefined;
  /** Only what this user asked for. */
  requester?: string | undefined;
  /** Only the plans that a live agent wrote in this conversation, within `tenant`. */
  conversation?: string | undefined;
  /** Only what waits for a person. */
  waiting?: boolean;
  /** Only what is older than the entry with this id. */
  before?: string;
  /** Default 50. */
  limit?: number;
  /** Only what was stored from this time on, or up to it. */
  since?: TimeFilter;
  until?: TimeFilter;
  /** Only what has this in its id, goal, name, purpose, key or shown parameters, in any letter case. */
  text?: string;
  /** Only the plan with this whole key, within `tenant`. */
  key?: string;
  /** Only what has a step or an entry for this tool. */
  tool?: string;
  /** Only what this approver has signed: a name, or a public key. */
  signer?: string;
}

interface StreamFilter extends Omit<ListFilter, "tenant"> {
  /** Null for only what has no tenant. */
  tenant?: string | null | undefined;
  /** The public keys that `signer` stands for. */
  signers?: readonly string[] | undefined;
}

export interface ListedStream {
  id: string;
  kind: "plan" | "scope";
  status: string;
  tenant?: string;
  waiting: string | undefined;
  createdAt: number;
  expiresAt: number | undefined;
  key: string | undefined;
  /** Whether the filter's text is its whole key. */
  hasTextAsKey: boolean;
  summary: unknown;
  /** Undefined until they have been filled in. */
  details: unknown;
}

/** One page of plans or scopes, newest first. Expiry is never stored as a status, so it is computed from `now`. */
export function* listStreams(filter: StreamFilter, now: number, dialect: Dialect): Script<ListedStream[]> {
  const {
    limit = PAGE_SIZE,
    since,
    until,
    text,
    key,
    tool,
    tenant,
    requester,
    conversation,
    signer,
    signers,
  } = filter;
  if (!Number.isSafeInteger(limit) || limit < 1)
    throw new InputError("The limit must be a whole number, 1 or more.");
  const conditions = ["1 = 1"];
  const params: SqlValue[] = [];
  const where = (condition: string, ...values: SqlValue[]): void => {
    conditions.push(condition);
    params.push(...values.map((value) => (typeof value === "string" ? storable(value) : value)));
  };
  const current = "(expires_at IS NULL OR expires_at > ?)";
  if (filter.kind) where("kind = ?", filter.kind);
  if (tenant === null || (tenant === undefined && conversation !== undefined)) where("tenant IS NULL");
  else if (tenant !== undefined) where("tenant = ?", tenant);
  if (conversation !== undefined) where("conversation = ?", conversation);
  if (filter.status === "expired") where("(status = 'expired' OR expires_at <= ?)", now);
  else if (filter.status) where(`status = ? AND ${current}`, filter.status, now);
  if (filter.waiting) where(`waiting IS NOT NULL AND ${current}`, now);
  if (filter.before) where("number < (SELECT number FROM streams WHERE id = ?)", filter.before);
  if (since !== undefined) where("created_at >= ?", timeOf("since", since, now));
  if (until !== undefined) where("created_at <= ?", timeOf("until", until, now));
  if (key !== undefined) where("caller_key = ?", keyHashOf(key, tenant));
  const isIn = (column: string): string => `${dialect.position}(${column}, ?) > 0`;
  if (tool !== undefined) where(isIn("tags"), tagOf("tool", tool));
  if (requester !== undefined) where(isIn("tags"), tagOf("requester", requester));
  const signedBy = [
    ...(signers ?? []).map((each) => tagOf("signer", each)),
    ...(signer === undefined ? [] : [tagOf("user", signer)]),
  ];
  if (signedBy.length > 0) where(`(${signedBy.map(() => isIn("tags")).join(" OR ")})`, ...signedBy);
  const textAsKey = text && keyHashOf(text, tenant);
  if (text)
    where(
      `(${isIn("search_text")} OR ${isIn("search_key")} OR caller_key = ?)`,
      searchForm(text),
      searchForm(text),
      textAsKey!,
    );
  const rows = yield* query(
    `SELECT id, kind, tenant, status, waiting, created_at, expires_at, caller_key, shown_key, summary, details FROM streams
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
      ...(row.tenant !== null && { tenant: String(row.tenant) }),
      status: isExpired ? "expired" : String(row.status),
      waiting: isExpired || row.waiting === null ? undefined : String(row.waiting),
      createdAt: Number(row.created_at),
      expiresAt,
      key: row.shown_key === null ? undefined : String(row.shown_key),
      hasTextAsKey: row.caller_key === textAsKey,
      summary: JSON.parse(String(row.summary)) as unknown,
      details: row.details === null ? undefined : (JSON.parse(String(row.details)) as unknown),
    };
  });
}

/** How many events of a type, in the tenant's streams, are newer than `since`. */
export function* countEvents(type: string, since: number, tenant = ""): Script<number> {
  const sql = `SELECT COUNT(*) AS total FROM events WHERE topic = ? AND topic_at > ?
    AND (SELECT COALESCE(tenant, '') FROM streams WHERE number = place / 4294967296) = ?`;
  const [row] = yield* query<{ total: number }>(sql, type, since, tenant);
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
