import { shortSpan, visibleText, type OrchestratorEvent } from "../internal.js";
import { colors } from "./output.js";

/** A read, or a later row of a list, that is over sooner than this prints nothing. */
const QUIET_MS = 2000;
const MOST_HELD = 200;
const LONG_PAUSE_MS = 10_000;

interface Speaker {
  label: string;
  /** Lines that are held back, until the call has run for long enough to be worth watching. */
  held: string[] | undefined;
  timer?: NodeJS.Timeout;
}

/** Prints what commands write while they run, each line under its step, and says why a run has long been silent. */
export class LiveOutput {
  readonly #calls = new Map<number, Speaker>();
  #pausedUntil = 0;

  constructor(private readonly print: (line: string) => void) {}

  record(event: OrchestratorEvent): void {
    if (event.type === "intent") {
      const { seq, step, tool, element, reversibility } = event;
      const label = `${step ?? tool}${element ? ` row ${element + 1}` : ""}`;
      this.#calls.set(seq, { label, held: element || reversibility === "reversible" ? [] : undefined });
    } else if (event.type === "outcome") {
      clearTimeout(this.#calls.get(event.call)?.timer);
      this.#calls.delete(event.call);
    } else if (
      event.type === "waiting" &&
      (event.pauseMs ?? 0) >= LONG_PAUSE_MS &&
      event.at >= this.#pausedUntil
    ) {
      this.#pausedUntil = event.at + event.pauseMs!;
      this.print(`A service is throttling the run. Waiting ${shortSpan(event.pauseMs!)}.`);
    } else if (event.type === "progress" && event.isOutput) {
      // A call that is sent again was begun by an earlier run.
      this.#add(
        this.#calls.get(event.call) ?? { label: `call ${event.call}`, held: undefined },
        event.message ?? "",
      );
    }
  }

  #add(speaker: Speaker, line: string): void {
    const { label, held } = speaker;
    if (!held) return this.print(`${colors.dim(`${label} |`)} ${visibleText(line.replaceAll("\t", "  "))}`);
    if (held.push(line) > MOST_HELD) held.shift();
    speaker.timer ??= setTimeout(() => {
      speaker.held = undefined;
      for (const each of held) this.#add(speaker, each);
    }, QUIET_MS).unref();
  }
}
