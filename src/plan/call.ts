import type { Problem } from "../util/errors.js";
import type { JsonObject } from "../util/json.js";
import { describeProblems } from "./schema-problems.js";
import type { Reversibility, ToolContract } from "./tool-contract.js";

/** A call whose arguments the tool's schema has accepted. The same object is checked, stored and sent. */
export interface Call {
  tool: ToolContract;
  args: JsonObject;
  reversibility: Reversibility;
  /** Arguments that wait for a result or a model. Empty except when looking ahead. */
  unknownArgs: readonly string[];
  /** The arguments before the schema parsed them, if they are at hand. */
  given?: JsonObject | undefined;
  /** Recognises a live agent's write when the agent's own code runs again. */
  attemptId?: string | undefined;
}

export const NO_ARGS: readonly string[] = [];

/** Arguments that the tool's schema refuses. An agent can put that right by itself, so no person is asked. */
export interface Malformed {
  kind: "malformed";
  message: string;
  problems: Problem[];
}

/** The arguments in `secretArgs` hold placeholders, so the schema does not check them. */
export function parseCall(
  tool: ToolContract,
  args: unknown,
  unknownArgs = NO_ARGS,
  secretArgs = NO_ARGS,
): Call | Malformed {
  const parsed = tool.input.parse(
    args,
    secretArgs.length > 0 ? [...unknownArgs, ...secretArgs] : unknownArgs,
  );
  const { problems } = parsed;
  if (problems)
    return {
      kind: "malformed",
      message: `The arguments do not fit ${tool.name}: ${describeProblems(problems)}.`,
      problems,
    };
  for (const name of secretArgs) parsed.args[name] = (args as JsonObject)[name]!;
  return callOf(tool, parsed.args, unknownArgs, args as JsonObject);
}

/** For arguments that were parsed before. Parsing them again would apply the schema's transforms twice. */
export function callOf(
  tool: ToolContract,
  args: JsonObject,
  unknownArgs = NO_ARGS,
  given?: JsonObject,
): Call {
  return {
    tool,
    args,
    given,
    unknownArgs,
    reversibility: tool.classOf(args, unknownArgs),
    attemptId: undefined,
  };
}
