import { z } from "zod/v4";
import { InputError, messageOf, NothingHappenedError, OutcomeUnknownError } from "../util/errors.js";
import { dataOrText } from "../util/exact-json.js";
import type { JsonObject } from "../util/json.js";
import type { ToolDefinition, UndoRule } from "./define-tool.js";
import { fromZod3, isZod3 } from "./zod3-schema.js";

/** The part of a LangChain tool that is used here, so that LangChain itself need not be loaded. */
export interface LangChainTool {
  name: string;
  description?: string;
  schema: unknown;
  invoke(input: unknown, config?: object): Promise<unknown>;
}

/** All of a definition but the schema and the function, which the LangChain tool has. */
export type LangChainToolFacts<Args = JsonObject, Result = unknown> = Partial<
  Omit<ToolDefinition<Args, Result>, "input" | "execute">
>;

interface Invocable {
  invoke(input: unknown, config: object): Promise<unknown>;
  _call?(input: unknown, ...rest: unknown[]): unknown;
}

export function isLangChainTool(value: unknown): value is LangChainTool {
  const tool = value as Partial<LangChainTool> | null | undefined;
  return typeof tool?.invoke === "function" && typeof tool.name === "string" && tool.schema !== undefined;
}

/** LangChain gives a tool that takes one string a schema that turns `{ input }` into that string. */
function takesString(schema: unknown): boolean {
  if (!isZod3(schema)) return false;
  const fields = (schema._def as { schema?: { shape?: object } }).schema?.shape;
  return Object.keys(fields ?? {}).join() === "input" && schema.safeParse({ input: "text" }).data === "text";
}

/**
 * `invoke` would parse the checked arguments again, and would unwrap any that look like a tool call.
 * A view of the tool keeps its callbacks and response format, and hands `input` to its function as it is.
 * LangChain has no public way to skip the parse, and `_call` must run on the tool itself to reach its private fields.
 */
function invokeExactly(tool: Invocable, input: unknown, config: object): Promise<unknown> {
  if (tool._call) {
    const view = Object.create(tool, {
      schema: { value: {} },
      _call: { value: (_: unknown, ...rest: unknown[]) => tool._call!(input, ...rest) },
    }) as Invocable;
    return view.invoke(input, config);
  }
  if ((input as JsonObject | undefined)?.type === "tool_call") {
    throw new NothingHappenedError('LangChain would read arguments of type "tool_call" as another call');
  }
  return tool.invoke(input, config);
}

function resultOf(output: unknown): unknown {
  const message = output as
    | { tool_call_id?: unknown; status?: unknown; content?: unknown }
    | null
    | undefined;
  const isMessage = typeof message?.tool_call_id === "string" && "content" in message;
  const content = isMessage ? message.content : output;
  if (isMessage && message.status === "error") {
    throw new Error(typeof content === "string" ? content : JSON.stringify(content));
  }
  return typeof content === "string" ? dataOrText(content) : content;
}

/** An existing LangChain tool, with what the operator knows about it. Without a class it is irreversible. */
export function fromLangChain<Args = JsonObject, Result = unknown>(
  tool: LangChainTool,
  facts: LangChainToolFacts<Args, Result> & UndoRule = {},
): ToolDefinition<Args, Result> {
  if (!isLangChainTool(tool)) {
    throw new InputError("fromLangChain needs a LangChain tool: one with a name, a schema and invoke()");
  }
  const { schema } = tool;
  const isText = takesString(schema);
  const structured = (): object => (isZod3(schema) ? fromZod3(schema) : (schema as object));
  return {
    name: tool.name,
    description: tool.description,
    ...facts,
    input: isText ? z.object({ input: z.string().optional() }) : structured(),
    async execute(args, { signal, idempotencyKey }) {
      const input = isText ? (args as JsonObject).input : args;
      const config = { signal, configurable: { idempotencyKey } };
      try {
        return resultOf(await invokeExactly(tool, input, config)) as Result;
      } catch (cause) {
        // LangChain stops waiting at an abort, and the function carries on.
        if (signal.aborted) throw new OutcomeUnknownError(messageOf(cause), { cause });
        throw cause;
      }
    },
  };
}
