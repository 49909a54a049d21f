import type { Proposal } from "./authorize-batch.js";

const SPARE = 16;

/** An agent's calls that wait for one in flight. Of many, only the first are decided again at each outcome, or a burst would cost its square. */
export class WaitingCalls {
  #first: Proposal[] = [];
  #rest: Proposal[] = [];
  /** How many calls have finished since any were taken. */
  #outcomes = 0;

  /** Whether some have not been looked at since the last outcome. */
  get hasMore(): boolean {
    return this.#rest.length > 0;
  }

  add(proposal: Proposal): void {
    this.#first.push(proposal);
  }

  noteOutcome(): void {
    this.#outcomes++;
  }

  /** Enough to fill the room that the finished calls have left. */
  takeWoken(): Proposal[] {
    if (this.#outcomes === 0) return [];
    const most = 2 * this.#outcomes + SPARE;
    this.#outcomes = 0;
    if (this.#first.length > 4 * most) this.#rest = this.#first.splice(most).concat(this.#rest);
    const first = this.#first.splice(0);
    return first.concat(this.#rest.splice(0, most - first.length));
  }

  takeAll(): Proposal[] {
    return this.#first.splice(0).concat(this.#rest.splice(0));
  }
}
