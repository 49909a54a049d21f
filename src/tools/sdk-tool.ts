// What the tools of the Vercel AI SDK and of OpenAI Agents have in common.
import { messageOf, NothingHappenedError } from "../util/errors.js";
import { isObject, type JsonObject } from "../util/json.js";
import type { AnyTool, ToolContext, ToolDefinition } from "./define-tool.js";

/** All of a definition but the function. `input` takes the place of the tool's own schema. */
export type SdkToolFacts<Args = JsonObject, Result = unknown> = Partial<
  Omit<ToolDefinition<Args, Result>, "execute" | "sdk">
>;

/** A refusal that another try would only repeat. */
export function refused(message: string, cause?: unknown): NothingHappenedError {
  return new NothingHappenedError(message, { retry: false, cause });
}

export function changesArguments(): NothingHappenedError {
  return refused(
    "its own schema would change the arguments after they were checked. Give every argument in its final form, or have the operator pass that schema as the tool's `input`",
  );
}

/** Runs what comes before a handler. Whatever that throws, the call has not been made. */
export async function beforeHandler(checks: () => Promise<void>): Promise<void> {
  try {
    await checks();
  } catch (cause) {
    throw cause instanceof NothingHappenedError ? cause : refused(messageOf(cause), cause);
  }
}

/** An irreversible call has a person's signature, which is what the tool asks for. Any other may have none. */
export async function checkApproval(
  { reversibility = "irreversible", externallyVisible, fetches, escalate }: Partial<AnyTool>,
  args: unknown,
  needsApproval: () => unknown,
): Promise<void> {
  // A fetch of a known address is free, whatever its class.
  if (!fetches && (reversibility === "irreversible" || externallyVisible)) return;
  const raised = escalate?.(args);
  if (raised === true || raised === "irreversible" || !(await needsApproval())) return;
  throw refused(
    `its needsApproval asks for a person, but this call may run without one. The operator must make such calls irreversible, with \`escalate\``,
  );
}

/** The application's context for the run, with the plan's over it. A plan with none leaves it the same object. */
export function appContext(ofRun: unknown, { context }: ToolContext): unknown {
  if (!context) return ofRun;
  if (!isObject(ofRun)) return context;
  const holderOf = (key: PropertyKey): object => (Object.hasOwn(context, key) ? context : ofRun);
  // A view, since a copy would lose what a tool writes. Its own target is empty, as the run's object may be frozen.
  return new Proxy(Object.create(Object.getPrototypeOf(ofRun) as object) as object, {
    get(_, key) {
      const value: unknown = Reflect.get(holderOf(key), key);
      // Only the object itself can reach its private fields.
      const isMethod = typeof value === "function" && key !== "constructor" && !Object.hasOwn(ofRun, key);
      return isMethod && Object.getPrototypeOf(ofRun) !== Object.prototype ? value.bind(ofRun) : value;
    },
    set: (_, key, value) => Reflect.set(ofRun, key, value),
    deleteProperty: (_, key) => Reflect.deleteProperty(ofRun, key),
    has: (_, key) => key in holderOf(key),
    ownKeys: () => [...new Set([...Reflect.ownKeys(ofRun), ...Object.keys(context)])],
    getOwnPropertyDescriptor(_, key) {
      const found = Reflect.getOwnPropertyDescriptor(holderOf(key), key);
      return found && { ...found, configurable: true };
    },
  });
}
