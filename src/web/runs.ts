import pTimeout from "p-timeout";
import type { Orchestrator } from "../internal.js";

/** Long enough for a refusal to come back, and for the next page to show the run as begun. */
const START_WAIT_MS = 300;

/** The runs that this server has started. Closing the orchestrator leaves them resumable. */
export class Runs {
  readonly #orchestrator: Orchestrator;
  readonly #problems = new Map<string, string>();

  constructor(orchestrator: Orchestrator) {
    this.#orchestrator = orchestrator;
  }

  /** Resolves once the run has ended or is under way. An error that comes later is kept for its page. */
  async start(id: string): Promise<void> {
    this.#problems.delete(id);
    const run = this.#orchestrator.run(id);
    await pTimeout(run, { milliseconds: START_WAIT_MS, message: false });
    run.catch((error: Error) => this.#problems.set(id, error.message));
  }

  problemOf(id: string): string | undefined {
    return this.#problems.get(id);
  }
}
