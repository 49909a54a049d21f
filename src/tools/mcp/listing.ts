import { specTypeSchemas, type Client, type Tool, type Transport } from "@modelcontextprotocol/client";
import { isObject } from "../../util/json.js";
import { oneAtATime } from "../../util/promises.js";
import type { LeftOut } from "../tool-source.js";

export interface Listing {
  tools: Tool[];
  /** The entries that the protocol does not allow, by the server's own names. */
  refused: LeftOut[];
}

function issueIn(entry: unknown): string | undefined {
  const issue = specTypeSchemas.Tool["~standard"].validate(entry).issues?.[0];
  return issue && [(issue.path as string[] | undefined)?.join("."), issue.message].filter(Boolean).join(": ");
}

/** The client's check of a tool, with what each revision adds to the part that they share. */
function faultOf(entry: unknown, isModern: boolean): string | undefined {
  const issue = issueIn(entry);
  if (issue) return issue;
  const { name, inputSchema, outputSchema } = entry as Tool;
  if (name === "") return "name: it is empty";
  if (!isModern) return outputSchema && issueIn({ name, inputSchema: outputSchema })?.replace(/^in/, "out");
  const dialects = [inputSchema.$schema, outputSchema?.$schema];
  return dialects.every((each) => each === undefined || typeof each === "string")
    ? undefined
    : "$schema: it must be text";
}

/**
 * Gives the function that lists a connected client's tools. The client refuses a whole list for one bad entry, so those
 * are taken out before it sees them.
 */
export function listerOf(client: Client, transport: Transport): (timeout?: number) => Promise<Listing> {
  let seen: { name: string; fault: string | undefined }[] = [];
  const deliver = transport.onmessage!;
  transport.onmessage = (message, extra) => {
    const page = "result" in message ? message.result : {};
    if (Array.isArray(page.tools) && !("content" in page)) {
      page.nextCursor ??= undefined;
      page.tools = page.tools.filter((entry: unknown) => {
        const name = isObject(entry) && typeof entry.name === "string" && entry.name;
        const fault = faultOf(entry, client.getProtocolEra() === "modern");
        seen.push({ name: name || `unnamed-${seen.length + 1}`, fault });
        return fault === undefined;
      });
    }
    deliver(message, extra);
  };

  const inTurn = oneAtATime();
  return (timeout) =>
    inTurn(async () => {
      seen = [];
      const { tools: listed } = await client.listTools(undefined, { cacheMode: "refresh", timeout });
      const refused = new Map<string, string>();
      for (const { name, fault } of seen) {
        const copies = listed.filter((tool) => tool.name === name).length;
        if (fault) refused.set(name, `its definition is not valid: ${fault}`);
        else if (copies > 1) refused.set(name, "the server lists it twice");
        // This is the one entry that the client drops by itself.
        else if (copies === 0) refused.set(name, "its definition is not valid: x-mcp-header is misused");
      }
      return {
        tools: listed.filter(({ name }) => !refused.has(name)),
        refused: Array.from(refused, ([name, reason]) => ({ name, reason })),
      };
    });
}
