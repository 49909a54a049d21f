import type { Json, JsonObject } from "../util/json.js";
import { networkFetch } from "../util/network.js";
import { valueAt } from "../util/pointer.js";
import { TOO_LONG } from "./model-error.js";
import { argumentsOf } from "./reply.js";

/** About twice what a token holds of English or JSON. */
const MOST_BYTES_A_TOKEN = 8;

type Call = { function: { name: string; arguments: string } };
type Message = { reasoning?: string; tool_calls?: Call[] };
type Request = { model: string; messages: Message[]; tools?: Json };

function nativeMessage({ reasoning, tool_calls, ...rest }: Message): object {
  const calls = tool_calls?.map((call) => ({
    ...call,
    function: { ...call.function, arguments: argumentsOf(call.function.arguments) },
  }));
  return { ...rest, thinking: reasoning, tool_calls: calls };
}

/**
 * Whether Ollama dropped part of this chat-completions request to fit its context. It says nothing of that, and
 * only its own API, beside /v1, can be told to refuse instead.
 */
export async function wasCut(url: string, init: RequestInit, usage: Json | undefined): Promise<boolean> {
  const ask = (path: string, body?: object): Promise<JsonObject | undefined> =>
    networkFetch(new URL(`../../api/${path}`, url), {
      ...init,
      method: body ? "POST" : "GET",
      body: JSON.stringify(body),
    })
      .then((response) => response.json() as Promise<JsonObject>)
      .catch(() => undefined);

  const { model, messages, tools } = JSON.parse(init.body as string) as Request;
  const bytes = Buffer.byteLength(JSON.stringify(messages));
  const looksCut = Number(valueAt(usage, ["prompt_tokens"]) || Infinity) * MOST_BYTES_A_TOKEN < bytes;

  const loaded = (await ask("ps"))?.models as { name: string; context_length?: number }[] | undefined;
  const names = [model, `${model}:latest`].map((name) => name.toLowerCase());
  const context = loaded?.find(({ name }) => names.includes(name.toLowerCase()))?.context_length;
  if (!context) return looksCut;
  // The start of the request was pushed out while the reply was written.
  if (Number(valueAt(usage, ["total_tokens"])) > context) return true;
  // No token is shorter than a byte.
  if (Buffer.byteLength(init.body as string) <= context) return false;

  const strict = { truncate: false, stream: false, options: { num_predict: 1 } };
  const answer = await ask("chat", { model, tools, messages: messages.map(nativeMessage), ...strict });
  return answer?.done ? false : TOO_LONG.test(JSON.stringify(answer?.error ?? "")) || looksCut;
}
