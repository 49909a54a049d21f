import { ProviderStrategy, toolStrategy, type ModelRequest } from "langchain";
import { memoFor } from "../../internal.js";

type Settings = Pick<ModelRequest, "responseFormat" | "modelSettings">;

/** LangChain numbers each such tool, and a new name for each turn would defeat the provider's cache. */
const asTool = memoFor((format: object): Settings["responseFormat"] =>
  toolStrategy((format instanceof ProviderStrategy ? format.schema : format) as never),
);

async function usesOpenAiClient(model: object): Promise<boolean> {
  const named = model as { _getModelInstance?: () => Promise<object> };
  return "supportsStrictToolCalling" in ((await named._getModelInstance?.()) ?? model);
}

/**
 * A plan's schema cannot be strict. With a response format that the provider enforces, OpenAI's client sends only
 * strict functions, so there the response is asked for through a tool.
 */
export async function nonStrict({
  model,
  responseFormat,
  modelSettings,
}: Settings & { model: object }): Promise<Settings> {
  const isOpenAi = await usesOpenAiClient(model);
  if (!isOpenAi && !responseFormat) return {};
  const settings = { modelSettings: { ...modelSettings, strict: false } };
  return isOpenAi && responseFormat ? { ...settings, responseFormat: asTool(responseFormat) } : settings;
}
