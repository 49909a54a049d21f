import { createOrchestrator, type Orchestrator } from "../internal.js";
import type { Context } from "./context.js";

/** For work that needs only the configuration, so that CI can do it without reaching or creating the store. */
export async function withoutStore<T>(
  context: Context,
  work: (orchestrator: Orchestrator) => Promise<T>,
): Promise<T> {
  const orchestrator = await createOrchestrator({ ...(await context.config()), store: ":memory:" });
  try {
    return await work(orchestrator);
  } finally {
    await orchestrator.close();
  }
}
