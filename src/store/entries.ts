import { InfrastructureError } from "../util/errors.js";
import { detailColumns } from "./details.js";
import { query, type Script, type SqlValue } from "./driver.js";
import type { Entry, JournalEvent, Stream, Timed } from "./stream.js";

// Reads and writes the events of streams, and their rows.

export interface Appended {
  stream: Stream;
  entry: Entry;
  event: Timed<JournalEvent>;
}

export const PAGE = 2000;
const ROWS_PER_INSERT = 128;
const INSERTS = Array.from(
  { length: ROWS_PER_INSERT + 1 },
  (_, rows) =>
    `INSERT INTO events (place, body, hash, topic, topic_at) VALUES ${Array(rows).fill("(?, ?, ?, ?, ?)").join()}`,
);
const RANGE = "FROM events WHERE place > ? AND place < ? ORDER BY place LIMIT";
const NEW_ENTRIES = `SELECT * FROM (SELECT place / 4294967296 AS stream, place % 4294967296 AS seq, body, hash ${RANGE} ${PAGE}) AS page`;

/** An event's key in the table of events. */
export function placeOf(number: number, seq: number): bigint {
  return (BigInt(number) << 32n) + BigInt(seq);
}

export function entriesAfter(number: number, seq: number, most = PAGE): Script<Entry[]> {
  return query<Entry>(
    `SELECT place % 4294967296 AS seq, body, hash ${RANGE} ${most}`,
    placeOf(number, seq),
    placeOf(number + 1, 0),
  );
}

/** The first page of what follows each of these places, in one statement. By stream number. */
export function* pagesAfter(places: readonly Pick<Stream, "number" | "seq">[]): Script<Map<number, Entry[]>> {
  const rows = yield* query<Entry & { stream: number }>(
    places.map(() => NEW_ENTRIES).join(" UNION ALL "),
    ...places.flatMap(({ number, seq }) => [placeOf(number, seq), placeOf(number + 1, 0)]),
  );
  const pages = new Map(places.map(({ number }): [number, Entry[]] => [number, []]));
  for (const row of rows.sort((one, other) => one.seq - other.seq)) pages.get(row.stream)!.push(row);
  return pages;
}

/** Folds in what others have appended, from this page on. With `last`, the page must start with the event that has this hash. */
export function* catchUp(stream: Stream, first?: Entry[], last?: string): Script<void> {
  if (last !== undefined && first![0]?.hash !== last) {
    stream.needsReload = true;
    throw new InfrastructureError(`The store has lost events of ${stream.id}, as after a restore.`);
  }
  for (let page = first; ; page = undefined) {
    page ??= yield* entriesAfter(stream.number, stream.seq);
    // A commit may have brought a shared stream further while this read was under way.
    for (const entry of page) if (entry.seq > stream.seq) stream.follow(entry);
    if (page.length < PAGE) return;
  }
}

export function* insertEntries(appended: readonly Appended[]): Script<void> {
  for (let first = 0; first < appended.length; first += ROWS_PER_INSERT) {
    const rows = appended.slice(first, first + ROWS_PER_INSERT);
    const params: SqlValue[] = [];
    for (const { stream, entry, event } of rows) {
      const topic = stream.isRoutine(event) ? null : event.type;
      params.push(placeOf(stream.number, entry.seq), entry.body, entry.hash, topic, topic && event.at);
    }
    yield { sql: INSERTS[rows.length]!, params };
  }
}

export function listingColumns(stream: Stream, now = 0): SqlValue[] {
  const { status, waiting = null, expiresAt = null, dueAt = null, summary, details } = stream.listing(now);
  return [
    status,
    waiting,
    expiresAt,
    dueAt,
    stream.seq,
    stream.hash,
    JSON.stringify(summary),
    ...detailColumns(details?.()),
  ];
}

/** Writes all that lists show of a stream. */
export function relist(stream: Stream, now: number): Script<unknown> {
  const columns =
    "status = ?, waiting = ?, expires_at = ?, due_at = ?, head_seq = ?, head_hash = ?, summary = ?, details = ?, search_text = ?, tags = ?";
  return query(
    `UPDATE streams SET ${columns} WHERE number = ?`,
    ...listingColumns(stream, now),
    stream.number,
  );
}
