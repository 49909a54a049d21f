import { RefusedError } from "../util/errors.js";
import { CommitQueue } from "./commit-queue.js";
import { Changes, CommitWriter, type Commit, type CommitOptions, type Transaction } from "./commit.js";
import { keyHashOf } from "./details.js";
import { query, type Driver, type Script } from "./driver.js";
import { catchUp, entriesAfter, insertEntries, listingColumns, PAGE, type Appended } from "./entries.js";
import type { Entry, JournalEvent, Stream, Timed } from "./stream.js";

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

interface AwaitedCommit extends Commit {
  resolve(result: unknown): void;
  reject(error: unknown): void;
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

/** Append-only, hash-chained streams of events. Every change is decided and written under one lock. */
export class Journal {
  readonly #queue = new CommitQueue<AwaitedCommit>((commits) => this.#store(commits));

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
    return this.driver.read(catchUp(stream));
  }

  /** Stores a new stream with its first events. False, with nothing stored, if `key` is taken. */
  async create(
    stream: Stream,
    key: string | undefined,
    write: (transaction: Transaction) => void,
  ): Promise<boolean> {
    const transaction = new Changes(this.clock());
    const { appended, scripts } = transaction;
    write(transaction);
    const insert = function* (): Script<boolean> {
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
      yield* insertEntries(appended);
      for (const script of scripts) yield* script;
      return true;
    };
    const isCreated = await this.driver.write(insert());
    if (isCreated) this.onCommit(appended);
    return isCreated;
  }

  /** Locks the streams, brings them up to date, and stores what `decide` appends, all or nothing. */
  commit<T>(
    streams: readonly Stream[],
    decide: (transaction: Transaction) => T,
    options: CommitOptions = {},
  ): Promise<T> {
    return new Promise<T>((resolve, reject) =>
      this.#queue.add({ ...options, streams, decide, resolve, reject }),
    );
  }

  async #store(commits: readonly AwaitedCommit[]): Promise<void> {
    const appended = (): Appended[] => commits.flatMap(({ changes }) => changes?.appended ?? []);
    try {
      await this.driver.write(
        new CommitWriter(this.driver.dialect, this.clock).write(commits),
        commits.some(({ durable = true }) => durable),
      );
    } catch (error) {
      for (const { stream } of appended()) stream.needsReload = true;
      for (const commit of commits) commit.reject(commit.fault ? commit.fault.error : error);
      return;
    }
    for (const commit of commits) {
      if (commit.fault) commit.reject(commit.fault.error);
      else commit.resolve(commit.result);
    }
    const stored = appended();
    if (stored.length > 0) this.onCommit(stored);
  }
}
