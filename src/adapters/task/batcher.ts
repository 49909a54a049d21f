/** Time is counted in timer ticks, so that a blocked event loop is not mistaken for a pause between calls. */
const TICK_MS = 5;
/** A batch is flushed after about a second at most, even if calls keep arriving. */
const MOST_TICKS = 200;

/** Collects calls that arrive one by one, so that the calls of one model turn are authorized together. */
export class Batcher<Element> {
  readonly #debounceTicks: number;
  readonly #elements: Element[] = [];
  #timer: NodeJS.Timeout | undefined;
  #ticks = 0;
  #dueAt = 0;

  constructor(
    debounceMs: number,
    private readonly handle: (elements: Element[]) => void,
  ) {
    this.#debounceTicks = debounceMs / TICK_MS;
  }

  /** The batch is flushed once it has `expected` elements, or when none has arrived for `debounceMs`. */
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
    if (this.#elements.length > 0) this.handle(this.#elements.splice(0));
  }
}
