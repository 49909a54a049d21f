import { count, type Orchestrator, type OrchestratorEvent } from "../internal.js";
import { colors } from "./output.js";
import { terminalText } from "./terminal-text.js";

const REDRAW_MS = 100;
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const ERASE = "\r\x1b[K";

/** With wrapping off, a long line is cut at the terminal's edge, so the next one can replace it. */
const unwrapped = (text: string): string => `\x1b[?7l${text}\x1b[?7h`;

const hasLiveLine = (): boolean => process.stderr.isTTY && process.env.TERM !== "dumb";

/** Keeps one line up to date while `work` runs, if standard error is a terminal. */
export async function withActivity<T>(
  describe: () => string,
  work: (tick: () => void) => Promise<T>,
): Promise<T> {
  if (!hasLiveLine()) return work(() => {});
  const startedAt = performance.now();
  let frame = 0;
  const tick = (): void => {
    const elapsed = performance.now() - startedAt;
    if (frame === (frame = Math.floor(elapsed / REDRAW_MS))) return;
    const spinner = colors.cyan(SPINNER[frame % SPINNER.length]);
    process.stderr.write(
      ERASE + unwrapped(`${spinner} ${Math.floor(elapsed / 1000)}s · ${terminalText(describe())}`),
    );
  };
  const timer = setInterval(tick, REDRAW_MS).unref();
  try {
    return await work(tick);
  } finally {
    clearInterval(timer);
    if (frame > 0) process.stderr.write(ERASE);
  }
}

class CallTally {
  /** What each call in flight is doing, by its number. */
  readonly #inFlight = new Map<number, { label: string; detail?: string }>();
  #done = 0;
  #troubled = 0;

  take(event: OrchestratorEvent): void {
    if (event.type === "intent") {
      const { undoes, step, tool, seq } = event;
      this.#inFlight.set(seq, { label: [undoes && "undoing", step, tool].filter(Boolean).join(" ") });
    } else if (event.type === "outcome") {
      this.#inFlight.delete(event.call);
      if (event.status === "done") this.#done++;
      else this.#troubled++;
    } else if (event.type === "progress") {
      const call = this.#inFlight.get(event.call);
      if (call) call.detail = event.message ?? [event.progress, event.total].filter(Boolean).join(" of ");
    }
  }

  describe(): string {
    const [oldest] = this.#inFlight.values();
    const parts = [
      `${count(this.#done, "call")} done`,
      this.#troubled > 0 && `${this.#troubled} failed`,
      this.#inFlight.size > 1 && `${this.#inFlight.size} in flight`,
      oldest?.label,
      oldest?.detail?.slice(0, 200),
    ];
    return parts.filter(Boolean).join(" · ");
  }
}

/** Shows the calls that `work` makes, as it makes them. */
export function withProgress<T>(orchestrator: Orchestrator, work: () => Promise<T>): Promise<T> {
  if (!hasLiveLine()) return work();
  const tally = new CallTally();
  return withActivity(
    () => tally.describe(),
    (tick) => {
      const stopListening = orchestrator.on((event) => {
        tally.take(event);
        // A quick run may leave the timer no turn.
        tick();
      });
      return work().finally(stopListening);
    },
  );
}
