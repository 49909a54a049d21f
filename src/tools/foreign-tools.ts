import { fromAiSdk, isAiSdkTool, isAiSdkToolSet } from "./ai-sdk-tool.js";
import type { AnyTool } from "./define-tool.js";
import { fromLangChain, isLangChainTool } from "./langchain-tool.js";
import { fromOpenAiAgents, isOpenAiAgentsTool } from "./openai-agents-tool.js";

/** The definitions for an entry of `tools` that an agent's SDK has made. Undefined for any other. */
export function foreignTools(entry: unknown): AnyTool[] | undefined {
  if (isAiSdkToolSet(entry)) return Object.entries(entry).map(([name, tool]) => fromAiSdk(tool, { name }));
  if (isLangChainTool(entry)) return [fromLangChain(entry)];
  if (isOpenAiAgentsTool(entry)) return [fromOpenAiAgents(entry)];
  // This throws, and says how to name it.
  if (isAiSdkTool(entry) && !("name" in entry)) return [fromAiSdk(entry, {} as never)];
  return undefined;
}
