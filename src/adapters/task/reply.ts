import {
  textOf,
  type CallResult,
  type Finding,
  type Json,
  type JsonObject,
  type Outcome,
  type Request,
} from "../../internal.js";
import { describePlan } from "./words.js";

/** What waits for a person. It is for the application, and is never shown to the agent. */
export interface Pause {
  planId: string;
  request: Request;
}

/** The answer to one of an agent's calls. */
export interface AgentReply {
  text: string;
  isError: boolean;
  /** The same answer as data. */
  data?: Json | undefined;
  /** The same answer as MCP content blocks, from a tool that has them. */
  content?: JsonObject[] | undefined;
  /** The tools' calls that a planning function made. */
  findings?: Finding[] | undefined;
  /** Set when the call should be made again once a person has decided. */
  pause?: Pause | undefined;
}

export function refusal(text: string): AgentReply {
  return { text, isError: true };
}

export function callReply(answer: CallResult, planId: string | undefined): AgentReply {
  if (answer.status === "ok")
    return { text: textOf(answer.result), isError: false, data: answer.result, content: answer.content };
  if (answer.status === "invalid" && answer.result !== undefined)
    return { text: `${answer.message} Its result:\n${textOf(answer.result)}`, isError: false };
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
