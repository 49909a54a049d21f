import { InputError, messageOf } from "../util/errors.js";
import { dataOrText } from "../util/exact-json.js";
import { copyJson, isObject, jsonEqual, type Json, type JsonObject } from "../util/json.js";
import type { ToolContext, ToolDefinition, UndoRule } from "./define-tool.js";
import { invokeExactly } from "./openai-agents-invoke.js";
import {
  appContext,
  beforeHandler,
  changesArguments,
  checkApproval,
  refused,
  type SdkToolFacts,
} from "./sdk-tool.js";

interface Guardrail {
  name: string;
  run(data: never): Promise<{ behavior?: { type: string; message?: string } }>;
}

/** The part of an OpenAI Agents function tool that is used here, so that the SDK itself need not be loaded. */
export interface OpenAiAgentsTool {
  type: "function";
  name: string;
  description?: string;
  parameters: object;
  strict?: boolean;
  timeoutMs?: number;
  inputGuardrails?: Guardrail[];
  outputGuardrails?: Guardrail[];
  invoke(runContext: never, input: string, details?: never): Promise<unknown>;
  needsApproval?: (runContext: never, input: never, callId?: string) => unknown;
  isEnabled?: (runContext: never, agent: never) => unknown;
  customDataExtractor?: unknown;
}

/** The run that a call belongs to. */
export interface OpenAiAgentsRun {
  runContext?: { context: unknown };
  agent?: object | undefined;
  /** Stops the run once the call has been answered. */
  trip?(this: void, error: Error): void;
}

const TYPES = ["function", "hosted_tool", "computer", "shell", "apply_patch"];

/** True of the tools that cannot be guarded too, so that they are refused with the reason. */
export function isOpenAiAgentsTool(value: unknown): value is OpenAiAgentsTool {
  return isObject(value) && TYPES.includes(value.type as string) && "name" in value && !("execute" in value);
}

function takesNull(schema: Json): boolean {
  return (
    isObject(schema) &&
    ([schema.type].flat().includes("null") || (Array.isArray(schema.anyOf) && schema.anyOf.some(takesNull)))
  );
}

/** Strict mode requires every argument, and writes an optional one as nullable. A plan may leave those out. */
function loosened(strict: object): JsonObject {
  const schema = JSON.parse(JSON.stringify(strict)) as JsonObject;
  const properties = (schema.properties ?? {}) as Record<string, JsonObject>;
  for (const property of Object.values(properties)) if (takesNull(property)) property.default ??= null;
  const required = (schema.required ?? []) as string[];
  return { ...schema, required: required.filter((name) => properties[name]?.default === undefined) };
}

/** The SDK reads the null of an optional argument as its absence. */
function withoutNulls(value: unknown): Json {
  return JSON.parse(JSON.stringify(value), (_, part: unknown) => part ?? undefined) as Json;
}

function checkUnchanged(parsed: object, args: JsonObject): void {
  if (!jsonEqual(withoutNulls(parsed), withoutNulls(args))) throw changesArguments();
}

function putBack(parsed: object, args: JsonObject): void {
  for (const key of Object.keys(parsed)) Reflect.deleteProperty(parsed, key);
  Object.assign(parsed, args);
}

/** Outside an agent's run there is only the context. */
function runContextOf({ runContext }: OpenAiAgentsRun, context: ToolContext): object {
  const merged = appContext(runContext?.context ?? {}, context);
  if (!runContext) return { context: merged };
  if (!context.context) return runContext;
  return new Proxy(runContext, {
    get(target, key): unknown {
      const value: unknown = key === "context" ? merged : Reflect.get(target, key);
      // Its methods use private fields.
      return typeof value === "function" ? value.bind(target) : value;
    },
  });
}

/** What the first guardrail that objects has to say. One that throws objects too. */
async function objectionOf(
  guardrails: readonly Guardrail[] = [],
  data: object,
  { trip }: OpenAiAgentsRun,
): Promise<string | undefined> {
  for (const guardrail of guardrails) {
    try {
      const { behavior } = await guardrail.run(data as never);
      if (behavior?.type === "rejectContent") return behavior.message ?? "";
      if (behavior?.type === "throwException") throw new Error("it was triggered");
    } catch (cause) {
      const error = new Error(`The guardrail ${guardrail.name} stops the run: ${messageOf(cause)}`, {
        cause,
      });
      trip?.(error);
      return error.message;
    }
  }
  return undefined;
}

/** An existing function tool of OpenAI Agents, with what the operator knows about it. Without a class it is irreversible. */
export function fromOpenAiAgents<Args = JsonObject, Result = unknown>(
  tool: OpenAiAgentsTool,
  facts: SdkToolFacts<Args, Result> & UndoRule = {},
): ToolDefinition<Args, Result> {
  if (!isOpenAiAgentsTool(tool)) throw new InputError("fromOpenAiAgents needs a tool that tool() has made.");
  // Only an agent's tool has `on`. Its run could stop for an approval, and would then pass for a finished call.
  if (tool.type !== "function" || "on" in tool)
    throw new InputError(
      `${tool.name} is ${"on" in tool ? "an agent" : "not a function tool"}, so its calls cannot be guarded. Leave it out of the orchestrator's tools.`,
    );
  const { name, description, timeoutMs, parameters, isEnabled, needsApproval, customDataExtractor } = tool;
  return {
    name,
    description,
    timeoutMs,
    ...facts,
    input: facts.input ?? (tool.strict ? loosened(parameters) : parameters),
    sdk: { name: "openai-agents", traits: { isEnabled, customDataExtractor } },
    async execute(args, context) {
      const { host, signal, idempotencyKey } = context;
      const run: OpenAiAgentsRun = host?.sdk === "openai-agents" ? host.options : {};
      const runContext = runContextOf(run, context) as never;
      const [callId, input] = [host?.callId ?? idempotencyKey, JSON.stringify(args)];
      const toolCall = { type: "function_call", callId, name, arguments: input };
      const data = { context: runContext, agent: run.agent, toolCall };
      await beforeHandler(async () => {
        if (isEnabled && !(await isEnabled(runContext, run.agent as never)))
          throw refused("it is not enabled");
        await checkApproval(facts, args, () => needsApproval?.(runContext, copyJson(args) as never, callId));
        const objection = await objectionOf(tool.inputGuardrails, data, run);
        if (objection !== undefined) throw refused(objection);
        signal.throwIfAborted();
      });
      const output = await invokeExactly(
        (details) => tool.invoke(runContext, input, details as never),
        { toolCall, signal, asplanned: context },
        // With `input`, the gate has parsed the arguments already, and the SDK's second parse is dropped.
        (parsed) => (facts.input ? putBack : checkUnchanged)(parsed, args as JsonObject),
      );
      // The call has been made, so an objection can only keep its result back.
      const shown = (await objectionOf(tool.outputGuardrails, { ...data, output }, run)) ?? output;
      const result = typeof shown === "string" ? dataOrText(shown) : shown;
      if (host?.sdk === "openai-agents") host.onOutput?.(shown, result);
      return result as Result;
    },
  };
}
