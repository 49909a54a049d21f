// OpenAI Agents' `tool()` keeps its schema, its handler and its `errorFunction` in a closure. Only `invoke` reaches them.
import { promiseHooks } from "node:v8";
import { messageOf } from "../util/errors.js";
import { refused } from "./sdk-tool.js";

const ON_PARSED = "openai.agents.functionToolParsedInputCallback";
const HAS_TIMEOUT = "functionToolTimeoutAlreadyEnforced";
const DEFAULT_ERROR_TEXT = "An error occurred while running the tool. Please try again.";

/**
 * `errorFunction` turns a throw into a result that looks like any other. The promise that was rejected is among those
 * that `invoke` makes before it returns or enters the handler, so the error is taken from there.
 */
async function withErrorsThrown(invoke: () => Promise<unknown>, isEntered: () => boolean): Promise<unknown> {
  const made: Promise<unknown>[] = [];
  const stop = promiseHooks.onInit((promise) => isEntered() || made.push(promise));
  let output: unknown;
  try {
    output = invoke();
  } finally {
    stop();
  }
  const errors: unknown[] = [];
  for (const promise of made) promise.catch((error: unknown) => errors.push(error));
  output = await output;
  if (errors.length > 0) throw errors[0];
  // A wrapper that waits before it calls the tool's `invoke` hides that promise.
  if (typeof output === "string" && output.startsWith(DEFAULT_ERROR_TEXT)) throw new Error(output);
  return output;
}

/** Gives the handler's own result or error. `onParsed` sees the very object that the handler is about to get, and may throw. */
export async function invokeExactly(
  invoke: (details: object) => Promise<unknown>,
  details: object,
  onParsed: (parsed: object) => void,
): Promise<unknown> {
  let isParsed = false;
  const hooks: Record<string, unknown> = {
    // The gate keeps the time. The SDK would copy the details to do so, and lose these hooks.
    [HAS_TIMEOUT]: true,
    [ON_PARSED](parsed: object): void {
      isParsed = true;
      onParsed(parsed);
    },
  };
  // The SDK does not export these symbols.
  const hooked = new Proxy(details, {
    get: (target, key): unknown =>
      (typeof key === "symbol" && hooks[key.description ?? ""]) || Reflect.get(target, key),
  });
  try {
    return await withErrorsThrown(
      () => invoke(hooked),
      () => isParsed,
    );
  } catch (error) {
    if (isParsed || (error as Error | undefined)?.name !== "InvalidToolInputError") throw error;
    const { originalError = error } = error as { originalError?: unknown };
    throw refused(`its own schema refuses the arguments: ${messageOf(originalError)}`, error);
  }
}
