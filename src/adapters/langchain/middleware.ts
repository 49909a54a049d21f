import { randomUUID } from "node:crypto";
import { AIMessage, ToolMessage } from "@langchain/core/messages";
import { Command, GraphInterrupt, interrupt } from "@langchain/langgraph";
import { createMiddleware, type AgentMiddleware } from "langchain";
import QuickLRU from "quick-lru";
import { z } from "zod/v4";
import { getOrCreate, type Orchestrator, type PlanStatus } from "../../internal.js";
import { PROPOSE } from "../task/function-specs.js";
import { refusal, type Pause, type AgentReply } from "../task/reply.js";
import { Task, type TaskOptions } from "../task/task.js";
import { modelTools } from "./model-tools.js";
import { originOf } from "./transcript.js";

export type PlanMiddlewareOptions = Omit<TaskOptions, "request">;

/** What a LangGraph checkpoint keeps to find a task again. Everything else is in the store. */
const taskRefSchema = z.object({ task: z.string(), planId: z.string().optional(), isBound: z.boolean() });
type TaskRef = z.infer<typeof taskRefSchema>;

const stateSchema = z.object({
  _asplanned: taskRefSchema.nullish(),
  /** How the agent's last plan ended. Null if it needed none. */
  planOutcome: z
    .object({ id: z.string(), status: z.custom<PlanStatus>(), reason: z.string().optional() })
    .nullish(),
});

function keyOf({ task, planId }: TaskRef): string {
  return `${task} ${planId}`;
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

/** Puts a `createAgent` agent under an approved plan. List it last: it answers each tool call itself. */
export function planMiddleware(
  orchestrator: Orchestrator,
  options: PlanMiddlewareOptions = {},
): AgentMiddleware<typeof stateSchema, undefined, unknown> {
  // The tasks under way in this process. One that is missing is recreated from its TaskRef.
  const tasks = new QuickLRU<string, Task>({ maxSize: 1000 });
  const taskOf = (ref: TaskRef): Task => {
    const { planId, isBound } = ref;
    const plan = isBound ? planId : undefined;
    return getOrCreate(tasks, keyOf(ref), () => new Task(orchestrator, { ...options, plan }, { planId }));
  };
  const refOf = ({ _asplanned }: z.infer<typeof stateSchema>): TaskRef => {
    if (!_asplanned)
      throw new Error("This run began without the plan middleware. Send the agent a new message.");
    return _asplanned;
  };

  return createMiddleware({
    name: "asplanned",
    stateSchema,

    beforeAgent({ _asplanned: unfinished }, { configurable }) {
      const planId = (configurable?.planId as string | undefined) ?? options.plan;
      const fresh = { task: randomUUID(), planId, isBound: planId !== undefined };
      return { _asplanned: planId === undefined ? (unfinished ?? fresh) : fresh, planOutcome: null };
    },

    async wrapModelCall(request, handler) {
      const task = taskOf(refOf(request.state));
      const tools = await modelTools(orchestrator, await task.functions(), request.tools);
      const systemMessage = request.systemMessage.concat(`\n\n${await task.instructions()}`);
      return handler({ ...request, tools, systemMessage });
    },

    // The next handler would run the agent's own copy of the tool, so it is never called.
    async wrapToolCall({ toolCall, state }) {
      const { id = "", name, args } = toolCall;
      const ref = refOf(state);
      const task = taskOf(ref);
      const turn = state.messages.findLast((message) => AIMessage.isInstance(message));
      const siblings = turn?.tool_calls ?? [];
      const isSecondPlan = name === PROPOSE && siblings.find((call) => call.name === PROPOSE)?.id !== id;
      const reply: AgentReply = isSecondPlan
        ? refusal("Propose one plan at a time.")
        : await task.call(name, args, {
            key: `${ref.task} ${turn?.id} ${id}`,
            turnSize: siblings.length,
            origin: () => originOf(state.messages),
          });

      const hasNewPlan = name === PROPOSE && !isSecondPlan && task.planId !== ref.planId;
      if (reply.pause ?? hasNewPlan) tasks.delete(keyOf(ref));
      if (reply.pause) pauseGraph(task, reply.pause);
      const message = new ToolMessage({
        tool_call_id: id,
        name,
        content: reply.text,
        status: reply.isError ? "error" : "success",
        artifact: reply.content?.some(({ type }) => type !== "text") ? reply.content : undefined,
        response_metadata: reply.findings && { asplannedFindings: reply.findings },
      });
      if (!hasNewPlan) return message;
      return new Command({ update: { messages: [message], _asplanned: { ...ref, planId: task.planId } } });
    },

    async afterAgent({ _asplanned: ref }) {
      if (!ref) return undefined;
      const task = taskOf(ref);
      tasks.delete(keyOf(ref));
      const outcome = await task.finish();
      if (!outcome) return { _asplanned: null };
      const { id, status, reason, request } = outcome;
      // A plan that still waits for a person stays with the thread, so that the next message cannot get around it.
      return { _asplanned: request ? ref : null, planOutcome: { id, status, reason } };
    },
  });
}
