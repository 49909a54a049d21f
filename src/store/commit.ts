import { InfrastructureError } from "../util/errors.js";
import { recordFailure } from "./deliveries.js";
import { query, type Dialect, type Script } from "./driver.js";
import { catchUp, insertEntries, pagesAfter, relist, type Appended } from "./entries.js";
import { livenessOf, type Liveness } from "./leases.js";
import type { JournalEvent, Stream } from "./stream.js";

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

export interface CommitOptions {
  /** The holders whose leases the decision needs, asked once the streams are up to date. */
  holders?: () => Iterable<string>;
  /** Gives what to read first of what all plans share, once the streams are up to date. */
  shared?: () => Script<void> | undefined;
  /** False if nothing that it may append must survive a power cut. */
  durable?: boolean;
}

/** The number under which what all plans share is locked. It is always taken after the streams. */
const SHARED = -1;
const NOBODY: ReadonlyMap<string, Liveness> = new Map();

/** Gathers what one decision wants stored. */
export class Changes implements Transaction {
  readonly appended: Appended[] = [];
  readonly scripts: Script<unknown>[] = [];
  readonly reads: Script<void>[] = [];
  /** Whether a stream has been changed, even by an event whose fold threw. */
  hasFolded = false;

  constructor(
    readonly now: number,
    private readonly living = NOBODY,
  ) {}

  append<Event extends JournalEvent>(stream: Stream<Event>, event: Event): void {
    const timed = Object.assign(event, { at: this.now });
    // A fold that throws may have changed the stream halfway.
    this.hasFolded = stream.needsReload = true;
    this.appended.push({ stream, entry: stream.extend(timed), event: timed });
    stream.needsReload = false;
  }

  /** A holder that the commit did not ask about must not be taken for dead. */
  livenessOf(holder: string): Liveness {
    return this.living.get(holder) ?? "alive";
  }

  also(script: Script<unknown>): void {
    this.scripts.push(script);
  }

  readShared<T>(script: Script<T>, decide: (found: T) => void): void {
    this.reads.push(readThen(script, decide));
  }
}

function* readThen<T>(script: Script<T>, decide: (found: T) => void): Script<void> {
  decide(yield* script);
}

/** A decision about some streams, and what came of it. */
export interface Commit extends CommitOptions {
  streams: readonly Stream[];
  decide(transaction: Transaction): unknown;
  changes?: Changes;
  result?: unknown;
  /** Set if it failed by itself. Nothing of it is then stored. */
  fault?: { error: unknown };
}

/** Makes one or more commits in one transaction, each seeing all that those before it did. */
export class CommitWriter {
  readonly #faults = new Map<Stream, unknown>();
  readonly #unwritten: Commit[] = [];
  #holdsShared = false;

  constructor(
    private readonly dialect: Dialect,
    private readonly clock: () => number,
  ) {}

  *write(commits: readonly Commit[]): Script<void> {
    yield* this.#lock([...new Set(commits.flatMap(({ streams }) => streams))]);
    for (const commit of commits) {
      try {
        yield* this.#decide(commit);
        this.#unwritten.push(commit);
      } catch (error) {
        commit.fault = { error };
        // What it has folded into a shared stream cannot be taken out again.
        if (commit.changes?.hasFolded)
          throw new InfrastructureError("Another run's write failed, and took this one with it.");
      }
    }
    yield* this.#flush();
  }

  /** Locks the streams, and brings them up to date. */
  *#lock(all: Stream[]): Script<void> {
    for (const stream of all.filter(({ needsReload }) => needsReload))
      this.#faults.set(stream, new InfrastructureError(`An earlier write for ${stream.id} failed.`));
    // One order for all writers, so that none can deadlock.
    const streams = all
      .filter(({ needsReload }) => !needsReload)
      .sort((one, other) => one.number - other.number);
    if (streams.length === 0) return;
    const { lock } = this.dialect;
    if (lock) yield lock(streams.map(({ number }) => number));
    // A server can lose events that this process has seen, in a failover or a restore. A file cannot, while it is open.
    // But a scope is shared, and may hold the events of another run's commit that has just failed.
    const confirmsLast = ({ kind }: Stream): boolean => lock !== undefined || kind === "scope";
    const places = streams.map((each) => ({
      number: each.number,
      seq: each.seq - Number(confirmsLast(each)),
      last: confirmsLast(each) ? each.hash : undefined,
    }));
    const pages = yield* pagesAfter(places);
    for (const [index, stream] of streams.entries()) {
      try {
        yield* catchUp(stream, pages.get(stream.number), places[index]!.last);
      } catch (error) {
        this.#faults.set(stream, error);
      }
    }
  }

  *#decide(commit: Commit): Script<void> {
    for (const stream of commit.streams) if (this.#faults.has(stream)) throw this.#faults.get(stream);
    const first = commit.shared?.();
    if (first) yield* this.#readShared(first);
    const living = commit.holders && (yield* livenessOf(this.dialect, commit.holders()));
    commit.changes = new Changes(this.clock(), living);
    commit.result = commit.decide(commit.changes);
    for (const read of commit.changes.reads) yield* this.#readShared(read);
  }

  *#readShared(read: Script<void>): Script<void> {
    if (!this.#holdsShared && this.dialect.lock) yield this.dialect.lock([SHARED]);
    this.#holdsShared = true;
    yield* this.#flush();
    yield* read;
  }

  *#flush(): Script<void> {
    const commits = this.#unwritten.splice(0);
    const appended = commits.flatMap(({ changes }) => changes!.appended);
    yield* insertEntries(appended);
    const byStream = new Map<Stream, Appended[]>();
    for (const { streams } of commits) for (const stream of streams) byStream.set(stream, []);
    for (const each of appended) byStream.get(each.stream)!.push(each);
    for (const [stream, own] of byStream) {
      for (const script of stream.indexWork()) yield* script;
      if (own.length > 0) yield* this.#moveHead(stream, own);
    }
    for (const { changes } of commits) for (const script of changes!.scripts) yield* script;
  }

  /** Without the head, deleting the last events would go unseen, and their calls would be made again. */
  *#moveHead(stream: Stream, appended: readonly Appended[]): Script<void> {
    const { summary, failure } = stream.listing(0);
    if (appended.every(({ event }) => stream.isRoutine(event))) {
      const sql = "UPDATE streams SET head_seq = ?, head_hash = ?, summary = ? WHERE number = ?";
      yield* query(sql, stream.seq, stream.hash, JSON.stringify(summary), stream.number);
      return;
    }
    yield* relist(stream, this.clock());
    const failed = appended.find(({ event }) => event === failure?.event);
    if (failed) yield* recordFailure(stream.id, failure!.calls, failed.event.at);
  }
}
