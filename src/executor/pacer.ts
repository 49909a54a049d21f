import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { ToolContract } from "../plan/tool-contract.js";
import type { Throttle } from "../tools/http/statuses.js";
import { memoFor } from "../util/maps.js";
import { intervalMs } from "../util/rate.js";

const LONGEST_SLEEP_MS = 500;
const FIRST_BACKOFF_MS = 200;
const LONGEST_BACKOFF_MS = 30_000;
/** For a service that says "at once", again and again. */
const LONGEST_PROMPT_BACKOFF_MS = 1000;
const MOST_JITTER_MS = 1000;

export interface Waiting {
  /** Ends the wait with an error. */
  signal?: AbortSignal | undefined;
  /** Asked now and then, so that a cancel does not have to outlast a long wait. */
  isWanted?: () => Promise<boolean>;
}

/** Sleeps until no time is left. False if the wait is no longer wanted. */
export async function waitOut(msLeft: () => number, { signal, isWanted }: Waiting): Promise<boolean> {
  // Each call of a batch may be waiting on the one signal.
  if (signal) setMaxListeners(0, signal);
  signal?.throwIfAborted();
  for (let askedAt = performance.now(), left; (left = msLeft()) > 0;) {
    await sleep(Math.min(Math.ceil(left), LONGEST_SLEEP_MS), undefined, { signal });
    if (performance.now() - askedAt < LONGEST_SLEEP_MS) continue;
    if (isWanted && !(await isWanted())) return false;
    askedAt = performance.now();
  }
  return true;
}

/** Says when a tool may next be called: evenly at its `rate`, and never while its service has asked for a pause. */
export class Pacer {
  /** The calls that wait for the rate, first in line first. */
  readonly #line: object[] = [];
  #nextAt = 0;
  #pausedUntil = 0;
  #jitterMs = 0;
  /** How many pauses have followed one another, with no call let through. */
  #pauses = 0;

  constructor(private readonly gapMs: number) {}

  /** What is left of the service's pause. */
  get pauseMs(): number {
    return Math.max(this.#pausedUntil - performance.now(), 0);
  }

  /** Takes a turn, if that needs no wait. */
  takeTurn(): boolean {
    const now = performance.now();
    if (this.#line.length > 0 || now < this.#nextAt || now < this.#pausedUntil) return false;
    this.#nextAt = now + this.gapMs;
    return true;
  }

  /** Waits for a turn, and holds it while `prepare` runs, so that a slow commit cannot bunch the calls. */
  async inTurn<T>(prepare: () => Promise<T>, waiting: Waiting = {}): Promise<T | undefined> {
    const ticket = { share: Math.random() };
    if (this.gapMs > 0) this.#line.push(ticket);
    const msLeft = (): number => {
      const ahead = Math.max(this.#line.indexOf(ticket), 0);
      const dueAt = Math.max(this.#nextAt, this.#pausedUntil + ticket.share * this.#jitterMs);
      return Math.max(dueAt - performance.now(), 0) + ahead * this.gapMs;
    };
    try {
      if (!(await waitOut(msLeft, waiting))) return undefined;
      const prepared = await prepare();
      if (prepared !== undefined) this.#nextAt = performance.now() + this.gapMs;
      return prepared;
    } finally {
      if (this.gapMs > 0) this.#line.splice(this.#line.indexOf(ticket), 1);
    }
  }

  /** Holds back every call of the tool. False, with no pause, if that would take longer than `mostMs`. */
  pause({ afterMs }: Throttle, mostMs: number): boolean {
    // Calls that were in flight together are throttled together, and count as one.
    const pauses = this.pauseMs > 0 ? this.#pauses : this.#pauses + 1;
    const longest = afterMs === 0 ? LONGEST_PROMPT_BACKOFF_MS : LONGEST_BACKOFF_MS;
    const backoffMs = Math.min(FIRST_BACKOFF_MS * 2 ** (pauses - 1), longest) * (1 - Math.random() / 2);
    const ms = afterMs || backoffMs;
    if (ms > mostMs) return false;
    this.#pauses = pauses;
    this.#pausedUntil = Math.max(this.#pausedUntil, performance.now() + ms);
    this.#jitterMs = Math.min(ms / 4, MOST_JITTER_MS);
    return true;
  }

  /** The service has let a call through, so the backoff starts afresh. */
  relax(): void {
    this.#pauses = this.pauseMs > 0 ? 1 : 0;
  }
}

/** One for each tool of an orchestrator, shared by all its plans. */
export const pacerOf = memoFor(({ rate }: ToolContract) => new Pacer(rate ? intervalMs(rate) : 0));
