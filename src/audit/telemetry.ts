import type { Emitter } from "../state/emitter.js";

/** Where every 1.x copy of the OpenTelemetry API keeps the registered providers. */
const REGISTRY = Symbol.for("opentelemetry.js.api.1");

/**
 * Reports to the OpenTelemetry providers that are registered by now. With none, it neither loads the
 * API nor listens, so the emitter stays idle. Returns a function that ends the open spans and flushes.
 */
export async function startTelemetry(emitter: Emitter): Promise<() => Promise<void>> {
  const { trace, metrics } =
    (globalThis as { [REGISTRY]?: { trace?: unknown; metrics?: unknown } })[REGISTRY] ?? {};
  if (!trace && !metrics) return async () => {};
  return (await import("./instruments.js")).instrument(emitter);
}
