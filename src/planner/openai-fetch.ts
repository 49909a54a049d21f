import { isObject, type Json } from "../util/json.js";
import { valueAt } from "../util/pointer.js";
import { argumentsOf } from "./reply.js";

/**
 * A `fetch` for the OpenAI client that turns function arguments that are not a JSON object into `null`, which
 * the planner asks the model to correct. LangChain would otherwise print misleading advice to upgrade itself.
 */
export async function fetchWithValidArguments(...request: Parameters<typeof fetch>): Promise<Response> {
  const response = await fetch(...request);
  const body = (await response
    .clone()
    .json()
    .catch(() => null)) as Json;
  const calls = valueAt(body, ["choices", 0, "message", "tool_calls"]);
  if (!Array.isArray(calls)) return response;
  for (const call of calls) {
    const called = valueAt(call, ["function"]);
    if (isObject(called)) called.arguments = JSON.stringify(argumentsOf(called.arguments) ?? null);
  }
  return Response.json(body, response);
}
