import { outcomeOf, remainingSteps, type Outcome } from "../approvals/outcome.js";
import type { Request } from "../approvals/request.js";
import type { Slot } from "../divergence/compiled-plan.js";
import type { Divergence } from "../divergence/divergence.js";
import { blockerBefore } from "../divergence/blockers.js";
import { identityOf } from "../divergence/tally.js";
import type { Json, JsonObject } from "../plan/json.js";
import type { Transaction } from "../store/journal.js";
import type { ToolProgress } from "../tools/define-tool.js";
import { Errands } from "./agenda.js";
import { haltedResult, snapshotArguments, standingRefusal, type CallResult } from "./call-result.js";
import { Filler } from "./filler.js";
import { depart, departAgain, fly, type Flight } from "./flight.js";
import { attemptOf } from "./judge.js";
import { land, salvage } from "./land.js";
import { dueRechecks } from "./rechecks.js";
import { buryTheDead, isBusyElsewhere } from "./recover.js";
import { execute } from "./run-plan.js";
import type { Session } from "./session.js";
import { Walker } from "./walker.js";

export interface CallOptions {
  /** For parallel calls of one turn: a call that is early waits for those in flight, instead of being invalid. */
  waitForSiblings?: boolean;
  /** Names this attempt, such as by a tool call's id, so that code that runs again makes a write once. */
  key?: string;
  /** Why the agent needs this call, shown to the person if it halts. */
  reason?: string;
  onProgress?: (update: ToolProgress) => void;
}

interface Proposal {
  tool: string;
  args: unknown;
  options: CallOptions;
  resolve(this: void, result: CallResult): void;
  reject(this: void, error: unknown): void;
}

/** What became of a batch of proposals in one commit. */
interface Sorting {
  answers: [Proposal, CallResult][];
  flights: [Proposal, Flight][];
  /** To be judged again once a call in flight has landed. */
  waiting: Proposal[];
  /** To be judged again once the errands have run. */
  rest: Proposal[];
  /** Early, and willing to wait if anything else is under way. Each with the answer that it gets otherwise. */
  early: [Proposal, CallResult][];
  halted: Proposal[];
  divergences: Map<string, Divergence>;
}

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

  /** Calls that are proposed in the same tick are judged together, and those off the plan make one request. */
  call(tool: string, args: unknown = {}, options: CallOptions = {}): Promise<CallResult> {
    return new Promise((resolve, reject) => {
      const snapshot = snapshotArguments(args, this.#session.workshop.secrets);
      if ("status" in snapshot) return resolve(snapshot);
      this.#onOpen(true);
      this.#queue.push({
        tool: this.#session.workshop.secrets.hideIn(String(tool)),
        args: snapshot.args,
        options,
        resolve,
        reject,
      });
      this.#pumping ??= this.#pump();
    });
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
    return outcomeOf(session.state, session.workshop.clock());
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
        const contract = session.workshop.tools().get(tool);
        return contract?.reversibility === "reversible" && !contract.escalates;
      });
      let unanswered = batch;
      let unsent: Flight[] = [];
      try {
        const sorting = await session.commit((transaction) => {
          const sorted = this.#sort(transaction, batch);
          unsent = sorted.flights.map(([, flight]) => flight);
          return sorted;
        }, !onlyReads);
        [unanswered, unsent] = [sorting.rest, []];
        for (const [proposal, result] of sorting.answers) proposal.resolve(result);
        for (const [proposal, flight] of sorting.flights) this.#launch(proposal, flight);
        this.#waiting.push(...sorting.waiting);
        if (this.#flights.size === 0) this.#queue.push(...this.#waiting.splice(0));
        if (sorting.rest.length === 0) continue;
        const failure = await this.#runErrands();
        if (failure !== undefined)
          sorting.rest
            .shift()!
            .resolve({ status: "failed", message: `The call was not made, because ${failure}` });
        this.#queue = [...sorting.rest, ...this.#queue];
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

  #sort(transaction: Transaction, batch: readonly Proposal[]): Sorting {
    const session = this.#session;
    const sorting: Sorting = {
      answers: [],
      flights: [],
      waiting: [],
      rest: [],
      early: [],
      halted: [],
      divergences: new Map(),
    };
    const refusal = this.#enter(transaction);
    if (refusal) return { ...sorting, answers: batch.map((proposal) => [proposal, refusal]) };
    if (this.#errands.hasWork(session.state)) return { ...sorting, rest: [...batch] };

    for (const proposal of batch) {
      if (sorting.rest.length > 0) sorting.rest.push(proposal);
      else this.#judge(transaction, proposal, sorting);
    }
    const early = sorting.early.map(([proposal]) => proposal);
    if (this.#flights.size + sorting.flights.length + sorting.divergences.size > 0)
      sorting.waiting.push(...early);
    else if (sorting.rest.length > 0) sorting.rest.push(...early);
    else sorting.answers.push(...sorting.early);
    if (sorting.divergences.size === 0) return sorting;
    session.halt(transaction, [...sorting.divergences.values()]);
    const halted = haltedResult(session.state.request as Request);
    for (const proposal of [...sorting.halted, ...sorting.waiting]) sorting.answers.push([proposal, halted]);
    return { ...sorting, waiting: [] };
  }

  #judge(transaction: Transaction, proposal: Proposal, sorting: Sorting): void {
    const session = this.#session;
    const { state, judge, scopes } = session;
    const { now } = transaction;
    const answer = (result: CallResult): void => void sorting.answers.push([proposal, result]);
    const isHalting = sorting.divergences.size > 0;
    const hasSiblings = this.#flights.size + sorting.flights.length > 0;
    let decision = judge.proposal(proposal.tool, proposal.args, now, proposal.options.key);

    const again =
      decision.verdict === "invalid" || decision.verdict === "diverge"
        ? this.#dueCall(proposal, decision)
        : undefined;
    if (again) decision = judge.again(again, now, scopes);
    if (decision.verdict === "allow") {
      if (isHalting) sorting.halted.push(proposal);
      else if (decision.call.reversibility !== "reversible" && dueRechecks(state).length > 0)
        sorting.rest.push(proposal);
      else
        sorting.flights.push([
          proposal,
          again
            ? departAgain(transaction, session, again, decision, again.problem ?? "")
            : depart(transaction, session, decision, {
                attempt: attemptOf(proposal.options.key, decision.call),
              }),
        ]);
    } else if (decision.verdict === "deny") {
      const { tool, args, rule, message } = decision.divergence;
      transaction.append(state, { type: "denied", tool, args, rule: rule!, reason: message });
      answer({ status: "denied", message: `The call is not allowed: ${message}.`, rule });
    } else if (decision.reads?.length && !isHalting) {
      this.#errands.add(decision.reads);
      sorting.rest.push(proposal);
    } else if (decision.verdict === "diverge") {
      if (again && decision.divergence.kind === "unknown")
        return answer({
          status: "denied",
          message: `The call cannot be sent again: ${decision.divergence.message}.`,
        });
      this.#diverge(proposal, decision.divergence, sorting);
    } else if (decision.early && isHalting) sorting.halted.push(proposal);
    else if (decision.resends !== undefined) {
      const isInFlight =
        state.calls.unsettled.get(decision.resends)?.holder === session.holder && hasSiblings;
      if (isInFlight) sorting.waiting.push(proposal);
      else
        answer({
          status: "invalid",
          message: decision.message,
          result: structuredClone(state.calls.answers.get(decision.resends)),
        });
    } else if (decision.early && proposal.options.waitForSiblings)
      sorting.early.push([proposal, { status: "invalid", message: decision.message }]);
    else answer({ status: "invalid", message: decision.message });
  }

  /** The journalled call that this proposal repeats, if that one may be sent again. */
  #dueCall(
    { tool }: Proposal,
    decision: { resends?: number; divergence?: Divergence },
  ): Flight["record"] | undefined {
    const { args } = decision.divergence ?? {};
    const identity = args && identityOf(tool, args);
    return [...this.#session.state.calls.unsettled.values()].find(
      (call) =>
        call.status === "due" &&
        (call.number === decision.resends || identityOf(call.tool, call.args) === identity),
    );
  }

  #diverge(proposal: Proposal, found: Divergence, sorting: Sorting): void {
    const { tool, args, kind, step, element } = found;
    const identity = args ? identityOf(tool, args) : `${kind} ${kind === "budget" ? "" : tool}`;
    const reason = this.#session.state.declined.get(identity);
    if (reason !== undefined)
      return void sorting.answers.push([
        proposal,
        { status: "denied", message: `A person declined this call: ${reason}` },
      ]);
    sorting.halted.push(proposal);
    if (sorting.divergences.has(identity)) return;
    const isTaken =
      element !== undefined &&
      [...sorting.divergences.values()].some((other) => other.step === step && other.element === element);
    const note =
      proposal.options.reason === undefined
        ? undefined
        : this.#session.workshop.secrets.hideIn(proposal.options.reason.slice(0, 1000));
    sorting.divergences.set(identity, {
      ...found,
      note,
      ...(isTaken && { element: undefined, planned: false, replaces: undefined }),
    });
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
    const isStored = await session.commitPatiently((transaction) => {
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
        standingRefusal(state, session.workshop.clock()) ?? {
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
        ...(content && { content: content as JsonObject[] }),
      };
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
      new Filler(session),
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
