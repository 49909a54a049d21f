import { setImmediate as nextTurn } from "node:timers/promises";
import type { Commit } from "./commit.js";
import type { Stream } from "./stream.js";

const MOST_TOGETHER = 32;

/** Two states of one stream cannot share a transaction, since each learns of the other's events from the store. */
function takeTogether<Queued extends Commit>(waiting: Queued[]): Queued[] {
  const states = new Map<number, Stream>();
  let count = 0;
  for (const { streams } of waiting.slice(0, MOST_TOGETHER)) {
    if (
      streams.some(
        (each) => states.has(each.number) && (each.kind === "plan" || states.get(each.number) !== each),
      )
    )
      break;
    for (const stream of streams) states.set(stream.number, stream);
    count++;
  }
  return waiting.splice(0, count);
}

/** The runs under one scope would wait for its lock in turn, so those of one process share a transaction instead. */
export class CommitQueue<Queued extends Commit> {
  readonly #byScope = new Map<number, Queued[]>();

  /** `store` settles the commits, and never rejects. */
  constructor(private readonly store: (commits: Queued[]) => Promise<void>) {}

  add(commit: Queued): void {
    const scope = commit.streams.find(({ kind }) => kind === "scope");
    if (!scope) return void this.store([commit]);
    const waiting = this.#byScope.get(scope.number);
    if (waiting) waiting.push(commit);
    else void this.#drain(scope.number, [commit]);
  }

  async #drain(scope: number, waiting: Queued[]): Promise<void> {
    this.#byScope.set(scope, waiting);
    while (waiting.length > 0) {
      await nextTurn();
      await this.store(takeTogether(waiting));
    }
    this.#byScope.delete(scope);
  }
}
