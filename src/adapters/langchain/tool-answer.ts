import { ToolMessage, type ToolCall } from "@langchain/core/messages";
import { Command, isCommand } from "@langchain/langgraph";
import { isObject, type LangChainOutput } from "../../internal.js";
import { holdsWhole, type AgentReply } from "../task/reply.js";
import type { Notes } from "./own-turns.js";

/** What a LangChain tool returned, and the result that was made of it. */
export interface Returned {
  output: LangChainOutput;
  result: unknown;
}

const BLOCK_TYPES = /^(?:text|image|image_url|audio|input_audio|video|file|document|text-plain)$/;

const areBlocks = (content: unknown): content is ToolMessage["content"] =>
  Array.isArray(content) &&
  content.length > 0 &&
  content.every((each) => isObject(each) && BLOCK_TYPES.test(each.type as string));

/** The answer to a call. What the tool returned goes on as it is, unless the gate has masked or left out a part of it. */
export function answerOf(
  { id = "", name }: ToolCall,
  reply: AgentReply,
  returned: Returned | undefined,
): ToolMessage | Command {
  const { status, delegated, findings, content: blocks } = reply;
  const { content, artifact } = returned?.output ?? {};
  const isIntact = holdsWhole(reply, returned);
  const own = ToolMessage.isInstance(content) ? content : undefined;
  const given = own?.content ?? content;
  const message = new ToolMessage({
    tool_call_id: id,
    name,
    content: isIntact && areBlocks(given) ? given : reply.text,
    status: reply.isError ? "error" : "success",
    artifact: artifact ?? own?.artifact ?? (blocks?.some(({ type }) => type !== "text") ? blocks : undefined),
    response_metadata: {
      asplanned: { status, delegated } satisfies Notes,
      ...(findings && { asplannedFindings: findings }),
    },
  });
  if (!isCommand(content)) return message;
  const { graph, goto, update } = content;
  if (isIntact) {
    for (const each of [(update as { messages?: unknown } | undefined)?.messages].flat())
      if (ToolMessage.isInstance(each) && each.tool_call_id === id)
        each.response_metadata = { ...each.response_metadata, ...message.response_metadata };
    return content;
  }
  return new Command({ graph, goto, update: { ...(update as object), messages: [message] } });
}
