import type { Appended } from "../store/entries.js";
import type { ToolProgress } from "../tools/define-tool.js";
import { messageOf } from "../util/errors.js";
import type { PlanEvent } from "./events.js";
import type { ScopeEvent } from "./scope-state.js";

/** An event of a journal. `at` is in milliseconds since 1970. */
export type StoredEvent = { id: string; seq: number; at: number } & (
  | ({ kind: "plan" } & PlanEvent)
  | ({ kind: "scope" } & ScopeEvent)
);

export type OrchestratorEvent =
  | StoredEvent
  | ({ type: "progress"; id: string; call: number } & ToolProgress)
  | { type: "tools-changed" };

/** The part of pino's interface that is used. */
export interface Logger {
  debug(details: object, message: string): void;
  warn(details: object, message: string): void;
}

export type Listener = (event: OrchestratorEvent) => unknown;

/** Tells listeners what this process has stored, once it is stored. */
export class Emitter {
  readonly #listeners = new Set<Listener>();

  constructor(private readonly logger: Logger) {}

  on(listener: Listener): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  emit(event: OrchestratorEvent): void {
    const report = (error: unknown): void =>
      this.logger.warn({ event: event.type }, `A listener failed: ${messageOf(error)}`);
    for (const listener of this.#listeners) {
      try {
        const returned = listener(event);
        if (returned instanceof Promise) returned.catch(report);
      } catch (error) {
        report(error);
      }
    }
  }

  /** Each event is read back from its stored text, so that no listener can change the state that it describes. */
  readonly stored = (appended: readonly Appended[]): void => {
    if (this.#listeners.size === 0) return;
    for (const { stream, entry } of appended) {
      this.emit(
        Object.assign(JSON.parse(entry.body) as object, {
          id: stream.id,
          kind: stream.kind,
          seq: entry.seq,
        }) as StoredEvent,
      );
    }
  };
}
