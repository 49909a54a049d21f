import { getOrCreate } from "../util/maps.js";
import { query, type Dialect, type Script } from "./driver.js";
import { livenessOf } from "./leases.js";

// The index of what all plans have sent, which is written in the commits that store their calls.

export type Standing = "running" | "made" | "in-doubt" | "unsure" | "undone";

/** A call's row. Without a `standing` it has changed nothing, and has none. */
export interface EffectChange {
  key: string;
  call: number;
  at: number;
  standing: Standing | undefined;
  holder: string | undefined;
  /** For a tool's `once`: the hash of the whole call. */
  identity: string | undefined;
}

export interface Effect {
  plan: string;
  call: number;
  /** 1 unless that plan is completed. */
  isUnfinished: number;
  at: number;
  standing: Standing;
  identity: string | null;
}

/** The calls of other plans, by key. Every key that was looked up has an entry. */
export type Effects = ReadonlyMap<string, readonly Effect[]>;

const KEYS_PER_QUERY = 200;
const NONE: readonly Effect[] = [];
const selectBy = (column: string, keys: number, counts: string): string =>
  `SELECT ${column} AS key, id AS plan, seq AS "call", at, standing, holder, identity,
     CASE WHEN status = 'completed' THEN 0 ELSE 1 END AS "isUnfinished"
   FROM effects JOIN streams ON number = stream
   WHERE ${column} IN (${Array(keys).fill("?").join()}) AND stream <> ? AND ${counts}`;
const selectFor = (keys: number): string =>
  `${selectBy("key", keys, "(identity IS NOT NULL OR at > ?)")} UNION ALL ${selectBy("identity", keys, "at > ?")}`;
const [SELECT_ONE, SELECT_MANY] = [selectFor(1), selectFor(KEYS_PER_QUERY)];

export function* writeEffect(stream: number, change: EffectChange): Script<void> {
  const { key, call, at, standing, holder = null, identity = null } = change;
  if (!standing) {
    yield* query("DELETE FROM effects WHERE key = ? AND stream = ? AND seq = ?", key, stream, call);
    return;
  }
  yield {
    sql: `INSERT INTO effects (key, stream, seq, at, standing, holder, identity) VALUES (?, ?, ?, ?, ?, ?, ?)
          ON CONFLICT (key, stream, seq) DO UPDATE SET standing = excluded.standing, holder = excluded.holder`,
    params: [key, stream, call, at, standing, holder, identity],
  };
}

/** What plans other than `stream` have sent. Under the hash of its whole self, a call counts only after `since`. */
export function* readEffects(
  dialect: Dialect,
  keys: readonly string[],
  stream: number,
  since: number,
): Script<Effects> {
  const rows = new Map<string, (Effect & { holder: string | null })[]>();
  for (let first = 0; first < keys.length; first += KEYS_PER_QUERY) {
    const some = keys.slice(first, first + KEYS_PER_QUERY);
    // Padded, so that the database prepares only two statements.
    const params = some.length === 1 ? some : Object.assign(Array<string>(KEYS_PER_QUERY).fill(""), some);
    const half = [...params, stream, since];
    const sql = some.length === 1 ? SELECT_ONE : SELECT_MANY;
    for (const row of yield* query<Effect & { key: string; holder: string | null }>(sql, ...half, ...half))
      getOrCreate(rows, row.key, () => []).push(row);
  }
  const running = [...rows.values()].flat().filter(({ standing }) => standing === "running");
  const liveness = yield* livenessOf(dialect, new Set(running.map(({ holder }) => holder!)));
  for (const row of running) if (liveness.get(row.holder!) !== "alive") row.standing = "in-doubt";
  return new Map(keys.map((key) => [key, rows.get(key) ?? NONE]));
}

/** The plans that an earlier format stored, and that have run since then. Undefined once they are in the index. */
export function* unindexedPlans(since: number): Script<string[] | undefined> {
  const [last] = yield* query<{ value: string }>("SELECT value FROM meta WHERE name = 'unindexed'");
  if (!last) return undefined;
  const rows = yield* query<{ id: string }>(
    `SELECT id FROM streams WHERE number <= ? AND number IN
     (SELECT place / 4294967296 FROM events WHERE topic IN ('started', 'paused', 'ended') AND topic_at > ?)`,
    Number(last.value),
    since,
  );
  return rows.map(({ id }) => id);
}

export function markIndexed(): Script<unknown> {
  return query("DELETE FROM meta WHERE name = 'unindexed'");
}
