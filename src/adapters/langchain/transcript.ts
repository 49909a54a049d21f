import { AIMessage, HumanMessage, ToolMessage, type BaseMessage } from "@langchain/core/messages";
import { dataOrText, type Finding, type JsonObject } from "../../internal.js";
import type { Origin } from "../task/agent-plans.js";
import { Findings } from "../task/findings.js";
import { isPlanFunction } from "../task/function-specs.js";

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
    if (!ToolMessage.isInstance(message)) continue;
    // A planning function's text repeats the agent's own words, so it is the source of no value.
    for (const made of (message.response_metadata.asplannedFindings ?? []) as Finding[]) findings.add(made);
    const call = calls.get(message.tool_call_id);
    if (call && message.status !== "error" && !isPlanFunction(call.tool))
      findings.add({ ...call, result: dataOrText(message.text) });
  }
  return { request: said.join("\n\n") || undefined, findings: findings.all };
}
