import type { z as z3 } from "zod/v3";
import type { z } from "zod/v4";
import type { ToolFacts } from "../plan/tool-contract.js";
import type { Json, JsonObject } from "../util/json.js";

export interface ToolProgress {
  progress: number;
  total?: number;
  message?: string;
  /** The message is a line that the tool has printed, which the command shows as it comes. */
  isOutput?: boolean;
}

/** What an agent's SDK would have given a tool of its own, for a call that the agent made. */
export interface HostCall {
  sdk: string;
  options: object;
  /** The id of the model's call. A call that a planning function makes has none. */
  callId?: string;
  /** Takes the tool's output as the SDK has it, beside the result that is stored. */
  onOutput?(this: void, output: unknown, result: unknown): void;
}

export interface ToolContext {
  /** The same for every attempt at one call, in any process. Pass it on to the service. */
  readonly idempotencyKey: string;
  /** Aborts when the call times out. */
  readonly signal: AbortSignal;
  /** Absent while a planner investigates. */
  readonly planId: string | undefined;
  readonly step: string | undefined;
  /** Whether this call counts as a write, which `escalate` may make a read's. */
  readonly isWrite: boolean;
  /** As the application gave them for the plan. */
  readonly tenant: string | undefined;
  readonly context: JsonObject | undefined;
  /** For the tools that were made for an SDK. */
  readonly host: HostCall | undefined;
  /** Stores what `undo` will need. Await it before acting. */
  saveForUndo(this: void, data: Json): Promise<void>;
  progress(this: void, update: ToolProgress): void;
  /** Hands MCP content blocks to a live caller along with the result. They are not journalled. */
  present(this: void, content: JsonObject[]): void;
}

/** What `reconcile` found out. Returning nothing means that it cannot tell. */
export type Reconciliation = { outcome: "done"; result?: unknown } | { outcome: "not-done" };

/**
 * Marks a value whose type is `ToolDefinition`. That type does not tell the tool's class, so it cannot satisfy
 * `UndoRule`, and is accepted by this key instead. The key does not exist at run time.
 */
export interface TypedTool {
  readonly "~typed"?: never;
}

/** A tool that may be undoable needs an `undo`. */
export type UndoRule = { reversibility?: "reversible" | "irreversible" } | { undo: object };

export interface ToolDefinition<Args = JsonObject, Result = unknown> extends ToolFacts<Args>, TypedTool {
  /** A zod schema, or a JSON Schema (draft-07 or 2020-12). */
  input: object;
  execute(args: Args, context: ToolContext): Result | Promise<Result>;
  /** Required for an undoable tool. `saved` is what `execute` gave to `saveForUndo`. */
  undo?(call: { args: Args; result: Result; saved?: Json }, context: ToolContext): unknown;
  /** Looks up whether a call with an unknown outcome took effect. */
  reconcile?(
    call: { args: Args },
    context: ToolContext,
  ): Reconciliation | undefined | Promise<Reconciliation | undefined>;
}

/** A tool whose argument and result types no longer matter, as in a list of tools. */
// oxlint-disable-next-line typescript/no-explicit-any -- handlers take their arguments contravariantly
export type AnyTool = ToolDefinition<any, any>;

type ArgsOf<Schema> = Schema extends z.core.$ZodType
  ? z.output<Schema>
  : Schema extends z3.ZodTypeAny
    ? z3.output<Schema>
    : JsonObject;

/** Types a tool's handlers from its schema. */
export function defineTool<Schema extends object, Result>(
  tool: (ToolDefinition<ArgsOf<Schema>, Result> & { input: Schema } & UndoRule) | TypedTool,
): ToolDefinition<ArgsOf<Schema>, Result> {
  return tool as AnyTool;
}
