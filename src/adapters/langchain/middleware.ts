import { randomUUID } from "node:crypto";
import { AIMessage, ToolMessage } from "@langchain/core/messages";
import { Command, GraphInterrupt, interrupt } from "@langchain/langgraph";
import { createMiddleware, type AgentMiddleware } from "langchain";
import QuickLRU from "quick-lru";
import { z } from "zod";
import { getOrCreate, type Orchestrator, type PlanStatus } from "../../internal.js";
import { PROPOSE } from "../task/offers.js";
import { refusal, type Pause, type Reply } from "../task/reply.js";
import { Task, type TaskOptions } from "../task/task.js";
import { offeredTools } from "./offered-tools.js";
import { originOf } from "./transcript.js";

export type PlanMiddlewareOptions = Omit<TaskOptions, "request">;

/** All that a checkpoint holds of a task. The rest is in the store. */
const markSchema = z.object({ task: z.string(), planId: z.string().optional(), isBound: z.boolean() });
type Mark = z.infer<typeof markSchema>;

const stateSchema = z.object({
  _asplanned: markSchema.nullish(),
  /** How the agent's last plan ended. Null if it needed none. */
  planOutcome: z
    .object({ id: z.string(), status: z.custom<PlanStatus>(), reason: z.string().optional() })
    .nullish(),
});

function keyOf({ task, planId }: Mark): string {
  return `${task} ${planId}`;
}

const announced = new WeakMap<Task, string>();

/** Siblings that wait on one request make one interrupt. The call is made again on resume, and the store answers it. */
function pauseGraph(task: Task, pause: Pause): never {
  if (announced.get(task) === pause.request.digest) throw new GraphInterrupt([]);
  announced.set(task, pause.request.digest);
  // `interrupt` returns the values of earlier resumes before it throws. None of them decides anything.
  for (;;) interrupt(pause);
}

/** Puts a `createAgent` agent under an approved plan. List it last: it answers each tool call itself. */
export function planMiddleware(
  orchestrator: Orchestrator,
  options: PlanMiddlewareOptions = {},
): AgentMiddleware<typeof stateSchema, undefined, unknown> {
  // The tasks under way in this process. One that is missing is made again from its mark.
  const tasks = new QuickLRU<string, Task>({ maxSize: 1000 });
  const taskOf = (mark: Mark): Task => {
    const { planId, isBound } = mark;
    const plan = isBound ? planId : undefined;
    return getOrCreate(tasks, keyOf(mark), () => new Task(orchestrator, { ...options, plan }, { planId }));
  };
  const markOf = ({ _asplanned }: z.infer<typeof stateSchema>): Mark => {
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
      const task = taskOf(markOf(request.state));
      const tools = await offeredTools(orchestrator, await task.offers(), request.tools);
      const systemMessage = request.systemMessage.concat(`\n\n${await task.instructions()}`);
      return handler({ ...request, tools, systemMessage });
    },

    // The next handler would run the agent's own copy of the tool, so it is never called.
    async wrapToolCall({ toolCall, state }) {
      const { id = "", name, args } = toolCall;
      const mark = markOf(state);
      const task = taskOf(mark);
      const turn = state.messages.findLast((message) => AIMessage.isInstance(message));
      const siblings = turn?.tool_calls ?? [];
      const isSecondPlan = name === PROPOSE && siblings.find((call) => call.name === PROPOSE)?.id !== id;
      const reply: Reply = isSecondPlan
        ? refusal("Propose one plan at a time.")
        : await task.call(name, args, {
            key: `${mark.task} ${turn?.id} ${id}`,
            turnSize: siblings.length,
            origin: () => originOf(state.messages),
          });

      const hasNewPlan = name === PROPOSE && !isSecondPlan && task.planId !== mark.planId;
      if (reply.pause ?? hasNewPlan) tasks.delete(keyOf(mark));
      if (reply.pause) pauseGraph(task, reply.pause);
      const message = new ToolMessage({
        tool_call_id: id,
        name,
        content: reply.text,
        status: reply.isError ? "error" : "success",
        artifact: reply.content?.some(({ type }) => type !== "text") ? reply.content : undefined,
      });
      if (!hasNewPlan) return message;
      return new Command({ update: { messages: [message], _asplanned: { ...mark, planId: task.planId } } });
    },

    async afterAgent({ _asplanned: mark }) {
      if (!mark) return undefined;
      const task = taskOf(mark);
      tasks.delete(keyOf(mark));
      const outcome = await task.finish();
      if (!outcome) return { _asplanned: null };
      const { id, status, reason, request } = outcome;
      // A plan that still waits for a person stays with the thread, so that the next message cannot get around it.
      return { _asplanned: request ? mark : null, planOutcome: { id, status, reason } };
    },
  });
}
