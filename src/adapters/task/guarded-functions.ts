import type { Orchestrator, Outcome } from "../../internal.js";
import type { FunctionSpec } from "./function-specs.js";
import { startTask, type TaskOptions } from "./task.js";

/** `parameters` is not in the form that strict function calling needs. */
export interface GuardedFunction extends Omit<FunctionSpec, "onlyReads"> {
  /** Resolves with text for the model, whatever the gate decides. With one `key`, a write is made once. */
  execute(this: void, args: unknown, options?: { key?: string | undefined }): Promise<string>;
}

export interface GuardedAgent {
  /** For the system prompt. */
  instructions: string;
  functions: GuardedFunction[];
  /** The plan that the agent has now. */
  readonly planId: string | undefined;
  /** Ends the plan, unless it waits for a person or, in a conversation, has calls left. Undefined if the agent proposed none. */
  finish(this: void): Promise<Outcome | undefined>;
}

/** The orchestrator's tools, and those for planning, as plain functions for one job, or one turn of a conversation, of any agent loop. */
export async function guardedFunctions(
  orchestrator: Orchestrator,
  options: TaskOptions = {},
): Promise<GuardedAgent> {
  const task = await startTask(orchestrator, options);
  return {
    instructions: await task.briefing(),
    functions: (await task.functions()).map(({ name, description, parameters }) => ({
      name,
      description,
      parameters,
      execute: async (args, { key } = {}) => (await task.call(name, args, { key })).text,
    })),
    get planId() {
      return task.planId;
    },
    finish: () => task.finish(),
  };
}
