/** Time is counted in ticks, so that a stall of the process does not pass for silence. */
const TICK_MS = 5;
/** However steadily calls keep coming, the first waits about a second at most. */
const MOST_TICKS = 200;

/** Collects calls that arrive one by one, so that those of one turn are judged together. */
export class Gatherer<Item> {
  readonly #quietTicks: number;
  readonly #handle: (items: Item[]) => void;
  readonly #items: Item[] = [];
  #timer: NodeJS.Timeout | undefined;
  #ticks = 0;
  #dueAt = 0;

  constructor(quietMs: number, handle: (items: Item[]) => void) {
    this.#quietTicks = quietMs / TICK_MS;
    this.#handle = handle;
  }

  /** The items are handed on once there are `expected` of them, or none has come for a while. */
  add(item: Item, expected = Infinity): void {
    if (this.#items.push(item) >= expected) return this.flush();
    this.#dueAt = Math.min(this.#ticks + this.#quietTicks, MOST_TICKS);
    this.#timer ??= setInterval(() => {
      if (++this.#ticks >= this.#dueAt) this.flush();
    }, TICK_MS);
  }

  flush(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#ticks = 0;
    if (this.#items.length > 0) this.#handle(this.#items.splice(0));
  }
}
