import { shortSpan } from "../util/words.js";
import type { Pacer } from "./pacer.js";
import type { ToolResult } from "./tool-result.js";

/** One call's patience with a service that throttles it. */
export class Throttling {
  #since: number | undefined;

  constructor(
    private readonly pacer: Pacer,
    private readonly limitMs: number,
  ) {}

  /** Tells the pacer how an attempt went. True if it was throttled, and the tool is now paused for it. */
  pausesFor(result: ToolResult): boolean {
    const throttle = result.status === "done" ? undefined : result.throttle;
    if (!throttle) {
      this.pacer.relax();
      return false;
    }
    const now = performance.now();
    return this.pacer.pause(throttle, (this.#since ??= now) + this.limitMs - now);
  }

  /** The last attempt's result. If that was throttled, it says why the call waits no longer. */
  explained(result: ToolResult): ToolResult {
    if (result.status === "done" || !result.throttle) return result;
    const { afterMs } = result.throttle;
    const asked = afterMs ? `, and asks for a wait of ${shortSpan(afterMs)}` : "";
    const why = `the service throttles it${asked}; the call may wait ${shortSpan(this.limitMs)} in all`;
    return { ...result, error: `${result.error} (${why})` };
  }
}
