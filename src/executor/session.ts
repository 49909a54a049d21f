import { setImmediate } from "node:timers";
import { setTimeout as sleep } from "node:timers/promises";
import { raiseRequest } from "../approvals/request.js";
import { definitionChanges, pinsFor } from "../authorizer/definitions.js";
import type { Deps } from "../deps.js";
import type { Divergence } from "../divergence/divergence.js";
import type { Contracts } from "../plan/tool-contract.js";
import type { CallRecord } from "../state/call-table.js";
import { loadPlan, loadScope } from "../state/load.js";
import type { PlanState } from "../state/plan-state.js";
import type { ScopeState } from "../state/scope-state.js";
import type { Transaction } from "../store/journal.js";
import { Lease } from "../store/leases.js";
import type { Stream } from "../store/stream.js";
import { InfrastructureError, InputError } from "../util/errors.js";
import { Judge } from "./judge.js";

interface Queued {
  durable: boolean;
  decide(transaction: Transaction): unknown;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

const PATIENCE_MS = 20_000;
const NO_DIVERGENCES: Divergence[] = [];

/** One process's hold on one plan. Decisions queued in the same tick share a commit. */
export class Session {
  readonly deps: Deps;
  readonly lease: Lease;
  /** Replaced when it has to be loaded again, after a commit that failed. */
  state!: PlanState;
  scopes = new Map<string, ScopeState>();
  /** When the last commit began, on a clock that keeps running while the process is suspended. */
  committedAt = 0;
  /** Whether it has had the run to itself at any time. */
  hasRun = false;
  #judge: Judge | undefined;
  #streams: Stream[] = [];
  #queue: Queued[] = [];
  #isFlushing = false;
  #unchanged: { tools: Contracts; revision: number } | undefined;

  private constructor(deps: Deps) {
    this.deps = deps;
    this.lease = new Lease(deps.journal.driver, deps.newId(), deps.leaseMs);
  }

  /** Throws RefusedError if the journal or a signature does not verify. */
  static async open(deps: Deps, id: string, loaded?: PlanState): Promise<Session> {
    const session = new Session(deps);
    await session.#load(id, loaded);
    return session;
  }

  get holder(): string {
    return this.lease.holder;
  }

  get judge(): Judge {
    const { state, scopes, deps } = this;
    return (this.#judge ??= new Judge(state, deps.tools, deps.policyOf(state.resolved.agent.name), scopes));
  }

  /**
   * Runs `decide` on the up-to-date, verified state, and resolves once what it appended is stored.
   * A decision that is not `durable` may start and land only reads.
   */
  commit<T>(decide: (transaction: Transaction) => T, durable = true): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      this.#queue.push({ decide, durable, resolve, reject });
      if (!this.#isFlushing) this.#scheduleFlush();
    });
  }

  /** Commits, and outlasts a short outage of the store: an outcome that is lost costs a person's attention. */
  async commitWithRetry<T>(decide: (transaction: Transaction) => T, durable = true): Promise<T> {
    const deadline = performance.now() + PATIENCE_MS;
    for (let delay = 100; ; delay = Math.min(delay * 2, 2000)) {
      try {
        return await this.commit(decide, durable);
      } catch (error) {
        if (!(error instanceof InfrastructureError) || performance.now() > deadline) throw error;
        await sleep(delay);
      }
    }
  }

  /** Changes of tool or setting since the approval. */
  definitionChanges(): Divergence[] {
    const { state, deps } = this;
    const tools = deps.tools();
    if (this.#unchanged?.tools === tools && this.#unchanged.revision === state.revision)
      return NO_DIVERGENCES;
    const changes = definitionChanges(state, tools, deps.settingOf(state.resolved.agent.name));
    if (changes.length === 0) this.#unchanged = { tools, revision: state.revision };
    return changes;
  }

  /** Stores a request for these divergences and for every call that needs a person. False if there are none. */
  halt(transaction: Transaction, found: Divergence[], exhausted?: readonly CallRecord[]): boolean {
    const { state, deps } = this;
    // A message reaches the agent. The person who decides sees the values beside it.
    const divergences = found.map((divergence) => {
      const mask = deps.maskOf(divergence.tool);
      return mask.isEmpty ? divergence : { ...divergence, message: mask.divergence(divergence).message };
    });
    const pins =
      divergences.length > 0 && pinsFor(divergences, deps.tools(), deps.settingOf(state.resolved.agent.name));
    return raiseRequest(
      transaction,
      state,
      { divergences, ...pins, expiresAt: transaction.now + deps.requestMs },
      exhausted,
    );
  }

  /** Lets go of the lease. If the store cannot be reached, it runs out by itself. */
  async release(): Promise<void> {
    if (!this.lease.isHeld) return;
    this.lease.stopRenewing();
    await this.deps.journal.driver.write(this.lease.give(), false).catch(() => {});
  }

  async #load(id: string, loaded?: PlanState): Promise<void> {
    const { deps } = this;
    const state = loaded ?? (await loadPlan(deps, id));
    deps.trust.verify(state);
    const scopes = new Map<string, ScopeState>();
    for (const scopeId of state.approval?.by === "scope" ? Object.values(state.approval.scopes) : []) {
      if (scopes.has(scopeId)) continue;
      const scope = await loadScope(deps, scopeId).catch((error: unknown) => {
        throw error instanceof InputError ? state.tampered(`its scope ${scopeId} does not exist`) : error;
      });
      scopes.set(scopeId, scope);
    }
    this.state = state;
    this.scopes = scopes;
    this.#streams = [state, ...scopes.values()];
    this.#judge = undefined;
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
        durable: batch.some(({ durable }) => durable),
      });
      batch.forEach((queued, index) => queued.resolve(results[index]));
    } catch (error) {
      for (const queued of batch) queued.reject(error);
    }
    if (this.#queue.length > 0) this.#scheduleFlush();
    else this.#isFlushing = false;
  }

  readonly #otherHolders = (): Iterable<string> => {
    const { runner, calls } = this.state;
    if (runner === this.holder) return [];
    const holders = new Set(runner === undefined ? [] : [runner]);
    for (const call of calls.unsettled.values())
      if (call.status === "running" && call.holder !== this.holder) holders.add(call.holder);
    return holders;
  };
}
