import { count, shortSpan, visibleText, type OrchestratorEvent, type OnQuestion } from "../internal.js";
import type { Context } from "./context.js";
import { LiveOutput } from "./live-output.js";
import { colors, note } from "./output.js";
import { askQuestion, isInteractive } from "./prompts.js";

const REDRAW_MS = 100;
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const ERASE = "\r\x1b[K";

/** With wrapping off, a long line is cut at the terminal's edge, so the next one can replace it. */
const unwrapped = (text: string): string => `\x1b[?7l${text}\x1b[?7h`;

const hasLiveLine = (): boolean => process.stderr.isTTY && process.env.TERM !== "dumb";

/** The line stands still while a person types. */
let isPaused = false;

/** How the model's questions are answered: in place, if there is a terminal. */
export function questionsInPlace(): { onQuestion?: OnQuestion } {
  const onQuestion: OnQuestion = (question, { signal }) => {
    isPaused = true;
    if (hasLiveLine()) process.stderr.write(ERASE);
    return askQuestion(question, signal).finally(() => (isPaused = false));
  };
  return isInteractive() ? { onQuestion } : {};
}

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
    if (isPaused || frame === (frame = Math.floor(elapsed / REDRAW_MS))) return;
    const spinner = colors.cyan(SPINNER[frame % SPINNER.length]);
    process.stderr.write(
      ERASE + unwrapped(`${spinner} ${Math.floor(elapsed / 1000)}s · ${visibleText(describe())}`),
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

/** Shows the calls that `work` makes, as it makes them. Ctrl-C aborts its signal. */
export async function withProgress<T>(
  context: Context,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const orchestrator = await context.open();
  const output = new LiveOutput((line) => note((hasLiveLine() ? ERASE : "") + line));
  /** What each call in flight is doing, by its number. */
  const inFlight = new Map<number, { label: string; detail?: string }>();
  const ended = { done: 0, failed: 0 };

  const record = (event: OrchestratorEvent): void => {
    output.record(event);
    if (event.type === "intent") {
      const { undoes, step, tool, seq } = event;
      inFlight.set(seq, { label: [undoes && "undoing", step, tool].filter(Boolean).join(" ") });
    } else if (event.type === "outcome") {
      inFlight.delete(event.call);
      ended[event.status === "done" ? "done" : "failed"]++;
    } else if (event.type === "waiting" || event.type === "sending" || event.type === "retried") {
      const call = inFlight.get(event.call);
      const pauseMs = event.type === "waiting" ? event.pauseMs : undefined;
      if (call) call.detail = pauseMs === undefined ? undefined : `throttled, waiting ${shortSpan(pauseMs)}`;
    } else if (event.type === "progress") {
      const call = inFlight.get(event.call);
      if (call) call.detail = event.message ?? [event.progress, event.total].filter(Boolean).join(" of ");
    }
  };
  const describe = (): string => {
    const [oldest] = inFlight.values();
    const parts = [
      `${count(ended.done, "call")} done`,
      ended.failed > 0 && `${ended.failed} failed`,
      inFlight.size > 1 && `${inFlight.size} in flight`,
      oldest?.label,
      oldest?.detail?.slice(0, 200),
    ];
    return parts.filter(Boolean).join(" · ");
  };
  return withActivity(describe, (tick) => {
    const stopListening = orchestrator.on((event) => {
      record(event);
      // A quick run can keep the event loop too busy for the timer to fire.
      tick();
    });
    return context.interruptible(work).finally(stopListening);
  });
}
