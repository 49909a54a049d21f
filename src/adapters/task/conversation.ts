import type { Orchestrator } from "../../internal.js";
import { isOpen } from "./agent-plans.js";

export interface Conversation {
  conversation: string;
  agent?: string | undefined;
  tenant?: string | undefined;
}

/** What a new task of a conversation starts from. */
export interface Resumed {
  /** The plan that goes on. */
  planId?: string | undefined;
  earlier?: string[] | undefined;
}

/** The agent's latest plans in a conversation, newest first. */
export async function plansOf(
  orchestrator: Orchestrator,
  { conversation, agent: named, tenant }: Conversation,
): Promise<{ id: string; isOpen: boolean }[]> {
  const { agent } = await orchestrator.investigate({ agent: named });
  const listed = await orchestrator.list({ conversation, tenant });
  return listed.flatMap((entry) =>
    entry.kind === "plan" && entry.agent === agent ? { id: entry.id, isOpen: isOpen(entry) } : [],
  );
}

/** A plan that is open goes on. One that has ended leaves the next a budget of its own, and is only told of. */
export async function resume(orchestrator: Orchestrator, conversation: Conversation): Promise<Resumed> {
  const plans = await plansOf(orchestrator, conversation);
  // An earlier one is open again once it is renewed.
  const open = plans.find((plan) => plan.isOpen);
  return open ? { planId: open.id } : { earlier: plans[0] && [plans[0].id] };
}
