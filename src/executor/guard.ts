import { decide } from "../authorizer/authorize.js";
import { divergencesAhead } from "../authorizer/lookahead.js";
import { matcherOf } from "../divergence/match/matcher.js";
import { parseCall } from "../plan/call.js";
import { outcomeOf, type Outcome } from "../review/outcome.js";
import { draftOf, modelSays, unmetReason } from "../state/goal-check.js";
import { isBlocking } from "../state/request.js";
import type { Transaction } from "../store/commit.js";
import { messageOf } from "../util/errors.js";
import { isObject } from "../util/json.js";
import { closedResult, maskedResult, snapshotArguments, type CallResult } from "./call-result.js";
import { dueCalls, hasUnusedWrites, hasWriteAhead, type DueCall } from "./calls-left.js";
import { halt } from "./end-run.js";
import { executeUnlessBusy } from "./execute.js";
import { applyForeseen } from "./foreseen.js";
import type { Caller } from "./invoker.js";
import { turnEvent, type Turn } from "./later-turn.js";
import { RunLoop } from "./run-loop.js";
import type { Session } from "./session.js";
import { mayReadAside, readAside } from "./side-read.js";
import type { CallOptions } from "./sources/authorize-batch.js";
import { awaitsEnd, LiveAgent, mayWriteUnprompted, type FinishOptions } from "./sources/live-agent.js";
import { decideProposed } from "./sources/proposed-attempt.js";
import { isDeferred } from "./sources/set-aside.js";
import { takeRun } from "./take-run.js";
import { undoIfFailed } from "./undo-run.js";

/** Puts a live agent's calls through the gate. Any number of guards, in any process, may share one plan. */
export class Guard {
  readonly id: string;
  readonly #session: Session;
  readonly #agent: LiveAgent;
  /** Tells the orchestrator whether it has anything to wait for when it closes. */
  readonly #onOpen: (isOpen: boolean) => void;
  #loop: RunLoop | undefined;
  /** Set while it is making calls or finishing. */
  #busy: Promise<unknown> | undefined;

  constructor(session: Session, onOpen: (isOpen: boolean) => void) {
    this.id = session.state.id;
    this.#session = session;
    this.#agent = new LiveAgent(session);
    this.#onOpen = onOpen;
  }

  /** Calls that are proposed in the same tick are decided together, and those off the plan make one request. */
  call(tool: string, args: unknown = {}, options: CallOptions = {}): Promise<CallResult> {
    const { toolbox } = this.#session.deps;
    if (!toolbox.faultOf(String(tool))) return this.#propose(tool, args, options);
    // A call of a tool whose server is down is not off the plan, and nobody is asked about it.
    return toolbox.require([String(tool)]).then(
      () => this.#propose(tool, args, options),
      (error: unknown) => ({ status: "invalid", message: messageOf(error) }),
    );
  }

  /** Raises the one request that these calls would, and makes none of them and no other write. True if the run is halted. */
  async ask(calls: readonly { tool: string; args: unknown; options: CallOptions }[]): Promise<boolean> {
    while (this.#busy) await this.#busy;
    const { toolbox } = this.#session.deps;
    const known = calls.filter(({ tool }) => !toolbox.faultOf(tool));
    const answers = await Promise.all(
      known.map(({ tool, args, options }) => this.#propose(tool, args, options, true)),
    );
    return answers.some(({ status }) => status === "halted");
  }

  /** Whether a call, or the end of the run, may set off a write that the agent has not called for. */
  get mayWriteUnprompted(): boolean {
    return mayWriteUnprompted(this.#session);
  }

  #propose(tool: string, args: unknown, options: CallOptions, asksOnly = false): Promise<CallResult> {
    return new Promise((resolve, reject) => {
      const { secrets, maskOf } = this.#session.deps;
      const snapshot = snapshotArguments(args, secrets);
      if ("status" in snapshot) return resolve(snapshot);
      this.#onOpen(true);
      this.#agent.add({
        tool: secrets.hideIn(String(tool)),
        args: snapshot.args,
        options,
        asksOnly,
        resolve: (result) => resolve(maskedResult(result, maskOf)),
        reject,
      });
      this.#loop?.wake();
      this.#serve();
    });
  }

  /** Whether the plan, as this guard last saw it, takes the call. It is a hint: nothing is reserved, and `call` decides again. */
  fits(tool: string, args: unknown = {}): boolean {
    const { state, deps } = this.#session;
    if (state.needsReload || state.request) return false;
    const { kind } = decideProposed({ tool, args }, this.#session.facts(deps.clock()), decide);
    return kind === "allow" || kind === "stale" || kind === "unread";
  }

  /** Whether the plan has a place for the call, be it ready, still to come or used by that very call. */
  foresees(tool: string, args: unknown = {}): boolean {
    const { state, deps } = this.#session;
    const contract = deps.tools().get(tool);
    const call = contract && parseCall(contract, args);
    if (!call || "kind" in call) return false;
    return matcherOf(state.progress, deps.tools()).match(call).kind !== "diverge";
  }

  /** Tells the plan of a later turn: the person's words, for reviews to trace values to, and the user who now asks. */
  async noteTurn(turn: Turn): Promise<void> {
    const session = this.#session;
    if (!turnEvent(session, turn)) return;
    await session.commit((transaction) => {
      const event = turnEvent(session, turn);
      if (event) transaction.append(session.state, event);
    });
  }

  /** Whether the plan is the one that an agent wrote as this document. */
  wasProposedAs(document: unknown): boolean {
    return this.#session.state.origin.draft === draftOf(document);
  }

  /** A free read while the run is halted, or is the executor's. Undefined for any other call, which is for `call`. */
  readAside(tool: string, args: unknown, caller: Caller = {}): Promise<CallResult> | undefined {
    return this.isAside(tool, args) ? readAside(this.#session, tool, args, caller) : undefined;
  }

  /** Whether `readAside` takes the call. */
  isAside(tool: string, args: unknown): boolean {
    const { state, deps } = this.#session;
    const contract = deps.tools().get(tool);
    return contract?.classOf(isObject(args) ? args : {}) === "reversible" && mayReadAside(state, tool);
  }

  /** The calls that the executor would make next. Like the executor, it first halts the run on what it can foresee. */
  async nextCalls(): Promise<DueCall[]> {
    const session = this.#session;
    while (this.#busy) await this.#busy;
    return session.commit((transaction) => {
      const { state } = session;
      if (takeRun(transaction, session, "agent") !== "taken") return [];
      this.#onOpen(true);
      const facts = session.facts(transaction.now);
      if (dueCalls(facts).startsWithWrite) {
        const found = divergencesAhead(facts);
        const answered = applyForeseen(transaction, state, found);
        const left = found.filter((each) => !answered.has(each) && !isDeferred(each, state.plan));
        if (left.length > 0 && halt(transaction, session, left)) return [];
      }
      return structuredClone(dueCalls(facts).calls);
    });
  }

  /** Where the plan stands, with what other processes have done. */
  status(): Promise<Outcome> {
    return this.#session.commit(({ now }) => outcomeOf(this.#session.state, now), false);
  }

  /** Ends the run, unless it waits for a person. It is `failed` if a required step is left, or `unmet` says why its goal is not reached. */
  finish({ unmet, mayRead }: FinishOptions & { unmet?: string | undefined } = {}): Promise<Outcome> {
    return this.#finish(unmet, { mayRead, mayStay: false });
  }

  /** As `finish`, but a plan with a required step left stays open. With `keepsUnused`, so does one that allows a further write. */
  async endTurn({
    keepsUnused = false,
    mayRead,
  }: FinishOptions & { keepsUnused?: boolean } = {}): Promise<Outcome> {
    const session = this.#session;
    while (this.#busy) await this.#busy;
    const goesOn = await session.commit(({ now }) => {
      const { state } = session;
      if (closedResult(state, now) || state.goalCheck?.kind === "unmet") return undefined;
      return hasWriteAhead(session.facts(now)) || (keepsUnused && hasUnusedWrites(state));
    }, false);
    if (!goesOn) return this.#finish(undefined, { mayRead, mayStay: goesOn !== undefined });
    await this.close();
    return outcomeOf(session.state, session.deps.clock());
  }

  async #finish(unmet: string | undefined, options: FinishOptions & { mayStay: boolean }): Promise<Outcome> {
    const session = this.#session;
    while (this.#busy) await this.#busy;
    await this.#whileBusy(async () => {
      if (unmet?.trim()) await this.#noteUnmet(unmet);
      // A plan that was run for the agent has ended already.
      if (unmet?.trim() && session.state.ended && session.deps.config.undoOnFailure)
        await undoIfFailed(session, {});
      for (let isFirstTry = true; ; isFirstTry = false) {
        const next = await session.commit((transaction) =>
          this.#agent.prepareToFinish(transaction, isFirstTry, options),
        );
        // An undo that was left waiting goes on once it is signed.
        if (next === "end" || (session.state.signedUndos.size > 0 && !isBlocking(session.state.request)))
          await this.#end();
        if (next !== "read") return;
        await this.#runLoop();
      }
    });
    await this.close();
    return outcomeOf(session.state, session.deps.clock());
  }

  /** Waits for calls in flight and lets go, leaving the run open for another guard. */
  async close(): Promise<void> {
    while (this.#busy) await this.#busy;
    const session = this.#session;
    // This is a pause, after which the plan's checks are read again. It frees the lock of a plan that has written nothing.
    const pause = (transaction: Transaction): void => {
      const { state } = session;
      if (state.runner === undefined && state.statusAt(transaction.now) === "running")
        transaction.append(state, { type: "paused" });
    };
    try {
      if (session.lease.isHeld) await session.commit(pause);
    } finally {
      await session.release();
      this.#onOpen(false);
    }
  }

  /** It is stored at once, so that it holds if the run ends only after a person has answered. */
  #noteUnmet(words: string): Promise<void> {
    const session = this.#session;
    const reason = modelSays(session.deps.secrets.hideIn(words).toWellFormed());
    return session.commit((transaction) => {
      const { state } = session;
      const { approval, ending, ended, request, goalCheck, origin } = state;
      // The agent sees the results of a plan that was run for it only once that has ended.
      const wasRunForIt = ended?.status === "completed" && !request && origin.author === "model";
      const isOpen = approval && !ending && request?.type !== "plan";
      if (!(isOpen || wasRunForIt) || goalCheck?.kind === "unmet") return;
      transaction.append(state, { type: "checked", check: { kind: "unmet", reason }, findings: [] });
      if (ended) transaction.append(state, { type: "ended", status: "failed", reason: unmetReason(reason) });
    });
  }

  /** The executor runs the rollback and clean-up, and ends the run. */
  async #end(): Promise<void> {
    const session = this.#session;
    await executeUnlessBusy(session);
    if (session.deps.config.undoOnFailure) await undoIfFailed(session, {});
  }

  #serve(): void {
    if (this.#busy || !this.#agent.hasProposals) return;
    // `#runLoop` has already rejected the calls that an error affects.
    // If the clean-up cannot run now, `finish` tries again and says why.
    void this.#whileBusy(async () => {
      await this.#runLoop().catch(() => {});
      if (awaitsEnd(this.#session.state) && !this.#agent.holdsBack) await this.#end().catch(() => {});
    });
  }

  async #runLoop(): Promise<void> {
    try {
      await (this.#loop = new RunLoop(this.#session, this.#agent)).run();
    } catch (error) {
      this.#agent.fail(error);
      throw error;
    } finally {
      this.#loop = undefined;
    }
  }

  /** The guard does one thing at a time, since it has one hold on the run. */
  #whileBusy(work: () => Promise<void>): Promise<void> {
    const done = work().finally(() => {
      this.#busy = undefined;
      this.#agent.releaseAnswers();
      this.#serve();
    });
    this.#busy = done.catch(() => {});
    return done;
  }
}
