/** Time is counted in ticks, so that a stall of the process does not pass for silence. */
const TICK_MS = 5;
/** However steadily calls keep coming, the first waits about a second at most. */
const MOST_TICKS = 200;

/** Collects calls that arrive one by one, so that those of one turn are judged together. */
export class Batcher<Element> {
  readonly #debounceTicks: number;
  readonly #handle: (elements: Element[]) => void;
  readonly #elements: Element[] = [];
  #timer: NodeJS.Timeout | undefined;
  #ticks = 0;
  #dueAt = 0;

  constructor(debounceMs: number, handle: (elements: Element[]) => void) {
    this.#debounceTicks = debounceMs / TICK_MS;
    this.#handle = handle;
  }

  /** The elements are handed on once there are `expected` of them, or none has come for a while. */
  add(element: Element, expected = Infinity): void {
    if (this.#elements.push(element) >= expected) return this.flush();
    this.#dueAt = Math.min(this.#ticks + this.#debounceTicks, MOST_TICKS);
    this.#timer ??= setInterval(() => {
      if (++this.#ticks >= this.#dueAt) this.flush();
    }, TICK_MS);
  }

  flush(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#ticks = 0;
    if (this.#elements.length > 0) this.#handle(this.#elements.splice(0));
  }
}
