import type { BaseMessage } from "@langchain/core/messages";
import type { OpenAIClient } from "@langchain/openai";
import { argumentsOf } from "./reply.js";

type WireMessage = OpenAIClient.ChatCompletionMessage;
export type Convert = (this: unknown, message: WireMessage, response: unknown) => BaseMessage;

/** The method with which LangChain's chat-completions client reads a reply. */
export const CONVERTER = "_convertCompletionsMessageToBaseMessage";

/**
 * Left alone, the client drops the text of a refusal, and answers arguments that are not JSON by printing
 * advice to upgrade LangChain. Such arguments become null, which the planner sends back as it would any non-object.
 */
export function carefully(convert: Convert): Convert {
  return function (message, response) {
    const tool_calls = message.tool_calls?.map((call) => {
      if (!("function" in call)) return call;
      const args = JSON.stringify(argumentsOf(call.function.arguments) ?? null);
      return { ...call, function: { ...call.function, arguments: args } };
    });
    const converted = convert.call(this, { ...message, tool_calls }, response);
    converted.additional_kwargs.refusal = message.refusal;
    return converted;
  };
}
