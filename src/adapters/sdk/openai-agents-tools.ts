import type { Agent, FunctionTool, RunContext } from "@openai/agents-core";
import { randomUUID } from "node:crypto";
import type { OpenAiAgentsRun, Orchestrator } from "../../internal.js";
import type { FunctionSpec } from "../task/function-specs.js";
import { startTask, type TaskOptions } from "../task/task.js";
import { keyOf, type SdkCall } from "./sdk-call.js";
import { SdkTask, type PlanSession } from "./sdk-task.js";

export interface PlanTools extends PlanSession {
  tools: FunctionTool[];
}

type Traits = Partial<Pick<FunctionTool, "isEnabled" | "customDataExtractor">>;

/** Whether the application has added something to a tool that only the SDK's runner applies. */
function isWrapped(listed: FunctionTool, own: Readonly<FunctionTool>): boolean {
  const checks = [...(listed.inputGuardrails ?? []), ...(listed.outputGuardrails ?? [])];
  const keys = ["invoke", "needsApproval", "timeoutMs"] as const;
  return checks.length > 0 || keys.some((key) => listed[key] !== own[key]);
}

/** The orchestrator's tools, and those for planning, for one job or one turn of a conversation. */
export async function planTools(orchestrator: Orchestrator, options: TaskOptions = {}): Promise<PlanTools> {
  const task = await startTask(orchestrator, options);
  const sdkTask = new SdkTask(orchestrator, task);
  const contracts = await task.tools();
  /** Only `isEnabled` is told which agent has the turn. */
  let agent: Agent | undefined;

  async function callOf(
    id: string,
    name: string,
    args: unknown,
    run: OpenAiAgentsRun & { runContext: RunContext },
  ): Promise<SdkCall> {
    const host = { sdk: "openai-agents", options: { ...run, agent } };
    const call = { id, key: keyOf(options, id), name, args, host };
    if (!agent) return { ...call, hidden: undefined };
    const [hidden, wrapped]: [string[], string[]] = [[], []];
    for (const { name: each } of contracts) {
      const listed = agent.tools.find((tool) => tool.name === each);
      if (listed?.type !== "function" || !(await isEnabled(listed, run.runContext, agent))) hidden.push(each);
      else if (isWrapped(listed, made.get(each)!)) wrapped.push(each);
    }
    return { ...call, hidden, wrapped };
  }

  function toolOf({ name, description, parameters }: FunctionSpec): FunctionTool {
    const sdk = contracts.find((each) => each.name === name)?.sdk;
    const traits: Traits = sdk?.name === "openai-agents" ? sdk.traits : {};
    return {
      ...traits,
      type: "function",
      name,
      description,
      parameters: parameters as unknown as FunctionTool["parameters"],
      strict: false,
      isEnabled(runContext, current) {
        agent = current;
        return isEnabled(traits, runContext, current);
      },
      async needsApproval(runContext, args, callId = randomUUID()) {
        // Some versions heed the application's rejection only of a call that still needs approval.
        if (runContext.isToolApproved({ toolName: name, callId }) === false) return true;
        return sdkTask.needsPerson(await callOf(callId, name, args, { runContext }));
      },
      async invoke(runContext, input, details) {
        let tripped: Error | undefined;
        const run = { runContext, trip: (error: Error): void => void (tripped = error) };
        const id = details?.toolCall?.callId ?? randomUUID();
        const reply = await sdkTask.answer(await callOf(id, name, JSON.parse(input), run));
        if (tripped) throw tripped;
        return reply.output ?? reply.text;
      },
    };
  }

  const made = new Map((await task.functions()).map((spec) => [spec.name, toolOf(spec)]));
  // Copies, so that a change to one shows.
  return sdkTask.session({ tools: Array.from(made.values(), (tool) => ({ ...tool })) });
}

async function isEnabled(
  { isEnabled: test }: Traits,
  runContext: RunContext,
  agent: Agent,
): Promise<boolean> {
  return typeof test === "function" ? test(runContext, agent) : (test ?? true);
}
