import type { Slot } from "../divergence/compiled-plan.js";
import { blockerBefore } from "../divergence/match/blockers.js";
import { outcomeOf, remainingSteps, type Outcome } from "../review/outcome.js";
import type { Transaction } from "../store/journal.js";
import type { Json } from "../util/json.js";
import { ArgumentGenerator } from "./argument-generator.js";
import { haltedResult, snapshotArguments, standingRefusal, type CallResult } from "./call-result.js";
import { fly, type Flight } from "./flight.js";
import { land, salvage } from "./land.js";
import { buryTheDead, isBusyElsewhere } from "./recover.js";
import { execute } from "./run-plan.js";
import type { Session } from "./session.js";
import { Errands } from "./sources/scheduler.js";
import { Triage, type CallOptions, type Proposal } from "./triage.js";
import { Walker } from "./walker.js";

/** Puts a live agent's calls through the gate. Any number of guards, in any process, may share one plan. */
export class Guard {
  readonly id: string;
  readonly #session: Session;
  /** Tells the orchestrator whether it has anything to wait for when it closes. */
  readonly #onOpen: (isOpen: boolean) => void;
  readonly #errands = new Errands();
  readonly #flights = new Map<number, Promise<void>>();
  #queue: Proposal[] = [];
  #waiting: Proposal[] = [];
  #pumping: Promise<void> | undefined;

  constructor(session: Session, onOpen: (isOpen: boolean) => void) {
    this.id = session.state.id;
    this.#session = session;
    this.#onOpen = onOpen;
  }

  /** Calls that are proposed in the same tick are checked together, and those off the plan make one request. */
  call(tool: string, args: unknown = {}, options: CallOptions = {}): Promise<CallResult> {
    return new Promise((resolve, reject) => {
      const snapshot = snapshotArguments(args, this.#session.deps.secrets);
      if ("status" in snapshot) return resolve(snapshot);
      this.#onOpen(true);
      this.#queue.push({
        tool: this.#session.deps.secrets.hideIn(String(tool)),
        args: snapshot.args,
        options,
        resolve,
        reject,
      });
      this.#pumping ??= this.#pump();
    });
  }

  /** Whether the plan, as this guard last saw it, takes the call. It is a hint: nothing is reserved, and `call` judges again. */
  fits(tool: string, args: unknown = {}): boolean {
    const { judge, state, deps } = this.#session;
    return (
      !state.needsReload && !state.request && judge.proposal(tool, args, deps.clock()).verdict === "allow"
    );
  }

  /** Where the plan stands, with what other processes have done. */
  status(): Promise<Outcome> {
    return this.#session.commit(({ now }) => outcomeOf(this.#session.state, now), false);
  }

  /** Ends the run, unless it waits for a person. It is `failed` if a required step is left. */
  async finish(): Promise<Outcome> {
    const session = this.#session;
    await this.#idle();
    const mayEnd = (transaction: Transaction): boolean =>
      !this.#enter(transaction) && !isBusyElsewhere(transaction, session);
    const nextReads = (): Slot[] => {
      const { progress } = session.state;
      return progress.frontier?.phase === "steps" ? blockerBefore(progress, progress.frontier).reads : [];
    };
    for (let failure: string | undefined; ;) {
      const next = await session.commit((transaction) => {
        const { state } = session;
        if (!mayEnd(transaction)) return state.stopping && !state.ended && !state.request ? "end" : "stay";
        this.#errands.hasWork(state);
        if (failure === undefined) this.#errands.add(nextReads());
        if (failure === undefined && this.#errands.hasWork(state)) return "errands";
        const left = remainingSteps(state);
        const reason = failure ?? `the agent finished without ${left.slice(0, 10).join(", ")}`;
        if (left.length > 0) transaction.append(state, { type: "stopping", status: "failed", reason });
        return "end";
      });
      if (next === "end") await execute(session);
      if (next !== "errands") break;
      failure = await this.#runErrands();
    }
    await this.close();
    return outcomeOf(session.state, session.deps.clock());
  }

  /** Waits for calls in flight and lets go, leaving the run open for another guard. */
  async close(): Promise<void> {
    await this.#idle();
    await this.#session.release();
    this.#onOpen(false);
  }

  async #idle(): Promise<void> {
    while (this.#pumping ?? this.#flights.size > 0)
      await Promise.all([this.#pumping, ...this.#flights.values()]);
  }

  async #pump(): Promise<void> {
    const session = this.#session;
    // Lets the caller queue the rest of its turn.
    await Promise.resolve();
    while (this.#queue.length > 0) {
      const batch = this.#queue.splice(0);
      const onlyReads = batch.every(({ tool }) => {
        const contract = session.deps.tools().get(tool);
        return contract?.reversibility === "reversible" && !contract.escalates;
      });
      let unanswered = batch;
      let unsent: Flight[] = [];
      try {
        const { answers, flights, afterFlights, afterErrands } = await session.commit((transaction) => {
          const triage = new Triage(transaction, session, this.#errands, this.#flights.size);
          const refusal = this.#enter(transaction);
          if (refusal) for (const proposal of batch) triage.answers.push([proposal, refusal]);
          else triage.sort(batch);
          unsent = triage.flights.map(([, flight]) => flight);
          return triage;
        }, !onlyReads);
        [unanswered, unsent] = [afterErrands, []];
        for (const [proposal, result] of answers) proposal.resolve(result);
        for (const [proposal, flight] of flights) this.#launch(proposal, flight);
        this.#waiting.push(...afterFlights);
        if (this.#flights.size === 0) this.#queue.push(...this.#waiting.splice(0));
        if (afterErrands.length === 0) continue;
        const failure = await this.#runErrands();
        if (failure !== undefined)
          afterErrands
            .shift()!
            .resolve({ status: "failed", message: `The call was not made, because ${failure}` });
        this.#queue = [...afterErrands, ...this.#queue];
      } catch (error) {
        await salvage(session, [], unsent, { isLive: true });
        for (const proposal of unanswered) proposal.reject(error);
      }
    }
    this.#pumping = undefined;
  }

  /** Joins the run. Returns why no call may start, if none may. */
  #enter(transaction: Transaction): CallResult | undefined {
    const session = this.#session;
    const { state, holder, lease } = session;
    if (isBusyElsewhere(transaction, session, false))
      return { status: "denied", message: "The plan is being run by another process." };
    buryTheDead(transaction, session);
    if (!state.request || state.request.type === "amendment") {
      const isOpen = state.approval && !state.ending && !state.isExpired(transaction.now);
      const changes = isOpen && !state.request ? session.definitionChanges() : [];
      if (changes.length > 0 || state.calls.inDoubt(state.ending).length > 0)
        session.halt(transaction, changes);
    }
    const refusal = standingRefusal(state, transaction.now);
    if (refusal) return refusal;
    if (!lease.isHeld) transaction.also(lease.take());
    if (state.statusAt(transaction.now) !== "running")
      transaction.append(state, { type: "started", holder, mode: "agent" });
    return undefined;
  }

  #launch(proposal: Proposal, flight: Flight): void {
    const { number } = flight.record;
    const landed = this.#complete(flight, proposal.options)
      .then(proposal.resolve, proposal.reject)
      .then(() => {
        this.#flights.delete(number);
        if (this.#waiting.length === 0) return;
        this.#queue.push(...this.#waiting.splice(0));
        this.#pumping ??= this.#pump();
      });
    this.#flights.set(number, landed);
  }

  async #complete(flight: Flight, options: CallOptions): Promise<CallResult> {
    const session = this.#session;
    const landing = await fly(session, flight, options);
    const { record, outcome, content } = landing;
    const isRoutine = record.reversibility === "reversible" && outcome.unexpected === undefined;
    const isStored = await session.commitWithRetry((transaction) => {
      const { state } = session;
      if (!land(transaction, session, landing, { isLive: true })) return false;
      const status = state.calls.unsettled.get(record.number)?.status;
      const earlier = state.request?.divergences.filter(({ call }) => call === undefined) ?? [];
      if (status !== undefined && status !== "due") session.halt(transaction, earlier);
      return true;
    }, !isRoutine);

    const { state } = session;
    const { status, error, unexpected } = outcome;
    if (!isStored)
      return (
        standingRefusal(state, session.deps.clock()) ?? {
          status: "failed",
          message: "Another process took this call over.",
        }
      );
    const isAsked = state.request?.divergences.some(({ call }) => call === record.number);
    if (isAsked && status !== "failed") return haltedResult(state.request!);
    const problem = unexpected ?? error;
    if (problem === undefined)
      return {
        status: "ok",
        result: structuredClone(outcome.result as Json),
        ...(content && { content }),
      };
    // The last call to land sets off the rollback. If that cannot run now, finish() tries again and reports why.
    if (state.stopping?.status === "failed" && this.#flights.size <= 1)
      await execute(session).catch(() => {});
    return {
      status: "failed",
      message: problem,
      ...(isAsked && { request: structuredClone(state.request) }),
    };
  }

  /** Returns why they could not all be run, unless a request says so. */
  async #runErrands(): Promise<string | undefined> {
    const session = this.#session;
    const { divergences, failure, exhausted } = await new Walker(
      session,
      this.#errands,
      new ArgumentGenerator(session),
      { isExecutor: false },
    ).walk();
    await session.commit((transaction) => {
      const { state } = session;
      const denial = divergences.find(({ denied }) => denied);
      if (!state.request && !state.ended && !denial) session.halt(transaction, divergences, exhausted);
    });
    if (session.state.stopping?.status === "failed" && this.#flights.size === 0) await execute(session);
    return failure ?? divergences.find(({ denied }) => denied)?.message;
  }
}
