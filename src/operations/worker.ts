import { setMaxListeners } from "node:events";
import { definitionChanges } from "../authorizer/definitions.js";
import type { Deps } from "../deps.js";
import { neededTools } from "../executor/needed-tools.js";
import { mayNeedRecovery } from "../executor/recovery.js";
import { Session } from "../executor/session.js";
import type { Outcome } from "../review/outcome.js";
import { loadPlan } from "../state/load.js";
import type { PlanState } from "../state/plan-state.js";
import type { JobTerms } from "../store/postgres-dialect.js";
import { ServerDownError } from "../tools/tool-source.js";
import { PATIENCE_MS } from "../tools/toolbox.js";
import { InfrastructureError, InputError, messageOf, RefusedError } from "../util/errors.js";
import { requireQueue, runSession } from "./running.js";

export interface WorkOptions {
  /** How many plans run at once. Default 4. */
  concurrency?: number;
  /** Lets calls in flight finish, queues their runs again, and stops. */
  signal?: AbortSignal;
  /** Called once the worker is taking plans. */
  onReady?(this: void): void;
  /** Called each time that it has run a plan as far as it could. */
  onOutcome?(this: void, outcome: Outcome): void;
}

const MOST_AT_ONCE = 1000;
const SOON: JobTerms = { delayMs: 1000, isUrgent: true };
/** Not urgent, so that plans whose server is down do not crowd out the others. */
const AFTER_OUTAGE: JobTerms = { delayMs: 3000 };
/** How long a worker passes over a plan that it could not run. */
const PASS_OVER_MS = 30_000;

/** Runs the plan that a job names, and says whether to queue it again. What a plan needs is read from its journal. */
class Worker {
  readonly #name: string;

  constructor(
    private readonly deps: Deps,
    private readonly options: WorkOptions,
  ) {
    this.#name = deps.newId();
  }

  /** Marks the jobs that this worker leaves to others. It changes with time, and the marks lapse. */
  readonly flag = (): string => `${this.#name}:${Math.floor(performance.now() / PASS_OVER_MS)}`;

  readonly handle = async (id: string, flags: string[]): Promise<JobTerms | undefined> => {
    const { logger } = this.deps;
    try {
      return await this.#runPlan(id);
    } catch (error) {
      if (error instanceof RefusedError && error.reason === "state") return undefined;
      if (error instanceof RefusedError && error.reason === "busy") return SOON;
      if (error instanceof InfrastructureError) {
        logger.warn({ id }, `Plan ${id} will be tried again. ${error.message}`);
        return error instanceof ServerDownError ? AFTER_OUTAGE : SOON;
      }
      // Another worker may have the agent, key, secret, model or tool that this one lacks.
      const others = flags.filter((flag) => !flag.startsWith(`${this.#name}:`));
      if (others.length === flags.length)
        logger.warn({ id }, `Plan ${id} is left for another worker. ${messageOf(error)}`);
      return { isUrgent: true, flags: [...others, this.flag()] };
    }
  };

  async #runPlan(id: string): Promise<JobTerms | undefined> {
    const deps = this.deps;
    const { signal, onOutcome } = this.options;
    if (signal?.aborted) return { isUrgent: true };
    const state = await loadPlan(deps, id);
    const session = await this.#openIfFit(state).catch((error: unknown) => {
      const mayRunMore = state.ended ? state.ended.status === "failed" : !state.isExpired(deps.clock());
      if (mayRunMore || mayNeedRecovery(state)) throw error;
    });
    if (!session) return undefined;

    const outcome = await runSession(session, { signal });
    onOutcome?.(outcome);
    const { request, ended, pause } = session.state;
    // Whoever answers the request adds a job.
    if (request) return undefined;
    // A failed run may have been interrupted in its undo.
    if (signal?.aborted && (!ended || ended.status === "failed")) return { isUrgent: true };
    return ended || pause?.failed ? undefined : SOON;
  }

  /** Throws where running would halt the plan, or fail it, for a reason that lies with this worker. */
  async #openIfFit(state: PlanState): Promise<Session> {
    const session = await Session.open(this.deps, state.id, state);
    await this.deps.toolbox.require(neededTools(session.state), PATIENCE_MS.unnamed);
    const changes = definitionChanges(session.facts(this.deps.clock()));
    if (changes.length > 0) throw new Error(`Here, ${changes.map(({ message }) => message).join("; ")}.`);
    return session;
  }
}

/** Runs queued plans until the signal is aborted. */
export async function work(deps: Deps, options: WorkOptions): Promise<void> {
  const { journal, config, leaseMs, logger } = deps;
  const { concurrency = 4, onReady = () => {} } = options;
  requireQueue(deps);
  if (!Number.isInteger(concurrency) || concurrency < 1 || concurrency > MOST_AT_ONCE)
    throw new InputError(
      `concurrency is ${concurrency}, and must be a whole number from 1 to ${MOST_AT_ONCE}.`,
    );
  const signal = AbortSignal.any(options.signal ? [options.signal] : []);
  setMaxListeners(0, signal);
  const [{ Consumer }] = await Promise.all([
    import("../store/postgres-queue.js"),
    deps.toolbox.load(PATIENCE_MS.unnamed),
  ]);
  const { handle, flag } = new Worker(deps, { ...options, signal });
  await new Consumer({
    url: config.store!,
    journal,
    concurrency,
    leaseMs,
    signal,
    handle,
    avoids: flag,
    onReady,
    warn: (message) => logger.warn({}, message),
  }).consume();
}
