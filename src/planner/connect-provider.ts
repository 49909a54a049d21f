import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { ConfigurableModel, initChatModel } from "langchain/chat_models/universal";
import { InputError, messageOf } from "../util/errors.js";
import { own } from "../util/json.js";
import { networkFetch } from "../util/network.js";
import { addressOf, namedKey, parseBaseUrl, type Connection } from "./connection.js";
import { quoted } from "./model-error.js";
import type { ModelOptions } from "./model-options.js";

/** Each provider's own names for the settings. */
const FIELDS: Record<string, (baseUrl?: string, effort?: string) => object> = {
  anthropic: (baseUrl, effort) => ({
    // The client adds /v1.
    anthropicApiUrl: baseUrl?.replace(/\/v1$/, ""),
    outputConfig: effort && { effort },
    clientOptions: { fetch: networkFetch },
  }),
  "google-genai": (baseUrl, effort) => ({
    baseUrl,
    thinkingConfig: effort && { thinkingLevel: effort.toUpperCase() },
  }),
  ollama: (baseUrl, effort) => ({ baseUrl, think: effort === "none" ? false : effort, fetch: networkFetch }),
};

/** A model from the provider's own LangChain package. */
export async function connectProvider(
  provider: string,
  options: ModelOptions,
  env: NodeJS.ProcessEnv,
): Promise<Connection> {
  const { name, baseUrl, apiKeyEnv, reasoningEffort } = options;
  const address = baseUrl && addressOf(parseBaseUrl(baseUrl, "model.baseUrl"));
  const fields = own(FIELDS, provider)?.(address, reasoningEffort);
  if (!fields && (baseUrl || reasoningEffort)) {
    throw new InputError(
      `model.${baseUrl ? "baseUrl" : "reasoningEffort"} cannot be set for ${provider}. ` +
        "Give `model` as a LangChain chat model instead.",
    );
  }
  const key = apiKeyEnv === undefined ? undefined : namedKey(apiKeyEnv, env);
  try {
    const settings = { ...fields, modelProvider: provider, maxRetries: 0, ...(key && { apiKey: key }) };
    const chat = await unwrapped(await initChatModel(name, settings));
    return { chat, endpoint: { address, keyVariable: apiKeyEnv, key: key ?? keyOf(chat) } };
  } catch (error) {
    throw new InputError(
      `The model "${provider}:${name}" could not be set up: ${quoted(messageOf(error), key)}`,
    );
  }
}

/**
 * `initChatModel` wraps the provider's model, which is the one that has a name and an output limit. LangChain
 * has no public way to reach it.
 */
export async function unwrapped(chat: BaseChatModel): Promise<BaseChatModel> {
  return chat instanceof ConfigurableModel ? chat._getModelInstance() : chat;
}

export function keyOf(chat: BaseChatModel): string | undefined {
  return "apiKey" in chat && typeof chat.apiKey === "string" ? chat.apiKey : undefined;
}
