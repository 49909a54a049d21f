import { InfrastructureError, RefusedError } from "../util/errors.js";
import { recordFailure } from "./deliveries.js";
import { detailColumns, keyHashOf } from "./details.js";
import { query, type Driver, type Script, type SqlValue } from "./driver.js";
import { livenessOf, type Liveness } from "./leases.js";
import type { Entry, JournalEvent, Stream, Timed } from "./stream.js";

/** The writing half of a commit. The streams are up to date and locked while it is in use. */
export interface Transaction {
  readonly now: number;
  /** Folds the event into the stream at once, so that the next decision sees it. */
  append<Event extends JournalEvent>(stream: Stream<Event>, event: Event): void;
  /** Answers for the holders that the commit asked about. */
  livenessOf(holder: string): Liveness;
  /** More database work for the same transaction. */
  also(script: Script<unknown>): void;
  /** Reads what all plans share, which no other such commit changes until this one ends. `decide` may append more. */
  readShared<T>(script: Script<T>, decide: (found: T) => void): void;
}

export interface Appended {
  stream: Stream;
  entry: Entry;
  event: Timed<JournalEvent>;
}

export interface CommitOptions {
  /** The holders whose leases the decision needs, asked once the streams are up to date. */
  holders?: () => Iterable<string>;
  /** Gives what to read first of what all plans share, once the streams are up to date. */
  shared?: () => Script<void> | undefined;
  /** False if nothing that it may append must survive a power cut. */
  durable?: boolean;
}

/** The row of a plan or scope. */
export interface Head {
  number: number;
  id: string;
  kind: "plan" | "scope";
  seq: number;
  hash: string;
  keyHash?: string | null;
  /** Its first events, if they come from an archive. */
  archived?: Entry[];
}

const PAGE = 2000;
const ROWS_PER_INSERT = 128;
const INSERTS = Array.from(
  { length: ROWS_PER_INSERT + 1 },
  (_, rows) =>
    `INSERT INTO events (place, body, hash, topic, topic_at) VALUES ${Array(rows).fill("(?, ?, ?, ?, ?)").join()}`,
);
/** The number under which what all plans share is locked. It is always taken after the streams. */
const SHARED = -1;
const NOBODY: ReadonlyMap<string, Liveness> = new Map();

/** An event's key in the table of events. */
export function placeOf(number: number, seq: number): bigint {
  return (BigInt(number) << 32n) + BigInt(seq);
}

export function entriesAfter(number: number, seq: number, most = PAGE): Script<Entry[]> {
  return query<Entry>(
    `SELECT place % 4294967296 AS seq, body, hash FROM events WHERE place > ? AND place < ? ORDER BY place LIMIT ${most}`,
    placeOf(number, seq),
    placeOf(number + 1, 0),
  );
}

/** What the first stored entry says of an archive, if the journal begins with that. */
export function archiveOf(first: Entry | undefined): string | undefined {
  const isMark = first && first.seq > 1 && first.body.startsWith('{"type":"archived",');
  return isMark ? (JSON.parse(first.body) as { file: string }).file : undefined;
}

function refuseIfArchived({ id }: Stream, first: Entry | undefined): void {
  const file = archiveOf(first);
  if (file === undefined) return;
  const message = `Plan ${id} is over, and was archived to ${file}. \`asplanned audit unarchive FILE ${id}\` brings it back.`;
  throw new RefusedError("archived", message);
}

function listingColumns(stream: Stream, now = 0): SqlValue[] {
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

/** Append-only, hash-chained streams of events. Every change is decided and written under one lock. */
export class Journal {
  constructor(
    readonly driver: Driver,
    readonly id: string,
    private readonly clock: () => number,
    private readonly onCommit: (appended: readonly Appended[]) => void,
  ) {}

  async head(by: { id: string } | { key: string; tenant: string | undefined }): Promise<Head | undefined> {
    const [column, value] =
      "id" in by ? ["id", by.id.replaceAll("\0", " ")] : ["caller_key", keyHashOf(by.key, by.tenant)];
    const sql = `SELECT number, id, kind, head_seq AS seq, head_hash AS hash, caller_key AS "keyHash" FROM streams WHERE ${column} = ?`;
    return (await this.driver.read(query<Head>(sql, value)))[0];
  }

  /** Folds a stream's whole journal into it, and checks that none of it is missing. */
  async load(stream: Stream, head: Head): Promise<void> {
    for await (const _ of this.replay(stream, head));
  }

  /** As `load`, giving each page of verified events as it is folded. */
  async *replay<Event extends JournalEvent>(
    stream: Stream<Event>,
    head: Head,
  ): AsyncGenerator<(Entry & { event: Timed<Event> })[]> {
    stream.number = head.number;
    stream.keyHash = head.keyHash ?? undefined;
    for (let isFull = true, { archived } = head; isFull; archived = undefined) {
      const entries = archived ?? (await this.driver.read(entriesAfter(head.number, stream.seq)));
      isFull = entries.length === PAGE || archived !== undefined;
      if (stream.seq === 0 && !archived) refuseIfArchived(stream, entries[0]);
      yield entries.map((entry) => {
        if (entry.seq === head.seq && entry.hash !== head.hash)
          throw stream.tampered(`event ${entry.seq} was replaced`);
        return { seq: entry.seq, body: entry.body, hash: entry.hash, event: stream.follow(entry) };
      });
    }
    if (stream.seq < Math.max(head.seq, 1))
      throw stream.tampered(`it ends at event ${stream.seq}, and had ${head.seq}`);
  }

  /** Folds in what others have appended since. Not for a stream that is in a commit. */
  refresh(stream: Stream): Promise<void> {
    return this.driver.read(this.#catchUp(stream));
  }

  /** Stores a new stream with its first events. False, with nothing stored, if `key` is taken. */
  async create(
    stream: Stream,
    key: string | undefined,
    write: (transaction: Transaction) => void,
  ): Promise<boolean> {
    const appended: Appended[] = [];
    const scripts: Script<unknown>[] = [];
    const transaction = this.#transaction(appended, scripts, NOBODY, []);
    write(transaction);
    const insert = function* (journal: Journal): Script<boolean> {
      const [row] = yield* query<Pick<Head, "number">>(
        `INSERT INTO streams (id, kind, tenant, conversation, caller_key, created_at, status, waiting, expires_at, due_at, head_seq, head_hash, summary, details, search_text, tags)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (caller_key) DO NOTHING RETURNING number`,
        stream.id,
        stream.kind,
        stream.tenant ?? null,
        stream.conversation ?? null,
        key === undefined ? null : keyHashOf(key, stream.tenant),
        transaction.now,
        ...listingColumns(stream),
      );
      if (!row) return false;
      stream.number = row.number;
      yield* journal.#insert(appended);
      for (const script of scripts) yield* script;
      return true;
    };
    const isCreated = await this.driver.write(insert(this));
    if (isCreated) this.onCommit(appended);
    return isCreated;
  }

  /** Locks the streams, brings them up to date, and stores what `decide` appends, all or nothing. */
  async commit<T>(
    streams: readonly Stream[],
    decide: (transaction: Transaction) => T,
    options: CommitOptions = {},
  ): Promise<T> {
    const appended: Appended[] = [];
    let result: T;
    try {
      result = await this.driver.write(this.#commit(streams, decide, options, appended), options.durable);
    } catch (error) {
      for (const { stream } of appended) stream.needsReload = true;
      throw error;
    }
    if (appended.length > 0) this.onCommit(appended);
    return result;
  }

  *#commit<T>(
    streams: readonly Stream[],
    decide: (transaction: Transaction) => T,
    options: CommitOptions,
    appended: Appended[],
  ): Script<T> {
    const { dialect } = this.driver;
    // One order for all writers, so that none can deadlock.
    for (const stream of streams.toSorted((one, other) => one.number - other.number)) {
      if (stream.needsReload) throw new InfrastructureError(`An earlier write for ${stream.id} failed.`);
      if (dialect.lockStream) yield dialect.lockStream(stream.number);
      // A server can lose events that this process has seen, in a failover or a restore. A file cannot, while it is open.
      // But a scope is shared, and may hold the events of another run's commit that has just failed.
      yield* this.#catchUp(stream, dialect.lockStream !== undefined || stream.kind === "scope");
    }
    const first = options.shared?.();
    if (first && dialect.lockStream) yield dialect.lockStream(SHARED);
    if (first) yield* first;
    const living = options.holders ? yield* livenessOf(dialect, options.holders()) : NOBODY;
    const scripts: Script<unknown>[] = [];
    const reads: Script<void>[] = [];
    const result = decide(this.#transaction(appended, scripts, living, reads));
    if (!first && reads.length > 0 && dialect.lockStream) yield dialect.lockStream(SHARED);
    for (const read of reads) yield* read;
    yield* this.#insert(appended);
    for (const stream of streams) {
      for (const script of stream.indexWork()) yield* script;
      if (appended.some((each) => each.stream === stream && !stream.isRoutine(each.event))) {
        yield* relist(stream, this.clock());
        const { failure } = stream.listing(0);
        const failed = appended.find(({ event }) => event === failure?.event);
        if (failed) yield* recordFailure(stream.id, failure!.calls, failed.event.at);
      } else if (appended.some((each) => each.stream === stream)) {
        // Without the head, deleting the last events would go unseen, and their calls would be made again.
        const sql = "UPDATE streams SET head_seq = ?, head_hash = ?, summary = ? WHERE number = ?";
        yield* query(sql, stream.seq, stream.hash, JSON.stringify(stream.listing(0).summary), stream.number);
      }
    }
    for (const script of scripts) yield* script;
    return result;
  }

  #transaction(
    appended: Appended[],
    scripts: Script<unknown>[],
    living: ReadonlyMap<string, Liveness>,
    reads: Script<void>[],
  ): Transaction {
    const now = this.clock();
    return {
      now,
      append(stream, event) {
        const timed = event as Timed<typeof event>;
        timed.at = now;
        // A fold that throws may have changed the stream halfway.
        stream.needsReload = true;
        appended.push({ stream, entry: stream.extend(timed), event: timed });
        stream.needsReload = false;
      },
      // A holder that the commit did not ask about must not be taken for dead.
      livenessOf: (holder) => living.get(holder) ?? "alive",
      also: (script) => void scripts.push(script),
      readShared(script, decide) {
        const read = function* (): Script<void> {
          decide(yield* script);
        };
        reads.push(read());
      },
    };
  }

  *#catchUp(stream: Stream, confirmsLast = false): Script<void> {
    for (let isFull = true; isFull; confirmsLast = false) {
      const entries = yield* entriesAfter(stream.number, stream.seq - (confirmsLast ? 1 : 0));
      isFull = entries.length === PAGE;
      if (confirmsLast && entries.shift()?.hash !== stream.hash) {
        stream.needsReload = true;
        throw new InfrastructureError(`The store has lost events of ${stream.id}, as after a restore.`);
      }
      // A commit may have brought a shared stream further while this read was under way.
      for (const entry of entries) if (entry.seq > stream.seq) stream.follow(entry);
    }
  }

  *#insert(appended: readonly Appended[]): Script<void> {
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
}
