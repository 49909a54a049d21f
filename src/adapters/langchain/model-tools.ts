import { tool, type ClientTool, type ServerTool } from "@langchain/core/tools";
import { InputError, messageOf, type Orchestrator } from "../../internal.js";
import { isPlanFunction, type FunctionSpec } from "../task/function-specs.js";

type AgentTool = ClientTool | ServerTool;

/** Stands for the tools that were not loaded when the agent was made. */
const OTHERS = "asplanned_other_tools";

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

export interface Offer {
  tools: ClientTool[];
  /** The names of the tools that earlier middleware has taken away. */
  hidden: string[];
}

/** Works out which tools the model is shown, from what earlier middleware has left of the agent's. */
export class ModelTools {
  /**
   * Puts the orchestrator's tools among the agent's, so that a filter can take them out. They are plain objects, since
   * LangChain refuses two tools of one name.
   */
  readonly markers: ServerTool[];

  constructor(private readonly orchestrator: Orchestrator) {
    this.markers = [...orchestrator.loadedTools, OTHERS].map((name) => ({ type: "asplanned", name }));
  }

  /** Throws InputError if the agent has a tool that the gate could not guard. */
  async offer(
    functions: readonly FunctionSpec[],
    left: readonly AgentTool[],
    withheld: readonly string[],
  ): Promise<Offer> {
    const own = new Map<string, ClientTool>();
    const unguarded: string[] = [];
    for (const each of left.filter((given) => !this.markers.includes(given as ServerTool))) {
      const name = nameOf(each);
      // A provider runs its own tools, such as a web search, on its side, so their calls cannot be checked.
      if ("invoke" in each && (await this.orchestrator.hasTool(name))) own.set(name, each as ClientTool);
      else unguarded.push(name);
    }
    if (unguarded.length > 0) {
      throw new InputError(
        `The agent has tools that the orchestrator cannot guard: ${unguarded.join(", ")}. Add them to the orchestrator's tools, or take them from the agent.`,
      );
    }
    const [marked, present] = [new Set(this.markers.map(nameOf)), new Set(left.map(nameOf))];
    const isShown = ({ name }: FunctionSpec): boolean =>
      isPlanFunction(name) ||
      (!withheld.includes(name) && (present.has(name) || (!marked.has(name) && present.has(OTHERS))));
    return {
      // LangChain throws if one of the agent's own tools is replaced by another object, so those are reused.
      tools: functions.filter(isShown).map((spec) => own.get(spec.name) ?? placeholderTool(spec)),
      hidden: functions.filter((spec) => !isShown(spec)).map(({ name }) => name),
    };
  }
}

/** A filter that compares objects takes out the agent's own tool and leaves its marker. Only this error tells of that. */
export function replacedToolsIn(error: unknown): string[] {
  const [, names] =
    /^You have modified a tool .*?"asplanned": (.*)\. This is not supported/.exec(messageOf(error)) ?? [];
  return names?.split(", ") ?? [];
}
