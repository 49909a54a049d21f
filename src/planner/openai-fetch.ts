import { isObject, type Json } from "../util/json.js";
import { networkFetch } from "../util/network.js";
import { valueAt } from "../util/pointer.js";
import { wasCut } from "./ollama-context.js";
import { argumentsOf } from "./reply.js";

const CUT = "the request exceeds the available context size, and Ollama dropped part of it";

/**
 * A `fetch` for the OpenAI client. It fails a request that Ollama cut, and turns function arguments that are
 * not a JSON object into `null`, which the planner asks the model to correct. LangChain would otherwise print
 * misleading advice to upgrade itself.
 */
export async function checkedFetch(url: string | URL | Request, init: RequestInit = {}): Promise<Response> {
  const response = await networkFetch(url, init);
  const body = (await response
    .clone()
    .json()
    .catch(() => null)) as Json;
  const isOllama = valueAt(body, ["system_fingerprint"]) === "fp_ollama";
  if (isOllama && (await wasCut(url as string, init, valueAt(body, ["usage"])))) {
    return Response.json({ error: { message: CUT } }, { status: 400 });
  }
  const calls = valueAt(body, ["choices", 0, "message", "tool_calls"]);
  if (!Array.isArray(calls)) return response;
  for (const call of calls) {
    const called = valueAt(call, ["function"]);
    if (isObject(called)) called.arguments = JSON.stringify(argumentsOf(called.arguments) ?? null);
  }
  return Response.json(body, response);
}
