import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { ChatOpenAI } from "@langchain/openai";
import { ConfigurableModel, initChatModel, MODEL_PROVIDER_CONFIG } from "langchain/chat_models/universal";
import { InputError, messageOf } from "../util/errors.js";
import { quoted, type Endpoint } from "./model-error.js";
import { fetchWithValidArguments } from "./openai-fetch.js";

/** A model as data, which YAML can hold. */
export interface ModelOptions {
  name?: string;
  baseUrl?: string;
  /** The environment variable that holds the key. */
  apiKeyEnv?: string;
  timeoutMs?: number;
  maxOutputTokens?: number;
}

export type ModelSetting = BaseChatModel | string | ModelOptions;

export interface PlannerModel {
  /** The name under which its price is looked up. */
  readonly name: string;
  readonly chat: BaseChatModel;
  readonly endpoint: Endpoint;
  readonly timeoutMs: number;
  /** The output limit that the configuration chose, in place of the planner's own. */
  readonly maxOutputTokens: number | undefined;
  readonly onRetry: (notice: string) => void;
}

type Connection = Pick<PlannerModel, "chat" | "endpoint">;

const DEFAULT_MODEL = "gpt-5.2";
const DEFAULT_TIMEOUT_MS = 240_000;
const OPENAI_URL = "https://api.openai.com/v1";

/** Blank counts as unset, and a pasted value may end in a line break. */
function variable(env: NodeJS.ProcessEnv, name: string): string | undefined {
  return env[name]?.trim() || undefined;
}

function parseBaseUrl(text: string, source: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !["http:", "https:"].includes(url.protocol) || url.username || url.password) {
    throw new InputError(
      `${source} must be an http or https address without a user or password, such as http://localhost:11434/v1.`,
    );
  }
  return url;
}

function connectOpenAi(model: string, options: ModelOptions, env: NodeJS.ProcessEnv): Connection {
  const url = options.baseUrl
    ? parseBaseUrl(options.baseUrl, "model.baseUrl")
    : parseBaseUrl(variable(env, "OPENAI_BASE_URL") ?? OPENAI_URL, "OPENAI_BASE_URL");
  const keyVariable = options.apiKeyEnv ?? "OPENAI_API_KEY";
  const key = options.apiKeyEnv === undefined ? variable(env, keyVariable) : namedKey(keyVariable, env);
  if (key === undefined && url.origin === new URL(OPENAI_URL).origin) {
    throw new InputError(
      "No model is set up: OPENAI_API_KEY is not set. Set it, or set OPENAI_BASE_URL and ASPLANNED_MODEL " +
        "for an OpenAI-compatible server, or give `model` in the configuration.",
    );
  }
  const address = url.origin + url.pathname.replace(/\/(chat\/completions\/?)?$/, "");
  const chat = new ChatOpenAI({
    model,
    // The client insists on a key, which a local server ignores.
    apiKey: key ?? "none",
    timeout: options.timeoutMs,
    configuration: {
      baseURL: address,
      defaultQuery: Object.fromEntries(url.searchParams),
      fetch: fetchWithValidArguments,
    },
  });
  return { chat, endpoint: { address, keyVariable, key } };
}

function namedKey(name: string, env: NodeJS.ProcessEnv): string {
  const key = variable(env, name);
  if (key !== undefined) return key;
  throw new InputError(
    /^[A-Z_][A-Z\d_]*$/.test(name)
      ? `The model has no API key: ${name}, which model.apiKeyEnv names, is not set.`
      : "The model has no API key: model.apiKeyEnv must name an environment variable that is set, not hold the key.",
  );
}

async function connectProvider(
  name: string,
  options: ModelOptions,
  env: NodeJS.ProcessEnv,
): Promise<Connection> {
  const key = options.apiKeyEnv === undefined ? undefined : namedKey(options.apiKeyEnv, env);
  try {
    const chat = await unwrapped(await initChatModel(name, { maxRetries: 0, ...(key && { apiKey: key }) }));
    return { chat, endpoint: { keyVariable: options.apiKeyEnv, key: key ?? keyOf(chat) } };
  } catch (error) {
    throw new InputError(`The model "${name}" could not be set up: ${quoted(messageOf(error), key)}`);
  }
}

/**
 * `initChatModel` wraps the provider's model, which is the one that has a name and an output limit. LangChain
 * has no public way to reach it.
 */
async function unwrapped(chat: BaseChatModel): Promise<BaseChatModel> {
  return chat instanceof ConfigurableModel ? chat._getModelInstance() : chat;
}

function keyOf(chat: BaseChatModel): string | undefined {
  return "apiKey" in chat && typeof chat.apiKey === "string" ? chat.apiKey : undefined;
}

function namesProvider(name: string, options: ModelOptions, env: NodeJS.ProcessEnv): boolean {
  const [prefix = "", rest] = name.split(":");
  if (rest === undefined || prefix === "openai" || options.baseUrl) return false;
  // Local servers tag their models with a colon too, and one of them shares a provider's name.
  if (prefix === "mistral" && variable(env, "OPENAI_BASE_URL")) return false;
  return Object.hasOwn(MODEL_PROVIDER_CONFIG, prefix);
}

async function connect(setting: ModelSetting, env: NodeJS.ProcessEnv): Promise<Connection & ModelOptions> {
  if (typeof setting === "string") return connect({ name: setting }, env);
  if ("invoke" in setting) {
    const chat = await unwrapped(setting);
    const { timeout } = chat as { timeout?: number };
    return { chat, endpoint: { key: keyOf(chat) }, timeoutMs: timeout };
  }
  const name = setting.name ?? variable(env, "ASPLANNED_MODEL") ?? DEFAULT_MODEL;
  const connection = namesProvider(name, setting, env)
    ? await connectProvider(name, setting, env)
    : connectOpenAi(name.replace(/^openai:/, ""), setting, env);
  return { ...setting, ...connection };
}

/** Sends nothing. `onRetry` is told whenever a failed request is about to be sent again. */
export async function resolveModel(
  setting: ModelSetting = {},
  env: NodeJS.ProcessEnv,
  onRetry: (notice: string) => void = (notice) => process.emitWarning(notice),
): Promise<PlannerModel> {
  const { chat, endpoint, timeoutMs = DEFAULT_TIMEOUT_MS, maxOutputTokens } = await connect(setting, env);
  const { model, modelName } = chat as { model?: unknown; modelName?: unknown };
  const name = [model, modelName].find((text) => typeof text === "string") ?? chat._llmType?.() ?? "model";
  return { name, chat, endpoint, timeoutMs, maxOutputTokens, onRetry };
}
