import { setImmediate } from "node:timers";
import pRetry, { type Options } from "p-retry";
import type { Facts } from "../authorizer/decision.js";
import type { Deps } from "../deps.js";
import { FreeFetches } from "../plan/free-fetches.js";
import type { Setting } from "../plan/resolved-plan.js";
import { RECENT_MS } from "../state/effects.js";
import type { RunMode } from "../state/events.js";
import { loadPlan } from "../state/load.js";
import type { PlanState } from "../state/plan-state.js";
import type { ScopeState } from "../state/scope-state.js";
import { lockNameOf } from "../state/shared-index.js";
import type { Script } from "../store/driver.js";
import { readEffects, type Effect } from "../store/effects.js";
import type { Transaction } from "../store/commit.js";
import { Lease } from "../store/leases.js";
import { lockHolder, type LockHolder } from "../store/locks.js";
import type { Stream } from "../store/stream.js";
import { InfrastructureError } from "../util/errors.js";
import { scopesOf } from "./run-scopes.js";

interface Queued {
  durable: boolean;
  decide(transaction: Transaction): unknown;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

const STORE_RETRIES: Options = {
  retries: Infinity,
  minTimeout: 100,
  maxTimeout: 2000,
  maxRetryTime: 20_000,
  shouldRetry: ({ error }) => error instanceof InfrastructureError,
};

/** One process's connection to one plan: its verified state, its lease and its commits. Decisions queued in the same tick share a commit. */
export class Session {
  readonly lease: Lease;
  /** Replaced when it has to be loaded again, after a commit that failed. */
  state!: PlanState;
  scopes = new Map<string, ScopeState>();
  /** The other plan that holds this one's lock, as of the last commit. */
  lockHolder: LockHolder | undefined;
  /** When the last commit began, on a clock that keeps running while the process is suspended. */
  committedAt = 0;
  /** Whether the store had gone back in time when this was opened. No run is then taken. */
  isBehind = false;
  /** How it last took the run. */
  mode: RunMode = "agent";
  /** What the commit that is under way has looked up. */
  readonly #effects = new Map<string, readonly Effect[]>();
  #streams: Stream[] = [];
  #queue: Queued[] = [];
  #isFlushing = false;
  #isWitnessed = false;
  #setting: Setting | undefined;
  #fetches: FreeFetches | undefined;

  private constructor(
    readonly deps: Deps,
    id: string,
  ) {
    this.lease = new Lease(deps.journal.driver, deps.newId(), deps.leaseMs, id);
  }

  /** Throws RefusedError if the journal or a signature does not verify. */
  static async open(deps: Deps, id: string, loaded?: PlanState): Promise<Session> {
    const session = new Session(deps, id);
    await session.#load(id, loaded);
    session.isBehind = await deps.witness.isBehind();
    return session;
  }

  get holder(): string {
    return this.lease.holder;
  }

  /** Whether a failed element of a list leaves the others to go on. A live agent decides that for itself. */
  get continuesOnError(): boolean {
    return this.mode === "executor" && this.state.continuesOnError;
  }

  /** What the authorizer goes by. Inside a commit, it is up to date and verified. */
  facts(now: number, setAside?: Facts["setAside"]): Facts {
    const { state, scopes, deps, holder, mode } = this;
    const { name } = state.resolved.agent;
    const setting = (this.#setting ??= deps.settingOf(name));
    const { tools, policy, readFile } = deps.factsOf(name, now);
    return {
      kind: "plan",
      now,
      tools,
      policy,
      readFile,
      effects: this.#effects,
      state,
      scopes,
      setting,
      holder,
      mode,
      setAside,
      fetches: this.fetches,
    };
  }

  /** It starts from what was read before the plan, and learns from the pages that this process fetches. */
  get fetches(): FreeFetches {
    const { request, findings } = this.state.origin;
    return (this.#fetches ??= new FreeFetches(request, request ? this.deps.tools() : undefined, findings));
  }

  /**
   * Runs `decide` on the up-to-date, verified state, and resolves once what it appended is stored.
   * A decision that is not `durable` may start and finish only reads.
   */
  commit<T>(decide: (transaction: Transaction) => T, durable = true): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      this.#queue.push({ decide, durable, resolve, reject });
      if (!this.#isFlushing) this.#scheduleFlush();
    });
  }

  /** Adds to the facts of this commit what other plans have sent under these keys, and then has `decide` go on. */
  lookUp(transaction: Transaction, keys: readonly string[], decide: () => void): void {
    const { dialect } = this.deps.journal.driver;
    transaction.readShared(
      readEffects(dialect, keys, this.state.number, transaction.now - RECENT_MS),
      (found) => {
        for (const [key, effects] of found) this.#effects.set(key, effects);
        decide();
      },
    );
  }

  /** Commits, and outlasts a short outage of the store: an outcome that is lost costs a person's attention. */
  commitWithRetry<T>(decide: (transaction: Transaction) => T): Promise<T> {
    return pRetry(() => this.commit(decide), STORE_RETRIES);
  }

  /** Finds the scopes again, once the plan has other steps. */
  reloadScopes(): Promise<void> {
    return this.#load(this.state.id, this.state);
  }

  /** Lets go of the lease. If the store cannot be reached, it runs out by itself. */
  async release(): Promise<void> {
    if (!this.lease.isHeld) return;
    this.lease.stopRenewing();
    const { needsReload, runner } = this.state;
    await this.deps.journal.driver
      .write(this.lease.give(needsReload || runner === this.holder), false)
      .catch(() => {});
  }

  async #load(id: string, loaded?: PlanState): Promise<void> {
    const { deps } = this;
    const state = loaded ?? (await loadPlan(deps, id));
    deps.trust.verify(state);
    const scopes = await scopesOf(deps, state);
    this.state = state;
    this.scopes = scopes;
    this.#streams = [state, ...scopes.values()];
  }

  #scheduleFlush(): void {
    this.#isFlushing = true;
    setImmediate(() => void this.#flush());
  }

  async #flush(): Promise<void> {
    const { journal, trust } = this.deps;
    const batch = this.#queue;
    this.#queue = [];
    try {
      if (this.#streams.some((stream) => stream.needsReload)) await this.#load(this.state.id);
      this.committedAt = Date.now();
      const decideAll = (transaction: Transaction): unknown[] => {
        if (this.lease.isFading) transaction.also(this.lease.take());
        trust.verify(this.state);
        for (const scope of this.scopes.values()) trust.verify(scope);
        return batch.map((queued) => queued.decide(transaction));
      };
      const results = await journal.commit(this.#streams, decideAll, {
        holders: this.#otherHolders,
        shared: this.#findLockHolder,
        durable: batch.some(({ durable }) => durable),
      });
      // From before a run's first call, a store that lacks its start is noticed.
      if (this.lease.isHeld && !this.#isWitnessed) await this.deps.witness.save();
      this.#isWitnessed = this.lease.isHeld;
      batch.forEach((queued, index) => queued.resolve(results[index]));
    } catch (error) {
      for (const queued of batch) queued.reject(error);
    }
    this.#effects.clear();
    if (this.#queue.length > 0) this.#scheduleFlush();
    else this.#isFlushing = false;
  }

  readonly #findLockHolder = (): Script<void> | undefined => {
    const { state, deps, lease } = this;
    const name = lockNameOf(state.plan);
    this.lockHolder = undefined;
    if (name === undefined || (lease.isHeld && state.statusAt(deps.clock()) === "running")) return undefined;
    const find = function* (session: Session): Script<void> {
      session.lockHolder = yield* lockHolder(deps.journal.driver.dialect, name, state.number, deps.clock());
    };
    return find(this);
  };

  readonly #otherHolders = (): Iterable<string> => {
    const { runner, calls } = this.state;
    if (runner === this.holder) return [];
    const holders = new Set(runner === undefined ? [] : [runner]);
    for (const call of calls.unsettled.values())
      if (call.status === "running" && call.holder !== this.holder) holders.add(call.holder);
    return holders;
  };
}
