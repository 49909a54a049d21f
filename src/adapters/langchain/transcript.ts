import { AIMessage, HumanMessage, ToolMessage, type BaseMessage } from "@langchain/core/messages";
import { dataOrText, type Finding, type JsonObject } from "../../internal.js";
import type { Origin } from "../task/agent-plans.js";
import { Findings } from "../task/findings.js";
import { FINISH, PROPOSE, STATUS } from "../task/function-specs.js";

/** These functions only repeat the agent's own plan, so their results do not count as the source of a value. */
const PLAN_ECHOING_FUNCTIONS = new Set([PROPOSE, STATUS, FINISH]);

/** What the person said and what tools answered. The messages are in the checkpoint anyway, so no copy is kept. */
export function originOf(messages: readonly BaseMessage[]): Origin {
  const said: string[] = [];
  const calls = new Map<string | undefined, Finding>();
  const findings = new Findings();
  for (const message of messages) {
    // LangChain stores a model's summary as a human message, and marks it with `lc_source`.
    if (HumanMessage.isInstance(message) && !message.additional_kwargs.lc_source) said.push(message.text);
    for (const { id, name, args } of (AIMessage.isInstance(message) && message.tool_calls) || [])
      calls.set(id, { tool: name, args: args as JsonObject });
    if (!ToolMessage.isInstance(message) || message.status === "error") continue;
    const call = calls.get(message.tool_call_id);
    if (call && !PLAN_ECHOING_FUNCTIONS.has(call.tool))
      findings.add({ ...call, result: dataOrText(message.text) });
  }
  return { request: said.join("\n\n") || undefined, findings: findings.all };
}
