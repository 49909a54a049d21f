import { AIMessage, ToolMessage } from "@langchain/core/messages";
import { Command, getCurrentTaskInput, GraphInterrupt, interrupt, isCommand } from "@langchain/langgraph";
import { createMiddleware, type AgentMiddleware, type ToolCallRequest } from "langchain";
import QuickLRU from "quick-lru";
import { z } from "zod/v4";
import { getOrCreate, type HostCall, type Orchestrator, type PlanStatus } from "../../internal.js";
import { isOpen } from "../task/agent-plans.js";
import type { TaskCallOptions } from "../task/dispatcher.js";
import { PROPOSE } from "../task/function-specs.js";
import { refusal, type Pause } from "../task/reply.js";
import { Task } from "../task/task.js";
import { ModelTools, replacedToolsIn } from "./model-tools.js";
import { forModel, kindOf, notesOn, ownTurn, readableIn } from "./own-turns.js";
import { nonStrict } from "./strict-mode.js";
import { checkTenant, startRef, taskRefSchema, type PlanMiddlewareOptions, type TaskRef } from "./thread.js";
import { answerOf, type Returned } from "./tool-answer.js";
import { originOf } from "./transcript.js";

const stateSchema = z.object({
  _asplanned: taskRefSchema.nullish(),
  /** Where the agent's last plan stands. Null if it needed none. */
  planOutcome: z
    .object({ id: z.string(), status: z.custom<PlanStatus>(), reason: z.string().optional() })
    .nullish(),
});

function keyOf({ task, planId }: TaskRef): string {
  return `${task} ${planId}`;
}

function refOf({ _asplanned }: z.infer<typeof stateSchema>, configurable: object | undefined): TaskRef {
  if (!_asplanned)
    throw new Error("This run began without the plan middleware. Send the agent a new message.");
  checkTenant(_asplanned, configurable);
  return _asplanned;
}

const announced = new WeakMap<Task, string>();

/**
 * Interrupts the graph, once for all parallel calls that wait on the same request. On resume each call is made
 * again, and its result then depends on the decision in the store.
 */
function pauseGraph(task: Task, pause: Pause): never {
  if (announced.get(task) === pause.request.digest) throw new GraphInterrupt([]);
  announced.set(task, pause.request.digest);
  // `interrupt` first returns the values of earlier resumes, and then throws. Those values are ignored.
  for (;;) interrupt(pause);
}

function callOptions(
  ref: TaskRef,
  { toolCall: { id }, state, runtime }: ToolCallRequest,
  turn: AIMessage | undefined,
  onOutput: HostCall["onOutput"],
): TaskCallOptions {
  const [kind, { hidden, reason }] = [kindOf(id), notesOn(turn)];
  // The graph's own keys would let a tool pause or write in the middle of its call.
  const configurable = Object.entries(runtime.configurable ?? {}).filter(
    ([key]) => !key.startsWith("__pregel"),
  );
  // A middleware is handed only the fields of its own schema.
  const { lg_tool_call: _, ...ofGraph } = getCurrentTaskInput<{ lg_tool_call?: unknown }>({
    configurable: runtime.configurable ?? {},
  });
  const options = {
    ...runtime,
    interrupt: undefined,
    configurable: Object.fromEntries(configurable),
    state: { ...ofGraph, ...state },
    toolCallId: id,
  };
  return {
    key: `${ref.task} ${turn?.id} ${id}`,
    turnSize: turn?.tool_calls?.length,
    origin: () => originOf(state.messages),
    host: { sdk: "langchain", options, onOutput },
    hidden,
    mayRead: readableIn(state.messages),
    reason,
    delegates: kind === "stopped" ? kind : true,
    ...(kind === "planned" && { isDue: true, series: turn?.id, mayRead: () => false }),
  };
}

/** Puts a `createAgent` agent under an approved plan. List it last: it answers each tool call itself. */
export function planMiddleware(
  orchestrator: Orchestrator,
  options: PlanMiddlewareOptions = {},
): AgentMiddleware<typeof stateSchema, undefined, unknown> {
  const modelTools = new ModelTools(orchestrator);
  // The tasks under way in this process. One that is missing is recreated from its TaskRef.
  const tasks = new QuickLRU<string, Task>({ maxSize: 1000 });
  const taskOf = (ref: TaskRef): Task => {
    const { planId, isBound, earlier, planFor } = ref;
    const settings = { ...options, ...planFor, plan: isBound ? planId : undefined };
    return getOrCreate(tasks, keyOf(ref), () => new Task(orchestrator, settings, { planId, earlier }));
  };

  return createMiddleware({
    name: "asplanned",
    stateSchema,
    tools: modelTools.markers,

    async beforeAgent({ _asplanned: unfinished }, { configurable }) {
      const ref = await startRef(orchestrator, options, configurable, unfinished ?? undefined);
      // The task of an earlier turn has that turn's requester.
      tasks.delete(keyOf(ref));
      await taskOf(ref).begin();
      return { _asplanned: ref, planOutcome: null };
    },

    async wrapModelCall(request, handler) {
      const ref = refOf(request.state, request.runtime.configurable);
      const task = taskOf(ref);
      const functions = await task.functions();
      const ask = async (withheld: string[]): Promise<AIMessage> => {
        const { tools, hidden } = await modelTools.offer(functions, request.tools, withheld);
        const own = await ownTurn(request.state.messages, task, hidden);
        if (own) return own;
        const notes = [await task.instructions(hidden), ...(ref.recap ? [await task.recap()] : [])];
        const systemMessage = request.systemMessage.concat(`\n\n${notes.join("\n\n")}`);
        const messages = forModel(request.messages);
        const turn = await handler({
          ...request,
          ...(await nonStrict(request)),
          tools,
          systemMessage,
          messages,
        });
        if (hidden.length > 0 && AIMessage.isInstance(turn)) turn.response_metadata.asplanned = { hidden };
        return turn;
      };
      return ask([]).catch((error: unknown) => {
        const replaced = replacedToolsIn(error);
        if (replaced.length === 0) throw error;
        return ask(replaced);
      });
    },

    // The next handler would run the agent's own copy of the tool, so it is never called.
    async wrapToolCall(request) {
      const { toolCall, state, runtime } = request;
      const { id, name, args } = toolCall;
      const ref = refOf(state, runtime.configurable);
      const task = taskOf(ref);
      const turn = state.messages.findLast((message) => AIMessage.isInstance(message));
      const isSecondPlan =
        name === PROPOSE && turn?.tool_calls?.find((call) => call.name === PROPOSE)?.id !== id;
      let returned: Returned | undefined;
      const receive = (output: unknown, result: unknown): void =>
        void (returned = { output, result } as Returned);
      // A `Command` reaches the state only when the turn is over, and the next call may need it.
      const endsSeries = (): boolean =>
        isCommand(returned?.output.content) || runtime.signal?.aborted === true;
      const reply = isSecondPlan
        ? refusal("Propose one plan at a time.")
        : await task.call(name, args, { ...callOptions(ref, request, turn, receive), endsSeries });

      const hasNewPlan = name === PROPOSE && !isSecondPlan && task.planId !== ref.planId;
      if (reply.pause ?? hasNewPlan) tasks.delete(keyOf(ref));
      if (reply.pause) pauseGraph(task, reply.pause);
      const answer = answerOf(toolCall, reply, returned);
      if (!hasNewPlan || !ToolMessage.isInstance(answer)) return answer;
      const next = { ...ref, planId: task.planId, earlier: undefined, recap: undefined };
      return new Command({ update: { messages: [answer], _asplanned: next } });
    },

    async afterAgent({ _asplanned: ref, messages }) {
      if (!ref) return undefined;
      const task = taskOf(ref);
      tasks.delete(keyOf(ref));
      // A plan may allow writes that it does not require. Only an agent that ends on a question may still want them.
      const outcome = await task.finish(/[?？؟]/.test(messages.at(-1)?.text ?? ""), readableIn(messages));
      if (!outcome) return { _asplanned: null };
      const { id, status, reason } = outcome;
      // A plan that is still open stays with the thread, so that the next message cannot get around it.
      return { _asplanned: isOpen(outcome) ? ref : null, planOutcome: { id, status, reason } };
    },
  });
}
