import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Logger, runMigrations, runTaskList, type Job } from "graphile-worker";
import pRetry from "p-retry";
import type pg from "pg";
import { DAY_MS } from "../util/duration.js";
import { InfrastructureError } from "../util/errors.js";
import { settlesWithin } from "../util/promises.js";
import { query, type Script } from "./driver.js";
import type { Journal } from "./journal.js";
import { Lease, livenessOf } from "./leases.js";
import { addJob, dialect, TASK_PREFIX, type JobTerms } from "./postgres-dialect.js";
import { PostgresPool } from "./postgres-pool.js";

const TICK_MS = 1000;
/** How long each step of a shutdown may take, so that stopping does not wait for an outage to end. */
const SHUTDOWN_MS = 3 * TICK_MS;
const QUIET = { schema: "graphile_worker", logger: new Logger(() => () => {}) };

/** What Postgres answers to the slower of two sessions that create the same thing, and to a deadlock. */
const COLLISIONS = new Set(["23505", "42P06", "42P07", "42710", "40P01"]);

/**
 * The queue's migrations are safe to run at once and to repeat, but can collide while they create its schema. A lock
 * around them would have to outlast a transaction, which it does not behind a pooler.
 */
export function migrateQueue(pool: PostgresPool): Promise<void> {
  return pool.wrapErrors(
    pRetry(() => runMigrations({ ...QUIET, pgPool: pool }), {
      minTimeout: 20,
      randomize: true,
      shouldRetry: ({ error }) => COLLISIONS.has((error as pg.DatabaseError).code ?? ""),
    }),
  );
}

export interface ConsumerOptions {
  url: string;
  journal: Journal;
  concurrency: number;
  leaseMs: number;
  signal: AbortSignal;
  /** Processes a plan, and returns the options for its next job if it needs one. It never throws. */
  handle(this: void, id: string, flags: string[]): Promise<JobTerms | undefined>;
  /** Jobs with this flag are left to others. */
  avoids(this: void): string;
  onReady(this: void): void;
  warn(this: void, message: string): void;
}

/** Takes jobs from graphile-worker, and frees those that dead workers hold, which it would keep for hours. */
export class Consumer {
  readonly #task: string;
  readonly #connections: PostgresPool;
  readonly #ended = new AbortController();
  readonly #stopping: AbortSignal;
  readonly #active = new Map<Promise<void>, Job["id"]>();
  readonly #queries = new Set<Promise<unknown>>();
  #orphans: string[] = [];
  /** Since when the store has answered without a break. */
  #reachableSince: number | undefined = performance.now();

  constructor(private readonly options: ConsumerOptions) {
    this.#task = TASK_PREFIX + options.journal.id;
    this.#stopping = AbortSignal.any([options.signal, this.#ended.signal]);
    // Each concurrent job may add a listener.
    setMaxListeners(0, this.#stopping);
    // Queue updates need not be durable: if one is lost, the plan is only looked at once more.
    this.#connections = new PostgresPool(options.url, 4, ["synchronous_commit", "off"]);
  }

  /** Takes jobs until the signal is aborted, and then waits for those in progress. */
  async consume(): Promise<void> {
    try {
      await migrateQueue(this.#connections);
      await this.#serve();
    } finally {
      await settlesWithin(this.#connections.end(), SHUTDOWN_MS);
    }
  }

  async #serve(): Promise<void> {
    const { journal, concurrency, leaseMs, signal, avoids, onReady } = this.options;
    const pool = runTaskList(
      {
        ...QUIET,
        concurrency,
        pollInterval: TICK_MS,
        noHandleSignals: true,
        forbiddenFlags: () => [avoids()],
      },
      { [this.#task]: (_payload, { job }) => this.#take(job) },
      this.#retryingPool(),
    );
    const end = (): void => this.#ended.abort();
    pool.promise.then(end, end);
    const lease = new Lease(journal.driver, pool.id, leaseMs);
    try {
      await this.#retry(() => journal.driver.write(lease.take()));
      onReady();
      while (await this.#tick()) await this.#retry(() => this.#freeJobs(pool.id));
    } finally {
      end();
      const shutDown = pool.gracefulShutdown();
      await Promise.allSettled(this.#active.keys());
      await settlesWithin(
        Promise.allSettled([shutDown]).then(() => Promise.all(this.#queries)),
        SHUTDOWN_MS,
      );
      // Without the lease, other workers free whatever job could not be handed back.
      lease.stopRenewing();
      await settlesWithin(journal.driver.write(lease.give()), SHUTDOWN_MS);
    }
    if (!signal.aborted)
      throw new InfrastructureError(
        "The worker has stopped, because a newer graphile-worker changed the queue.",
      );
  }

  /**
   * graphile-worker leaves some failed statements as unhandled rejections, never repeats others, and has no
   * option to change that. All of them are safe to repeat, so it is given a pool that retries them until an
   * outage ends.
   */
  #retryingPool(): pg.Pool {
    const connections = this.#connections;
    const client = {
      query: async (statement: pg.QueryConfig) => {
        const answer = this.#retry(() => connections.wrapErrors(connections.query(statement)));
        this.#queries.add(answer);
        return (await answer.finally(() => this.#queries.delete(answer))) ?? { rows: [] };
      },
      release: () => {},
    };
    // graphile-worker passes a callback only for its LISTEN connection, which it reconnects by itself.
    const connect = (listen?: () => void): unknown => (listen ? connections.connect(listen) : client);
    return { connect } as pg.Pool;
  }

  /** Tries until it works. Undefined if the worker stops first. */
  #retry<T>(work: () => Promise<T>): Promise<T | undefined> {
    return pRetry(work, {
      retries: Infinity,
      // `#tick` does the waiting. With p-retry's own `signal`, a stopping worker would not even try once.
      minTimeout: 0,
      factor: 1,
      shouldRetry: () => this.#tick(),
      onFailedAttempt: ({ error }) => {
        if (this.#reachableSince !== undefined && !this.#stopping.aborted)
          this.options.warn(`${error.message}. The worker keeps trying.`);
        this.#reachableSince = undefined;
      },
    }).catch(() => undefined);
  }

  /** Waits one tick. False once the worker is stopping. */
  #tick(): Promise<boolean> {
    return sleep(TICK_MS, true, { signal: this.#stopping }).catch(() => false);
  }

  #take(job: Job): Promise<void> {
    const work: Promise<void> = this.#handle(job).finally(() => this.#active.delete(work));
    this.#active.set(work, job.id);
    return work;
  }

  /** A job is finished only once the next one, if any is needed, is stored. So no plan is ever without one. */
  async #handle({ payload, flags }: Job): Promise<void> {
    const { handle, journal } = this.options;
    const { id } = payload as { id: string };
    const next = await handle(id, Object.keys(flags ?? {}));
    if (!next) return;
    const { sql, params } = addJob(id, next);
    if (!(await this.#retry(() => journal.driver.write(query(sql, ...params)))))
      throw new Error("The worker stopped during an outage.");
  }

  async #freeJobs(self: string): Promise<void> {
    const { journal, leaseMs, warn } = this.options;
    // Leases also expire during an outage, so live workers get time to renew theirs before their jobs are freed.
    const mayExpire = performance.now() - (this.#reachableSince ?? Infinity) > leaseMs / 3;
    const dead = await journal.driver.write(this.#sweep(self, mayExpire));
    if (dead.length > 0) warn("Another worker has stopped without warning. Its plans are queued again.");
    if (this.#reachableSince === undefined) warn("The store can be reached again.");
    this.#reachableSince ??= performance.now();
  }

  /** Freeing a job is always safe: whoever takes it must still get the run from the journal. */
  *#sweep(self: string, mayExpire: boolean): Script<string[]> {
    const held = yield* query(
      `SELECT id, locked_by FROM graphile_worker.jobs
       WHERE task_identifier = ? AND locked_at < now() - interval '1 second'`,
      this.#task,
    );
    const others = new Set(held.map((job) => String(job.locked_by)).filter((worker) => worker !== self));
    const dead = [...(yield* livenessOf(dialect, others))]
      .filter(([, liveness]) => liveness === "gone" || (liveness === "silent" && mayExpire))
      .map(([worker]) => worker);

    // A connection can fail after the server has locked a job for this worker and before the reply arrives. A job that
    // is locked by this worker and not running in two sweeps in a row is freed.
    const active = new Set(this.#active.values());
    const orphans = held.flatMap(({ id, locked_by: by }) =>
      by === self && !active.has(String(id)) ? String(id) : [],
    );
    const isStillOrphaned = orphans.some((id) => this.#orphans.includes(id));
    this.#orphans = orphans;

    for (const worker of isStillOrphaned ? [...dead, self] : dead)
      yield* query("SELECT FROM graphile_worker.force_unlock_workers(ARRAY[?])", worker);
    if (dead.length > 0) yield* query(`DELETE FROM leases WHERE expires_at < ${dialect.nowMs} - ${DAY_MS}`);
    return dead;
  }
}
