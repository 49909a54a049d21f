import {
  BaseChatModel,
  type BaseChatModelCallOptions,
  type BindToolsInput,
} from "@langchain/core/language_models/chat_models";
import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import type { ChatResult } from "@langchain/core/outputs";
import { convertToOpenAITool } from "@langchain/core/utils/function_calling";
import { spellOut, type ScriptedReply } from "./scripted-reply.js";

/** A reply, or a function that makes one from what the model was sent. */
export type ScriptedTurn =
  | ScriptedReply
  | ((messages: BaseMessage[]) => ScriptedReply | Promise<ScriptedReply>);

export interface ScriptedRequest {
  messages: BaseMessage[];
  /** The text of all the messages. */
  text: string;
  /** The names of the functions on offer. */
  tools: string[];
}

interface CallOptions extends BaseChatModelCallOptions {
  tools?: BindToolsInput[];
}

const tokensIn = (text: string): number => Math.ceil(text.length / 4);

/** A LangChain chat model that answers each request with the next turn of a script. */
export class ScriptedModel extends BaseChatModel<CallOptions> {
  readonly requests: ScriptedRequest[] = [];
  readonly #script: readonly ScriptedTurn[];

  constructor(script: readonly ScriptedTurn[]) {
    super({});
    this.#script = [...script];
  }

  /** How many turns have not been played. */
  get remaining(): number {
    return Math.max(0, this.#script.length - this.requests.length);
  }

  _llmType(): string {
    return "scripted";
  }

  override bindTools(
    tools: BindToolsInput[],
    options?: Partial<CallOptions>,
  ): ReturnType<this["withConfig"]> {
    return this.withConfig({ ...options, tools }) as ReturnType<this["withConfig"]>;
  }

  async _generate(messages: BaseMessage[], options: this["ParsedCallOptions"]): Promise<ChatResult> {
    const sent = messages.map((message) => message.text).join("\n\n");
    const tools = (options.tools ?? []).map((tool) => convertToOpenAITool(tool).function.name);
    const number = this.requests.push({ messages, text: sent, tools });
    const turn = this.#script[number - 1];
    if (turn === undefined) {
      throw new Error(
        `The script has run out: it has no turn for request ${number}, which ends with: ${messages.at(-1)?.text}`,
      );
    }
    const { text, calls } = spellOut(typeof turn === "function" ? await turn(messages) : turn);
    const [input, output] = [tokensIn(sent), tokensIn(text + JSON.stringify(calls))];
    const message = new AIMessage({
      content: text,
      tool_calls: calls.map(({ name, args }, index) => ({
        type: "tool_call",
        id: `call_${number}_${index + 1}`,
        name,
        args: structuredClone(args),
      })),
      usage_metadata: { input_tokens: input, output_tokens: output, total_tokens: input + output },
    });
    return { generations: [{ text, message }] };
  }
}

/** A model for tests, which needs no key or network. */
export function scriptedModel(script: readonly ScriptedTurn[]): ScriptedModel {
  return new ScriptedModel(script);
}
