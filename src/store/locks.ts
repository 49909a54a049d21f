import { query, type Dialect, type Script } from "./driver.js";
import { livenessOf } from "./leases.js";

// Which plan holds each value of a `lock`.

export interface LockHolder {
  plan: string;
  /** Whether a living process is running it, so that waiting makes sense. */
  isActive: boolean;
}

export function takeLock(name: string, stream: number): Script<unknown> {
  const sql =
    "INSERT INTO locks (name, stream) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET stream = excluded.stream";
  return query(sql, name, stream);
}

export function giveLock(name: string, stream: number): Script<unknown> {
  return query("DELETE FROM locks WHERE name = ? AND stream = ?", name, stream);
}

/** The plan other than `stream` that holds the lock. One that has expired and owes no clean-up has lost it, once its process has let go. */
export function* lockHolder(
  dialect: Dialect,
  name: string,
  stream: number,
  now: number,
): Script<LockHolder | undefined> {
  const rows = yield* query<{ id: string; expires_at: number | null; holder: string | null }>(
    `SELECT id, CASE WHEN due_at IS NULL THEN streams.expires_at END AS expires_at, holder
     FROM locks JOIN streams ON number = stream
     LEFT JOIN leases ON stream_id = id WHERE name = ? AND stream <> ?`,
    name,
    stream,
  );
  const [row] = rows;
  if (!row) return undefined;
  const liveness = yield* livenessOf(
    dialect,
    rows.flatMap(({ holder }) => holder ?? []),
  );
  const isActive = [...liveness.values()].includes("alive");
  return isActive || (row.expires_at ?? Infinity) > now ? { plan: row.id, isActive } : undefined;
}
