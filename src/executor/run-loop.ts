import type { Permit } from "../authorizer/authorize.js";
import type { CallRecord } from "../state/call-record.js";
import type { Transaction } from "../store/commit.js";
import { interrupted, recordOutcome, type FinishedCall } from "./call-outcome.js";
import { stopAfterFailedGroup } from "./end-run.js";
import { recordIntent, type InFlightCall } from "./intent.js";
import { invokeWithRetry, type RetryOptions } from "./retry.js";
import type { Session } from "./session.js";

/** Says what to call next: the plan's own order, a live agent, or an undo. */
export interface Source {
  /** Whether its next turn is likely to start a write, and so needs a commit that syncs. */
  readonly expectsWrite: boolean;
  /** Called in each commit, once the outcomes that have come in are appended. */
  propose(turn: Turn): void;
}

export interface CallListener {
  caller?: RetryOptions["caller"];
  /** Called in the commit that stores the outcome. It is not `isRecorded` if another process took the call over. */
  onOutcome(finished: FinishedCall, isRecorded: boolean, commit: Commit): void;
}

export interface Commit {
  readonly transaction: Transaction;
  /** Does this once the commit is stored. If it gives a promise, the loop takes a turn when that has settled. */
  after(work: () => Promise<void> | void): void;
}

/** A commit in which a source may start calls. */
export interface Turn extends Commit {
  /** False if this commit does not sync. The loop then takes another turn that does. */
  mayWrite(): boolean;
  /** Looks up what other plans have sent under these keys, and has the source propose again in this commit. */
  lookUp(keys: readonly string[]): void;
  /** Appends the call's intent. It is sent once the commit is stored. */
  start(permit: Permit, listener: CallListener): void;
}

export interface LoopOptions {
  /** Lets calls in flight finish, starts no more, and leaves the run resumable. */
  signal?: AbortSignal | undefined;
  /** Carries on past a failed `forEach` element, and reports it at the end. Default: as the plan's last run. */
  continueOnError?: boolean | undefined;
  /** Leaves the plan's rollback and clean-up for later, unless the run is stopping. */
  holdsCleanUp?: boolean | undefined;
}

interface Finished {
  call: FinishedCall;
  listener?: CallListener;
  isRecorded: boolean;
}

const isWrite = ({ reversibility }: CallRecord): boolean => reversibility !== "reversible";

/** Makes a source's calls. One commit holds the last outcomes and the next intents, and no call is sent before it. */
export class RunLoop {
  #finished: Finished[] = [];
  /** Calls in flight, and other work that the source has started. */
  #pending = 0;
  #unrecordedWrites = 0;
  #needsSync = false;
  #needsTurn = false;
  #failure: { error: unknown } | undefined;
  #resume: (() => void) | undefined;

  constructor(
    private readonly session: Session,
    private readonly source: Source,
    private readonly options: LoopOptions = {},
  ) {}

  /** Resolves once nothing is in flight and the source starts nothing. After a fault nothing starts, and it is thrown then. */
  async run(): Promise<void> {
    do {
      await (this.#failure ? this.#recordAfterStoreFailure([]) : this.#takeTurn());
      if (!this.#needsTurn && this.#pending > 0)
        await new Promise<void>((resolve) => (this.#resume = resolve));
    } while (this.#needsTurn);
    if (this.#failure) throw this.#failure.error;
  }

  /** Asks for a turn, as when the source has something new. */
  wake(): void {
    this.#needsTurn = true;
    this.#resume?.();
  }

  async #takeTurn(): Promise<void> {
    const session = this.session;
    const isDurable = this.#needsSync || this.#unrecordedWrites > 0 || this.source.expectsWrite;
    const started: [InFlightCall, CallListener][] = [];
    const afterwards: (() => Promise<void> | void)[] = [];
    let finished: Finished[] = [];
    try {
      await session.commit((transaction) => {
        this.#needsTurn = this.#needsSync = false;
        finished = this.#finished;
        this.#finished = [];
        const turn: Turn = {
          transaction,
          mayWrite: () => isDurable || !(this.#needsTurn = this.#needsSync = true),
          lookUp: (keys) => session.lookUp(transaction, keys, () => this.source.propose(turn)),
          start: (permit, listener) => {
            const call = recordIntent(transaction, session, permit);
            if (!isDurable && isWrite(call.record)) throw new Error("A write needs a commit that syncs.");
            started.push([call, listener]);
          },
          after: (work) => void afterwards.push(work),
        };
        this.#record(finished, turn);
        stopAfterFailedGroup(transaction, session.state);
        this.source.propose(turn);
      }, isDurable);
    } catch (error) {
      this.#failure = { error };
      const unsent = started.map(([{ record }]) => ({
        call: interrupted(record, "the store failed before the call was sent"),
        isRecorded: false,
      }));
      return this.#recordAfterStoreFailure([...finished, ...unsent]);
    }
    for (const { call } of finished) if (isWrite(call.record)) this.#unrecordedWrites--;
    for (const [call, listener] of started) this.#send(call, listener);
    for (const work of afterwards) this.#track(work());
  }

  #record(finished: readonly Finished[], commit: Commit): void {
    for (const each of finished) {
      // A commit that seemed to fail may have stored the outcome already.
      if (recordOutcome(commit.transaction, this.session, each.call)) each.isRecorded = true;
      each.listener?.onOutcome(each.call, each.isRecorded, commit);
    }
  }

  /** A commit that fails may have been stored all the same. This stores what has run, and frees what was never sent. */
  async #recordAfterStoreFailure(earlier: readonly Finished[]): Promise<void> {
    this.#needsTurn = false;
    const finished = [...earlier, ...this.#finished.splice(0)];
    if (finished.length === 0) return;
    const record = (transaction: Transaction): (() => unknown)[] => {
      const afterwards: (() => unknown)[] = [];
      this.#record(finished, { transaction, after: (work) => void afterwards.push(work) });
      return afterwards;
    };
    // The first fault is the one to report. What cannot be stored is found in doubt by the next run.
    for (const work of await this.session.commitWithRetry(record).catch(() => [])) work();
  }

  #send(call: InFlightCall, listener: CallListener): void {
    if (isWrite(call.record)) this.#unrecordedWrites++;
    const options = { signal: this.options.signal, caller: listener.caller };
    this.#track(
      invokeWithRetry(this.session, call, options).then((finished) => {
        this.#finished.push({ call: finished, listener, isRecorded: false });
      }),
    );
  }

  #track(work: Promise<void> | void): void {
    if (!work) return;
    this.#pending++;
    const finish = (): void => {
      this.#pending--;
      this.wake();
    };
    work.then(finish, (error: unknown) => {
      this.#failure ??= { error };
      finish();
    });
  }
}
