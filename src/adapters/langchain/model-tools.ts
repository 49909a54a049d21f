import { tool, type ClientTool, type ServerTool } from "@langchain/core/tools";
import { InputError, type Orchestrator } from "../../internal.js";
import type { FunctionSpec } from "../task/function-specs.js";

type AgentTool = ClientTool | ServerTool;

function nameOf(given: AgentTool): string {
  const { name, type } = given as { name?: string; type?: string };
  return name ?? type ?? "a provider's tool";
}

/** Only describes a tool to the model. The middleware answers its calls. */
function placeholderTool({ name, description, parameters }: FunctionSpec): ClientTool {
  const unreachable = (): never => {
    throw new Error(`${name} can be called only through the plan middleware.`);
  };
  return tool(unreachable, { name, description, schema: parameters });
}

/** The tools to show the model. Throws InputError if the agent has one that the gate could not guard. */
export async function modelTools(
  orchestrator: Orchestrator,
  functions: readonly FunctionSpec[],
  own: readonly AgentTool[],
): Promise<ClientTool[]> {
  const guarded = new Map<string, ClientTool>();
  const unguarded: string[] = [];
  for (const each of own) {
    const name = nameOf(each);
    // A provider runs its own tools, such as a web search, on its side, so their calls cannot be checked.
    if ("invoke" in each && (await orchestrator.hasTool(name))) guarded.set(name, each as ClientTool);
    else unguarded.push(name);
  }
  if (unguarded.length > 0) {
    throw new InputError(
      `The agent has tools that the orchestrator cannot guard: ${unguarded.join(", ")}. Add them to the orchestrator's tools, or take them from the agent.`,
    );
  }
  // LangChain throws if one of the agent's own tools is replaced by another object, so those are reused.
  return functions.map((spec) => guarded.get(spec.name) ?? placeholderTool(spec));
}
