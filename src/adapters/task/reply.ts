import {
  isObject,
  jsonEqual,
  textOf,
  type CallResult,
  type DueCall,
  type Finding,
  type Json,
  type JsonObject,
  type Outcome,
  type Request,
} from "../../internal.js";
import type { CurrentPlan } from "./agent-plans.js";
import { describePlan, NO_PLAN, UNTRUSTED } from "./words.js";

/** What waits for a person. It is for the application, and is never shown to the agent. */
export interface Pause {
  planId: string;
  request: Request;
}

/** The answer to one of an agent's calls. */
export interface AgentReply {
  text: string;
  isError: boolean;
  /** For a tool's call: what the gate made of it. */
  status?: CallResult["status"] | undefined;
  /** The same answer as data. */
  data?: Json | undefined;
  /** The same answer as MCP content blocks, from a tool that has them. */
  content?: JsonObject[] | undefined;
  /** The tools' calls that a planning function made. */
  findings?: Finding[] | undefined;
  /** The calls that a planning function leaves to the adapter to make, with the agent's reason if they are off the plan. */
  delegated?: { calls: DueCall[]; reason?: string } | undefined;
  /** Set when the call should be made again once a person has decided. */
  pause?: Pause | undefined;
}

export function refusal(text: string): AgentReply {
  return { text, isError: true };
}

export function callReply(answer: CallResult, planId: string | undefined): AgentReply {
  return { ...wordsFor(answer, planId), status: answer.status };
}

/** If the adapter does not make them, as when another middleware replaces this answer, the agent does. */
export function delegation(delegated: NonNullable<AgentReply["delegated"]>): AgentReply {
  return {
    text: "No call has been made yet. If no results follow, make the calls yourself.",
    isError: false,
    delegated,
  };
}

function wordsFor(answer: CallResult, planId: string | undefined): AgentReply {
  if (answer.status === "ok")
    return { text: textOf(answer.result), isError: false, data: answer.result, content: answer.content };
  if (answer.status === "invalid" && answer.result !== undefined)
    return {
      text: `${answer.message} The EARLIER call's result${answer.isStale ? ", from before your later changes" : ""}:\n${textOf(answer.result)}`,
      isError: answer.isStale ?? false,
    };
  const request = "request" in answer ? answer.request : undefined;
  const wasSent = answer.status === "failed" && answer.account !== undefined && answer.account !== "made";
  if (!request) return refusal(wasSent ? `The call failed: ${answer.message}` : answer.message);
  const text =
    answer.status === "failed"
      ? `The call failed: ${answer.message}\nA person must decide what became of it. Do not look for another way to do it.`
      : answer.message;
  return { ...refusal(text), pause: { planId: planId!, request } };
}

/** Where a plan stands. `more` follows the description. */
export function planReply(outcome: Outcome, more?: string): AgentReply {
  const { id, status, remaining, request } = outcome;
  const text = [describePlan(outcome), more].filter(Boolean).join("\n\n");
  return {
    text,
    isError: !["pending", "approved", "running", "completed"].includes(status),
    data: { id, status, remaining, message: text },
    pause: request && { planId: id, request },
  };
}

export function currentReply(current: CurrentPlan): AgentReply {
  if (current.kind === "plan") return planReply(current.outcome);
  return refusal(current.kind === "none" ? NO_PLAN : UNTRUSTED);
}

export function withNotes(reply: AgentReply, notes: readonly (string | undefined)[]): AgentReply {
  const text = [reply.text, ...notes.filter(Boolean)].join("\n\n");
  if (text === reply.text) return reply;
  // Some clients show their model only the data.
  return { ...reply, text, ...(isObject(reply.data) && { data: { ...reply.data, message: text } }) };
}

/** Whether the reply holds the whole of what the tool returned, with nothing masked or left out. */
export function holdsWhole({ status, data }: AgentReply, returned: { result: unknown } | undefined): boolean {
  if (!returned || status !== "ok") return false;
  return jsonEqual(data, JSON.parse(JSON.stringify(returned.result ?? null)) as Json);
}
