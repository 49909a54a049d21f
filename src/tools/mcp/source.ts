import { resolve } from "node:path";
import type { CallToolResult, Tool } from "@modelcontextprotocol/client";
import { compileJsonSchema } from "../../plan/json-schema.js";
import { digestOf } from "../../util/digest.js";
import { InputError, messageOf } from "../../util/errors.js";
import { dataOrText } from "../../util/exact-json.js";
import { own, type Json, type JsonObject } from "../../util/json.js";
import { LIMITS } from "../../util/limits.js";
import { factsIn, type DeclaredFacts } from "../declared-facts.js";
import type { AnyTool, ToolContext } from "../define-tool.js";
import type { OmittedOutput } from "../omitted-output.js";
import { onlyReads, TOO_LARGE, unusableOutput } from "../output.js";
import { portableFolder, withPortableTarget } from "../portable-target.js";
import { checkSelection, exclusionOf } from "../selection.js";
import { pinnedSettings, prefixedName, toolFacts } from "../source-support.js";
import { fillJson, Placeholders } from "../template.js";
import type { LeftOut, LoadedSource, SourceContext } from "../tool-source.js";
import type { McpServerConfig, McpToolConfig } from "./config.js";
import { McpConnection } from "./connection.js";
import { contentOf } from "./content.js";
import { reportedFailure } from "./failures.js";

/**
 * MCP's `openWorldHint` defaults to true, and a read that reaches the outside can leak data. So only a read that
 * declares it false is reversible.
 */
function annotatedFacts({ annotations = {} }: Tool): DeclaredFacts {
  const isClosedRead = annotations.readOnlyHint === true && annotations.openWorldHint === false;
  return { reversibility: isClosedRead ? "reversible" : undefined, idempotent: annotations.idempotentHint };
}

function textIn({ content }: CallToolResult): string {
  return content
    .map((block) => {
      if (block.type === "text") return block.text;
      if (block.type === "resource_link") return block.uri;
      if (block.type !== "resource") return `[${block.mimeType}]`;
      return "text" in block.resource ? block.resource.text : block.resource.uri;
    })
    .join("\n");
}

function resultOf(reply: CallToolResult, isRead: boolean): Json | OmittedOutput {
  const structured = reply.structuredContent as Json | undefined;
  const text = structured === undefined ? textIn(reply) : JSON.stringify(structured);
  if (Buffer.byteLength(text) > LIMITS.resultBytes) return unusableOutput(isRead, TOO_LARGE);
  if (structured !== undefined) return structured;
  return reply.content.length === 1 ? dataOrText(text) : text;
}

/** Why a call could not be checked against the tool's schema, or the schema not be pinned. */
function schemaFault({ inputSchema }: Tool): string | undefined {
  try {
    digestOf(inputSchema as JsonObject);
    compileJsonSchema(inputSchema as JsonObject);
    return undefined;
  } catch (error) {
    return `its inputSchema cannot be used: ${messageOf(error)}`;
  }
}

/** The server's tools as it offers them now. */
function listTools(
  server: string,
  config: McpServerConfig,
  connection: McpConnection,
  source: SourceContext,
): LoadedSource {
  const { command, args = [], cwd = ".", env, url, headers } = config;
  const { tools: offered, refused } = connection.listing;
  const place = url
    ? { server, url, headers: pinnedSettings(headers) }
    : { server, command, args, cwd: resolve(source.baseDir, cwd), env: pinnedSettings(env) };
  const folders: JsonObject = url ? {} : { cwd: portableFolder(cwd, source) };

  async function send(tool: Tool, args: JsonObject, context: ToolContext, isRead = false): Promise<unknown> {
    const reply = await connection.call(tool, args, context);
    if (reply.isError) {
      const text = textIn(reply) || JSON.stringify(reply.structuredContent) || `${tool.name} failed`;
      throw reportedFailure(text, tool.name);
    }
    context.present(reply.content as JsonObject[]);
    return resultOf(reply, isRead);
  }

  function undoOf(name: string, tool: Tool, undo: McpToolConfig["undo"]): AnyTool["undo"] {
    if (typeof undo !== "object") return undo;
    const placeholders = new Placeholders(name, tool.inputSchema as JsonObject, true);
    placeholders.check(undo.args);
    const inverse = offered.find((each) => each.name === undo.tool);
    if (!inverse) throw placeholders.fault(`MCP server ${server} has no tool ${undo.tool}`);
    return async (call, context) => send(inverse, fillJson(undo.args ?? {}, call) as JsonObject, context);
  }

  function define(name: string, tool: Tool): AnyTool {
    const { undo, ...stated } = factsIn<McpToolConfig>(own(config.tools, tool.name));
    const facts = {
      description: tool.description,
      ...(config.trustAnnotations && annotatedFacts(tool)),
      ...stated,
    };
    const target = { ...place, tool: tool.name, undo: typeof undo === "object" ? undo : undefined };
    return {
      ...withPortableTarget(toolFacts(name, facts, target), folders, source),
      input: tool.inputSchema,
      output: tool.outputSchema,
      execute: (args: JsonObject, context) => send(tool, args, context, onlyReads(facts)),
      undo: undoOf(name, tool, undo),
    };
  }

  function undoFault(tool: Tool): string | undefined {
    const { undo } = factsIn<McpToolConfig>(own(config.tools, tool.name));
    const inverse = refused.find(({ name }) => typeof undo === "object" && name === undo.tool);
    return inverse && `its undo needs ${inverse.name}, and ${inverse.reason}`;
  }

  const tools = new Map<string, AnyTool>();
  const leftOut: LeftOut[] = [];
  const faulty: LeftOut[] = [];
  for (const tool of [...offered, ...refused]) {
    const name = prefixedName(config.prefix ?? server, tool.name);
    const exclusion = exclusionOf(tool.name, config);
    const reason =
      exclusion ?? ("inputSchema" in tool ? (schemaFault(tool) ?? undoFault(tool)) : tool.reason);
    if (reason) (exclusion ? leftOut : faulty).push({ name, reason });
    else if (!tools.has(name)) tools.set(name, define(name, tool as Tool));
    else throw new InputError(`MCP server ${server} has two tools named ${name}; exclude one`);
  }
  return { tools: [...tools.values()], leftOut, faulty };
}

export async function loadMcpServer(
  server: string,
  config: McpServerConfig,
  context: SourceContext,
): Promise<LoadedSource> {
  const connection = new McpConnection(server, config, context);
  const list = (): LoadedSource => listTools(server, config, connection, context);
  const close = (): Promise<void> => connection.close();
  const giveUp = (): void => void close();
  context.signal?.throwIfAborted();
  context.signal?.addEventListener("abort", giveUp);
  try {
    await connection.open();
    const { tools, refused } = connection.listing;
    const offered = [...tools, ...refused].map(({ name }) => name);
    checkSelection(`MCP server ${server}`, offered, config);
    connection.onChange = () => {
      let listed: LoadedSource = { tools: [] };
      try {
        listed = list();
      } catch (error) {
        context.warn(`MCP server ${server} changed its tools, and none can be used: ${messageOf(error)}`);
        listed.faulty = connection.listing.tools.map(({ name }) => ({
          name: prefixedName(config.prefix ?? server, name),
          reason: messageOf(error),
        }));
      }
      context.changed(listed);
    };
    const content = contentOf(server, prefixedName(config.prefix ?? server, ""), connection);
    return { ...list(), content, check: () => connection.check(), close };
  } catch (error) {
    await close();
    throw error;
  } finally {
    context.signal?.removeEventListener("abort", giveUp);
  }
}
