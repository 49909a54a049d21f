import { randomUUID } from "node:crypto";
import { z } from "zod/v4";
import { InputError, requesterName, type Orchestrator } from "../../internal.js";
import { fingerprintOf } from "../task/agent-plans.js";
import { resume } from "../task/conversation.js";
import type { TaskOptions } from "../task/task.js";

// From a thread, and the options of one run, to the task that the run works on.

export type PlanMiddlewareOptions = Omit<TaskOptions, "request">;
export type PlanFor = Pick<TaskOptions, "tenant" | "requester" | "context" | "conversation">;

interface Configurable {
  thread_id?: string | number;
  checkpoint_ns?: string;
  planId?: string;
  planFor?: PlanFor;
}

/** What a LangGraph checkpoint keeps to find a task again. Everything else is in the store. */
export const taskRefSchema = z.object({
  task: z.string(),
  planId: z.string().optional(),
  isBound: z.boolean(),
  earlier: z.array(z.string()).optional(),
  /** Set if the turn began with a plan that the agent must be told of. */
  recap: z.boolean().optional(),
  planFor: z.custom<PlanFor>().optional(),
});
export type TaskRef = z.infer<typeof taskRefSchema>;

/** Each agent in a graph has its own. One that runs inside a tool's call has none, since no later turn comes back to it. */
function conversationOf({
  thread_id: thread,
  checkpoint_ns: namespace = "",
}: Configurable): string | undefined {
  const parents = namespace
    .split("|")
    .slice(0, -1)
    .map((part) => part.split(":")[0]!);
  if (thread === undefined || parents.includes("tools")) return undefined;
  const name = [thread, ...parents].join("/");
  return /^[\w.:@/-]{1,200}$/.test(name) ? name : fingerprintOf(name);
}

const otherTenant = (): Error =>
  new InputError("This thread has a task of another tenant. Give each tenant's threads ids of their own.");

/** A resume need not name the tenant, but may not name another. Throws InputError. */
export function checkTenant(ref: TaskRef, configurable: object | undefined): void {
  const { planFor } = (configurable ?? {}) as Configurable;
  if (planFor?.tenant !== undefined && planFor.tenant !== ref.planFor?.tenant) throw otherTenant();
}

/** The task for a new message. `unfinished` is the last one, if it paused or left a plan open. */
export async function startRef(
  orchestrator: Orchestrator,
  options: PlanMiddlewareOptions,
  configurable: Configurable = {},
  unfinished: TaskRef | undefined,
): Promise<TaskRef> {
  const {
    tenant,
    requester,
    context,
    conversation = conversationOf(configurable),
  } = { ...options, ...configurable.planFor };
  if (unfinished && unfinished.planFor?.tenant !== tenant) throw otherTenant();
  // Only the name goes into the checkpoint, of whatever record the application keeps of its user.
  const planFor = {
    tenant,
    requester: requester === undefined ? undefined : requesterName(requester),
    context,
    conversation,
  };
  const planId = configurable.planId ?? options.plan;
  const fresh = { task: randomUUID(), isBound: planId !== undefined, planFor };
  if (planId !== undefined) return { ...fresh, planId };
  if (conversation === undefined) return { ...(unfinished ?? fresh), planFor };
  if (unfinished?.isBound) return { ...fresh, isBound: true, planId: unfinished.planId };
  const { planId: open, earlier } = await resume(orchestrator, { ...options, tenant, conversation });
  // A plan that ended in its own turn is in the messages, so only one that ended since is news.
  const missed = unfinished && earlier;
  return { ...fresh, planId: open, earlier, recap: (open ?? missed) !== undefined };
}
