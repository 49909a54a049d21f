import type { LanguageModelMiddleware, ModelMessage, Schema, Tool, ToolExecutionOptions, ToolSet } from "ai";
import { dataOrText, isObject, memoFor, type JsonObject, type Orchestrator } from "../../internal.js";
import { isPlanFunction, type FunctionSpec } from "../task/function-specs.js";
import { startTask, type TaskOptions } from "../task/task.js";
import { watchTurns, type Turn } from "./ai-sdk-turns.js";
import { keyOf, type SdkCall } from "./sdk-call.js";
import { SdkTask, type PlanSession } from "./sdk-task.js";

export interface PlanTools extends PlanSession {
  tools: ToolSet;
  /** For `wrapLanguageModel`. Without it, `run_plan` and `request_amendment` make no call. */
  middleware: LanguageModelMiddleware;
}

/** What the SDK's `jsonSchema` gives. It has no `validate`, so that the gate alone parses the arguments. */
function schemaOf(jsonSchema: JsonObject): Schema {
  return { [Symbol.for("vercel.ai.schema")]: true, jsonSchema, validate: undefined } as unknown as Schema;
}

/** Whether the application has just answered a request to approve this call. */
function isResumed({ messages, toolCallId }: ToolExecutionOptions): boolean {
  const partsOf = (message: ModelMessage | undefined): JsonObject[] =>
    (Array.isArray(message?.content) ? message.content : []) as unknown as JsonObject[];
  const answered = partsOf(messages.at(-1)).filter(({ type }) => type === "tool-approval-response");
  return answered.some(({ approvalId }) =>
    messages
      .flatMap(partsOf)
      .some((part) => part.approvalId === approvalId && part.toolCallId === toolCallId),
  );
}

/** The orchestrator's tools, and those for planning, for one job or one turn of a conversation. */
export async function planTools(orchestrator: Orchestrator, options: TaskOptions = {}): Promise<PlanTools> {
  const task = await startTask(orchestrator, options);
  const sdkTask = new SdkTask(orchestrator, task);
  const functions = await task.functions();
  const contracts = await task.tools();
  const names = functions.map(({ name }) => name);
  let latest: Turn | undefined;
  const turnOf = (id: string): Turn | undefined =>
    latest?.calls.some(({ toolCallId }) => toolCallId === id) ? latest : undefined;

  function callOf(id: string, name: string, args: unknown, given: ToolExecutionOptions): SdkCall {
    const offered = turnOf(id)?.offered;
    const hidden = offered && contracts.map((each) => each.name).filter((each) => !offered.includes(each));
    const host = { sdk: "ai-sdk", options: given };
    return { id, key: keyOf(options, id), name, args, hidden, host, signal: given.abortSignal };
  }

  /** The SDK asks about one call after another, so the first question is put for the whole turn. */
  const answersFor = memoFor<Turn, Map<string, Promise<boolean>>>(() => new Map());
  function needsPerson(name: string, args: unknown, given: ToolExecutionOptions): Promise<boolean> {
    const turn = turnOf(given.toolCallId);
    const answers = turn && answersFor(turn);
    if (answers?.size === 0)
      for (const { toolCallId, toolName, input } of turn!.calls) {
        const parsed = dataOrText(input.trim() || "{}");
        if (!names.includes(toolName) || !turn!.offered.includes(toolName) || !isObject(parsed)) continue;
        const answer = sdkTask.needsPerson(callOf(toolCallId, toolName, parsed, given));
        // After a fault the SDK asks about no other call.
        answer.catch(() => {});
        answers.set(toolCallId, answer);
      }
    return answers?.get(given.toolCallId) ?? sdkTask.needsPerson(callOf(given.toolCallId, name, args, given));
  }

  function toolOf({ name, description, parameters }: FunctionSpec): Tool {
    const sdk = contracts.find((each) => each.name === name)?.sdk;
    return {
      ...(sdk?.name === "ai-sdk" && sdk.traits),
      description,
      inputSchema: schemaOf(parameters),
      strict: false,
      // On a resume the SDK drops a call that no longer needs approval. The gate decides when it is run.
      needsApproval: (args, given) => isResumed(given) || needsPerson(name, args, given),
      async execute(args, given): Promise<unknown> {
        const reply = await sdkTask.answer(callOf(given.toolCallId, name, args, given));
        if (reply.status === "ok") return "output" in reply ? reply.output : reply.data;
        // Only a result may reach a tool's `toModelOutput`.
        if (reply.isError || !isPlanFunction(name)) throw new Error(reply.text);
        return reply.text;
      },
    };
  }

  return sdkTask.session({
    tools: Object.fromEntries(functions.map((spec) => [spec.name, toolOf(spec)])),
    middleware: watchTurns((turn) => (latest = turn)),
  });
}
