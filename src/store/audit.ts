import { query, type Driver, type Script } from "./driver.js";
import { entriesAfter, placeOf } from "./entries.js";
import type { Head } from "./journal.js";
import type { Entry } from "./stream.js";

const PAGE = 500;

/** Reads page by page, so that no query blocks the store for long or loads all of its rows at once. */
async function* paged<T>(driver: Driver, after: (last: T | undefined) => Script<T[]>): AsyncGenerator<T> {
  for (let page = await driver.read(after(undefined)); page.length > 0;) {
    yield* page;
    page = page.length < PAGE ? [] : await driver.read(after(page.at(-1)));
  }
}

/** The id of every plan and scope, oldest first. */
export function allStreams(driver: Driver): AsyncGenerator<Pick<Head, "number" | "id">> {
  return paged(driver, (last) =>
    query(`SELECT number, id FROM streams WHERE number > ? ORDER BY number LIMIT ${PAGE}`, last?.number ?? 0),
  );
}

/** A stream's entries as they are stored, whether or not they verify. */
export function storedEntries(driver: Driver, number: number): AsyncGenerator<Entry> {
  return paged(driver, (last) => entriesAfter(number, last?.seq ?? 0, PAGE));
}

/** The numbers of the streams that have events and no row. */
export function orphanedStreams(): Script<{ orphan: number }[]> {
  return query(
    `SELECT DISTINCT place / 4294967296 AS orphan FROM events WHERE topic IS NOT NULL
     AND NOT EXISTS (SELECT 1 FROM streams WHERE number = place / 4294967296)`,
  );
}

export interface TopicEvent {
  /** The stream's number. */
  stream: number;
  seq: number;
  at: number;
  tenant: string | null;
  body: string;
}

/** The events of one type in all streams, oldest first, from `since` up to and including `until`. */
export function eventsOfTopic(
  driver: Driver,
  topic: string,
  since: number,
  until: number,
): AsyncGenerator<TopicEvent> {
  return paged(driver, (last) =>
    query(
      `SELECT place / 4294967296 AS stream, place % 4294967296 AS seq, topic_at AS at, body,
         (SELECT tenant FROM streams WHERE number = place / 4294967296) AS tenant FROM events
       WHERE topic = ? AND topic_at >= ? AND topic_at <= ? AND (topic_at > ? OR place > ?)
       ORDER BY topic_at, place LIMIT ${PAGE}`,
      topic,
      last?.at ?? since,
      until,
      last?.at ?? since,
      last ? placeOf(last.stream, last.seq) : 0n,
    ),
  );
}

/** The revision that a stream had when its event `seq` was appended. */
export function* submissionBefore(stream: number, seq: number): Script<string | undefined> {
  // `topic || ''` stops the database from using the topic index, so that it uses the primary key.
  const [row] = yield* query<{ body: string }>(
    "SELECT body FROM events WHERE place > ? AND place < ? AND topic || '' = 'submitted' ORDER BY place DESC LIMIT 1",
    placeOf(stream, 0),
    placeOf(stream, seq),
  );
  return row?.body;
}

/** When each plan of a period was submitted. */
export function submissionTimes(
  driver: Driver,
  since: number,
  until: number,
): AsyncGenerator<{ number: number; at: number }> {
  return paged(driver, (last) =>
    query(
      `SELECT number, created_at AS at FROM streams
       WHERE kind = 'plan' AND number > ? AND created_at >= ? AND created_at <= ? ORDER BY number LIMIT ${PAGE}`,
      last?.number ?? 0,
      since,
      until,
    ),
  );
}

export interface RunSpan {
  id: string;
  summary: string;
  /** When its first run started. */
  startedAt: number;
  /** The time of its last event. Null for an event of a single call, whose time is in no column. */
  lastAt: number | null;
}

/** The plans that have been run, or stopped, from `since` on, and those that are running. */
export async function* runsSince(driver: Driver, since: number): AsyncGenerator<RunSpan> {
  const active = await driver.read(
    query<{ number: number }>(
      `SELECT place / 4294967296 AS number FROM events
       WHERE topic IN ('started', 'paused', 'stopping', 'ended', 'requested') AND topic_at >= ?
       UNION SELECT number FROM streams WHERE kind = 'plan' AND status = 'running'`,
      since,
    ),
  );
  for (let first = 0; first < active.length; first += PAGE) {
    const numbers = active.slice(first, first + PAGE).map(({ number }) => number);
    const runs = await driver.read(
      query<Omit<RunSpan, "startedAt"> & { startedAt: number | null }>(
        `SELECT id, summary,
           (SELECT topic_at FROM events WHERE place > number * 4294967296 AND place < (number + 1) * 4294967296
            AND topic || '' = 'started' ORDER BY place LIMIT 1) AS "startedAt",
           (SELECT topic_at FROM events WHERE place = number * 4294967296 + head_seq) AS "lastAt"
         FROM streams WHERE number IN (${numbers.map(() => "?").join(", ")})`,
        ...numbers,
      ),
    );
    yield* runs.filter((run): run is RunSpan => run.startedAt !== null);
  }
}
