import { resolve } from "node:path";
import type { CallToolResult, Tool } from "@modelcontextprotocol/client";
import { InputError, messageOf } from "../../util/errors.js";
import { dataOrText } from "../../util/exact-json.js";
import { own, type Json, type JsonObject } from "../../util/json.js";
import { LIMITS } from "../../util/limits.js";
import { factsIn, type DeclaredFacts } from "../declared-facts.js";
import type { AnyTool, ToolContext } from "../define-tool.js";
import { onlyReads, TOO_LARGE, unusableOutput } from "../output.js";
import { portableFolder, withPortableTarget } from "../portable-target.js";
import { checkSelection, exclusionOf } from "../selection.js";
import { pinnedSettings, prefixedName, toolFacts } from "../source-support.js";
import { fillJson, Placeholders } from "../template.js";
import type { LoadedSource, SourceContext } from "../tool-source.js";
import type { McpServerConfig, McpToolConfig } from "./config.js";
import { McpConnection } from "./connection.js";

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

function resultOf(reply: CallToolResult, isRead: boolean): Json {
  const structured = reply.structuredContent as Json | undefined;
  const text = structured === undefined ? textIn(reply) : JSON.stringify(structured);
  if (Buffer.byteLength(text) > LIMITS.resultBytes) return unusableOutput(isRead, TOO_LARGE);
  if (structured !== undefined) return structured;
  return reply.content.length === 1 ? dataOrText(text) : text;
}

/** The server's tools as it offers them now. */
function listTools(
  server: string,
  config: McpServerConfig,
  connection: McpConnection,
  source: SourceContext,
): LoadedSource {
  const { command, args = [], cwd = ".", env, url, headers } = config;
  const place = url
    ? { server, url, headers: pinnedSettings(headers) }
    : { server, command, args, cwd: resolve(source.baseDir, cwd), env: pinnedSettings(env) };
  const folders: JsonObject = url ? {} : { cwd: portableFolder(cwd, source) };

  async function send(tool: Tool, args: JsonObject, context: ToolContext, isRead = false): Promise<Json> {
    const reply = await connection.call(tool, args, context);
    if (reply.isError) {
      throw new Error(textIn(reply) || JSON.stringify(reply.structuredContent) || `${tool.name} failed`);
    }
    context.present(reply.content as JsonObject[]);
    return resultOf(reply, isRead);
  }

  function undoOf(name: string, tool: Tool, undo: McpToolConfig["undo"]): AnyTool["undo"] {
    if (typeof undo !== "object") return undo;
    const placeholders = new Placeholders(name, tool.inputSchema as JsonObject, true);
    placeholders.check(undo.args);
    const inverse = connection.tools.find((each) => each.name === undo.tool);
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

  const tools = new Map<string, AnyTool>();
  const leftOut = [];
  for (const tool of connection.tools) {
    const name = prefixedName(config.prefix ?? server, tool.name);
    const reason = exclusionOf(tool.name, config);
    if (reason) leftOut.push({ name, reason });
    else if (!tools.has(name)) tools.set(name, define(name, tool));
    else throw new InputError(`MCP server ${server} has two tools named ${name}; exclude one`);
  }
  return { tools: [...tools.values()], leftOut };
}

export async function loadMcpServer(
  server: string,
  config: McpServerConfig,
  context: SourceContext,
): Promise<LoadedSource> {
  const connection = new McpConnection(server, config, context);
  const list = (): LoadedSource => listTools(server, config, connection, context);
  try {
    await connection.open();
    const offered = connection.tools.map(({ name }) => name);
    checkSelection(`MCP server ${server}`, offered, config);
    connection.onChange = () => {
      let tools: AnyTool[] = [];
      try {
        ({ tools } = list());
      } catch (error) {
        context.warn(`MCP server ${server} changed its tools, and none can be used: ${messageOf(error)}`);
      }
      context.changed(tools);
    };
    return { ...list(), close: () => connection.close() };
  } catch (error) {
    await connection.close();
    throw error;
  }
}
