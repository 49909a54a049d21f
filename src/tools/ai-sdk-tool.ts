import { InputError } from "../util/errors.js";
import { copyJson, isObject, jsonEqual, type JsonObject } from "../util/json.js";
import type { ToolContext, ToolDefinition, UndoRule } from "./define-tool.js";
import {
  appContext,
  beforeHandler,
  changesArguments,
  checkApproval,
  refused,
  type SdkToolFacts,
} from "./sdk-tool.js";

/** The part of a Vercel AI SDK tool that is used here, so that the SDK itself need not be loaded. */
export interface AiSdkTool {
  type?: string | undefined;
  description?: unknown;
  inputSchema: unknown;
  outputSchema?: unknown;
  needsApproval?: boolean | ((input: never, options: never) => unknown) | undefined;
  execute?: ((input: never, options: never) => unknown) | undefined;
}

export type AiSdkToolSet = Readonly<Record<string, AiSdkTool>>;

/** Version 7 of the SDK calls the context `context`. */
interface ExecutionOptions {
  experimental_context?: unknown;
  context?: unknown;
}

/** The answer of the SDK's own schemas has an `error`, and that of a Standard Schema has `issues`. */
type Validate = (
  value: unknown,
) => Promise<{ value?: unknown; error?: Error; issues?: { message: string }[] }>;

interface Schema {
  jsonSchema?: object;
  validate?: Validate;
  "~standard"?: { vendor: string; validate: Validate; jsonSchema?: { input(options: object): object } };
}

/** What the SDK uses around a call. An agent's copy of the tool keeps them. */
const TRAITS = [
  "title",
  "metadata",
  "providerOptions",
  "inputExamples",
  "contextSchema",
  "toModelOutput",
  "onInputStart",
  "onInputDelta",
  "onInputAvailable",
];

export function isAiSdkTool(value: unknown): value is AiSdkTool {
  return isObject(value) && "inputSchema" in value && !("input" in value);
}

export function isAiSdkToolSet(value: unknown): value is AiSdkToolSet {
  const tools = isObject(value) ? Object.values(value) : [];
  return tools.length > 0 && tools.every(isAiSdkTool);
}

/** The gate parses with a zod schema itself. Of any other it has the JSON Schema, and `validate` is left to check. */
function readSchema(given: unknown): { schema: object | undefined; validate?: Validate | undefined } {
  const isLazy = typeof given === "function" && !("~standard" in given);
  const own = ((isLazy ? given() : given) ?? {}) as Schema;
  const standard = own["~standard"];
  if (standard?.vendor === "zod") return { schema: own };
  const schema = standard ? standard.jsonSchema?.input({ target: "draft-07" }) : own.jsonSchema;
  return { schema: schema && "then" in schema ? undefined : schema, validate: (standard ?? own).validate };
}

async function checkUnchanged(validate: Validate, args: JsonObject): Promise<void> {
  const { value, error, issues } = await validate(copyJson(args));
  const problems = error ? [error] : issues;
  if (problems) throw refused(problems.map(({ message }) => message).join("; "));
  if (!jsonEqual(copyJson(value), args)) throw changesArguments();
}

function optionsOf(context: ToolContext): object {
  const { host, idempotencyKey, signal } = context;
  const given: ExecutionOptions = host?.sdk === "ai-sdk" ? host.options : {};
  return {
    messages: [],
    ...given,
    toolCallId: host?.callId ?? idempotencyKey,
    abortSignal: signal,
    experimental_context: appContext(given.experimental_context, context),
    context: appContext(given.context, context),
    asplanned: context,
  };
}

/** The result of a tool that streams is its last value. */
async function resultOf(output: unknown, { progress }: ToolContext): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(output))) return output;
  let last: unknown;
  let count = 0;
  for await (last of output as AsyncIterable<unknown>) progress({ progress: ++count });
  return last;
}

/** An existing tool of the Vercel AI SDK, with its name and what the operator knows about it. Without a class it is irreversible. */
export function fromAiSdk<Args = JsonObject, Result = unknown>(
  tool: AiSdkTool,
  facts: SdkToolFacts<Args, Result> & { name: string } & UndoRule,
): ToolDefinition<Args, Result> {
  if (!isAiSdkTool(tool) || typeof facts?.name !== "string")
    throw new InputError(
      "An AI SDK tool has no name: list it as { name: tool }, or as fromAiSdk(tool, { name }).",
    );
  const { execute, needsApproval, description } = tool;
  if (tool.type === "provider" || !execute)
    throw new InputError(
      `${facts.name} ${execute ? "is defined by a provider" : "has no execute"}, so its calls cannot be guarded. Leave it out of the orchestrator's tools.`,
    );
  const { schema, validate } = facts.input ? { schema: facts.input } : readSchema(tool.inputSchema);
  if (!schema)
    throw new InputError(
      `${facts.name} has no JSON Schema that can be read now. Give fromAiSdk its \`input\`.`,
    );
  const known: typeof facts = { ...facts, ...(needsApproval === true && { escalate: () => true }) };
  return {
    description: typeof description === "string" ? description : undefined,
    output: readSchema(tool.outputSchema).schema,
    ...known,
    input: schema,
    sdk: {
      name: "ai-sdk",
      traits: Object.fromEntries(Object.entries(tool).filter(([key]) => TRAITS.includes(key))),
    },
    async execute(args, context) {
      const options = optionsOf(context) as never;
      await beforeHandler(async () => {
        if (validate) await checkUnchanged(validate, args as JsonObject);
        if (typeof needsApproval === "function")
          await checkApproval(known, args, () => needsApproval(copyJson(args) as never, options));
      });
      const result = await resultOf(execute.call(tool, args as never, options), context);
      if (context.host?.sdk === "ai-sdk") context.host.onOutput?.(result, result);
      return result as Result;
    },
  };
}
