import { query, type Script } from "./driver.js";
import { placeOf } from "./entries.js";
import type { Entry } from "./stream.js";

// An archived plan keeps its row, its effects, and its journal from the `archived` event on.

/** The plans from up to this time that still have their first event. */
export function wholePlans(until: number): Script<{ id: string }[]> {
  return query(
    `SELECT id FROM streams WHERE kind = 'plan' AND created_at <= ?
     AND EXISTS (SELECT 1 FROM events WHERE place = number * 4294967296 + 1) ORDER BY number`,
    until,
  );
}

/** Deletes a stream's events up to `last`, which happened `at`. */
export function* prune(number: number, last: number, at: number): Script<void> {
  yield* query(
    "DELETE FROM events WHERE place > ? AND place <= ?",
    placeOf(number, 0),
    placeOf(number, last),
  );
  yield* query("DELETE FROM snapshots WHERE stream = ?", number);
  yield* query(
    `INSERT INTO meta (name, value) VALUES ('pruned_until', ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value
     WHERE CAST(excluded.value AS BIGINT) > CAST(meta.value AS BIGINT)`,
    String(at),
  );
}

/** The time of the latest event that was ever pruned. */
export function* prunedUntil(): Script<number | undefined> {
  const [row] = yield* query<{ value: string }>("SELECT value FROM meta WHERE name = 'pruned_until'");
  return row && Number(row.value);
}

/** They get no topic, since reports begin after what was pruned. */
export function* putBack(number: number, entries: readonly Entry[]): Script<void> {
  for (const { seq, body, hash } of entries)
    yield* query(
      "INSERT INTO events (place, body, hash) VALUES (?, ?, ?) ON CONFLICT (place) DO NOTHING",
      placeOf(number, seq),
      body,
      hash,
    );
}
