import { z } from "zod/v4";
import { InputError, messageOf, NothingHappenedError, OutcomeUnknownError } from "../util/errors.js";
import { dataOrText } from "../util/exact-json.js";
import type { JsonObject } from "../util/json.js";
import type { ToolContext, ToolDefinition, UndoRule } from "./define-tool.js";
import { appContext } from "./sdk-tool.js";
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

/** What a LangChain tool returned. `content` may be a message or a `Command`. */
export interface LangChainOutput {
  content: unknown;
  artifact?: unknown;
}

interface GraphConfig {
  toolCallId?: string;
  signal?: AbortSignal;
  configurable?: object;
  context?: object;
}

interface Invocable {
  responseFormat?: string;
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
 * A view of the tool keeps its callbacks, and hands `input` to its function as it is. Only that function is told of the
 * `call`, since `invoke` would then turn its result into text.
 * LangChain has no public way to skip the parse, and `_call` must run on the tool itself to reach its private fields.
 */
async function invokeExactly(
  tool: Invocable,
  input: unknown,
  config: object,
  call: object,
): Promise<LangChainOutput> {
  if (!tool._call) {
    if ((input as JsonObject | undefined)?.type === "tool_call")
      throw new NothingHappenedError('LangChain would read arguments of type "tool_call" as another call');
    return { content: await tool.invoke(input, config) };
  }
  const view = Object.create(tool, {
    schema: { value: {} },
    responseFormat: { value: "content" },
    _call: {
      value: (_: unknown, run: unknown, given: object) => tool._call!(input, run, { ...given, ...call }),
    },
  }) as Invocable;
  const output = await view.invoke(input, config);
  if (tool.responseFormat !== "content_and_artifact") return { content: output };
  if (Array.isArray(output) && output.length === 2) return { content: output[0], artifact: output[1] };
  throw new OutcomeUnknownError("the tool gave no pair of content and artifact");
}

/** Inside an agent, a tool gets what the graph would have given it. The plan's own context outweighs the graph's. */
function configOf(toolContext: ToolContext): GraphConfig {
  const { signal, idempotencyKey, tenant, context, host } = toolContext;
  const graph: GraphConfig = host?.sdk === "langchain" ? host.options : {};
  return {
    toolCallId: idempotencyKey,
    ...graph,
    signal,
    configurable: { ...graph.configurable, idempotencyKey, ...(tenant !== undefined && { tenant }) },
    ...(context && { context: appContext(graph.context, toolContext) as object }),
  };
}

/** What a `Command` tells the model or, if it tells nothing, what it changes. */
function contentIn(output: unknown): unknown {
  const { lg_name: name, update } = (output ?? {}) as { lg_name?: string; update?: { messages?: unknown } };
  if (name !== "Command") return output;
  return [update?.messages].flat().findLast((message) => isToolMessage(message)) ?? update ?? null;
}

function isToolMessage(value: unknown): value is { status?: unknown; content: unknown } {
  return (
    typeof (value as JsonObject | undefined)?.tool_call_id === "string" && "content" in (value as object)
  );
}

function resultOf(given: unknown): unknown {
  const output = contentIn(given);
  const content = isToolMessage(output) ? output.content : output;
  if (isToolMessage(output) && output.status === "error")
    throw new Error(typeof content === "string" ? content : JSON.stringify(content));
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
    async execute(args, context) {
      const { signal, host } = context;
      const input = isText ? (args as JsonObject).input : args;
      const config = configOf(context);
      const toolCall = { type: "tool_call", id: config.toolCallId, name: tool.name, args };
      try {
        const output = await invokeExactly(tool, input, config, { toolCall });
        const result = resultOf(output.content);
        if (host?.sdk === "langchain") host.onOutput?.(output, result);
        return result as Result;
      } catch (cause) {
        // LangChain stops waiting at an abort, and the function carries on.
        if (signal.aborted) throw new OutcomeUnknownError(messageOf(cause), { cause });
        throw cause;
      }
    },
  };
}
