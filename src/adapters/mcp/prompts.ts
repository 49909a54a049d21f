import {
  ProtocolError,
  ProtocolErrorCode,
  type GetPromptRequest,
  type GetPromptResult,
  type Prompt,
} from "@modelcontextprotocol/server";
import { sha256, type ServerContent } from "../../internal.js";
import { listOf, type Upstream } from "./server-lists.js";

/**
 * A name that is plain and has no `__` of its own is ended by the first one. Any other gets a hash, so two servers cannot
 * make the same name.
 */
function prefixOf({ name }: ServerContent): string {
  const plain = name
    .split(/[^a-z\d-]+/i)
    .filter(Boolean)
    .join("_");
  return `${plain === name ? name : `${plain}-${sha256(name).slice(0, 8)}`}__`;
}

export async function listPrompts(upstream: Upstream): Promise<Prompt[]> {
  const lists = upstream.offering("prompts").map(async (server) => {
    const prompts = await listOf<Prompt>(server, "prompts/list", upstream);
    return prompts.map((prompt) => ({ ...prompt, name: prefixOf(server) + prompt.name }));
  });
  return (await Promise.all(lists)).flat();
}

export async function getPrompt(
  upstream: Upstream,
  { name, arguments: args = {} }: GetPromptRequest["params"],
  signal: AbortSignal,
): Promise<GetPromptResult> {
  const server = upstream.offering("prompts").find((each) => name.startsWith(prefixOf(each)));
  if (!server) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no prompt ${name}.`);
  const params = { name: name.slice(prefixOf(server).length), arguments: args };
  const { description, messages } = (await server.request("prompts/get", params, signal)) as GetPromptResult;
  return { description, messages };
}
