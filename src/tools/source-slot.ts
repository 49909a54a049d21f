import type { ToolContract } from "../plan/tool-contract.js";
import { messageOf } from "../util/errors.js";
import { settlesWithin } from "../util/promises.js";
import { ServerDownError, ServerSecretError, type LoadedSource, type ToolSource } from "./tool-source.js";

/** How far one source has got with loading. After a failure, the next `start` tries again. */
export class SourceSlot {
  loaded: LoadedSource | undefined;
  contracts: ToolContract[] = [];
  /** Why the last attempt failed. */
  fault: unknown;
  /** Whether somebody has been told that its tools are missing. */
  isReported = false;
  /** The attempt that is under way. It rejects only for a mistake in the configuration. */
  attempt: Promise<void> | undefined;
  #startedAt = 0;
  #lastTookMs = 0;

  constructor(
    readonly server: ToolSource["server"],
    private readonly load: () => Promise<void>,
  ) {}

  /** Why a server is not loaded. */
  get reason(): string {
    return this.fault ? messageOf(this.fault) : `${this.server?.label} has not answered yet`;
  }

  mayOffer(name: string): boolean {
    return this.server !== undefined && name.startsWith(this.server.prefix);
  }

  async start(): Promise<void> {
    if (!this.loaded) await (this.attempt ??= this.#try());
  }

  /** Waits for a server only until it has had this long. One that needed longer to fail last time is not waited for. */
  async startWithin(patienceMs: number): Promise<void> {
    const started = this.start();
    if (!this.server || this.loaded || patienceMs === Infinity) return started;
    const leftMs = patienceMs - Math.max(performance.now() - this.#startedAt, this.#lastTookMs);
    if (await settlesWithin(started, Math.max(leftMs, 1))) await started;
  }

  async #try(): Promise<void> {
    this.#startedAt = performance.now();
    try {
      await this.load();
      this.fault = undefined;
    } catch (error) {
      this.fault = error;
      if (!(error instanceof ServerDownError || error instanceof ServerSecretError)) throw error;
    } finally {
      this.#lastTookMs = performance.now() - this.#startedAt;
      this.attempt = undefined;
    }
  }
}
