import { ProtocolErrorCode } from "@modelcontextprotocol/server";
import { messageOf, type ContentMethod, type ServerContent } from "../../internal.js";

const KEYS = {
  "resources/list": "resources",
  "resources/templates/list": "resourceTemplates",
  "prompts/list": "prompts",
} as const satisfies Partial<Record<ContentMethod, string>>;

/** The servers behind the gateway, as they are now, and where to report that one has failed. */
export interface Upstream {
  offering(kind: ServerContent["offers"][number]): ServerContent[];
  warn(message: string): void;
}

/** One list of one server. A server that fails gives none, so that the others' still arrive. */
export async function listOf<Entry>(
  server: ServerContent,
  method: keyof typeof KEYS,
  upstream: Upstream,
): Promise<Entry[]> {
  try {
    return (await server.request(method, {}))[KEYS[method]] as Entry[];
  } catch (error) {
    // Many servers that have resources do not know of templates.
    if ((error as { code?: number }).code !== ProtocolErrorCode.MethodNotFound)
      upstream.warn(`Left out of ${method}: ${messageOf(error)}`);
    return [];
  }
}
