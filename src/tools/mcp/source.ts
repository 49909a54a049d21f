import { resolve } from "node:path";
import type { CallToolResult, Tool } from "@modelcontextprotocol/client";
import { InputError, messageOf } from "../../util/errors.js";
import { own, type Json, type JsonObject } from "../../util/json.js";
import { LIMITS } from "../../util/limits.js";
import { factsIn, type DeclaredFacts } from "../declared-facts.js";
import type { AnyTool, ToolContext } from "../define-tool.js";
import { onlyReads, TOO_LARGE, unusableOutput } from "../output.js";
import { checkSelection, exclusionOf } from "../selection.js";
import { dataOrText, pinnedSettings, prefixedName, toolFacts } from "../source-support.js";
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

class McpSource {
  readonly connection: McpConnection;
  readonly #server: string;
  readonly #config: McpServerConfig;
  readonly #target: object;

  constructor(server: string, config: McpServerConfig, context: SourceContext) {
    const { command, args = [], cwd = ".", env, url, headers } = config;
    this.connection = new McpConnection(server, config, context);
    this.#server = server;
    this.#config = config;
    this.#target = url
      ? { server, url, headers: pinnedSettings(headers) }
      : { server, command, args, cwd: resolve(context.baseDir, cwd), env: pinnedSettings(env) };
  }

  #nameOf(tool: Tool): string {
    return prefixedName(this.#config.prefix ?? this.#server, tool.name);
  }

  async #call(tool: Tool, args: JsonObject, context: ToolContext, isRead = false): Promise<Json> {
    const reply = await this.connection.call(tool, args, context);
    if (reply.isError) {
      throw new Error(textIn(reply) || JSON.stringify(reply.structuredContent) || `${tool.name} failed`);
    }
    context.present(reply.content as JsonObject[]);
    return resultOf(reply, isRead);
  }

  #undoOf(tool: Tool, undo: McpToolConfig["undo"]): AnyTool["undo"] {
    if (typeof undo !== "object") return undo;
    const placeholders = new Placeholders(this.#nameOf(tool), tool.inputSchema as JsonObject, true);
    placeholders.check(undo.args);
    const inverse = this.connection.tools.find(({ name }) => name === undo.tool);
    if (!inverse) throw placeholders.fault(`MCP server ${this.#server} has no tool ${undo.tool}`);
    return async (call, context) =>
      this.#call(inverse, fillJson(undo.args ?? {}, call) as JsonObject, context);
  }

  #define(tool: Tool): AnyTool {
    const { undo, ...stated } = factsIn<McpToolConfig>(own(this.#config.tools, tool.name));
    const facts = {
      description: tool.description,
      ...(this.#config.trustAnnotations && annotatedFacts(tool)),
      ...stated,
    };
    const target = { ...this.#target, tool: tool.name, undo: typeof undo === "object" ? undo : undefined };
    return {
      ...toolFacts(this.#nameOf(tool), facts, target),
      input: tool.inputSchema,
      execute: (args: JsonObject, context) => this.#call(tool, args, context, onlyReads(facts)),
      undo: this.#undoOf(tool, undo),
    };
  }

  listTools(): LoadedSource {
    const tools = new Map<string, AnyTool>();
    const leftOut = [];
    for (const tool of this.connection.tools) {
      const name = this.#nameOf(tool);
      const reason = exclusionOf(tool.name, this.#config);
      if (reason) leftOut.push({ name, reason });
      else if (!tools.has(name)) tools.set(name, this.#define(tool));
      else throw new InputError(`MCP server ${this.#server} has two tools named ${name}; exclude one`);
    }
    return { tools: [...tools.values()], leftOut };
  }
}

export async function loadMcpServer(
  server: string,
  config: McpServerConfig,
  context: SourceContext,
): Promise<LoadedSource> {
  const source = new McpSource(server, config, context);
  const { connection } = source;
  try {
    await connection.open();
    const offered = connection.tools.map(({ name }) => name);
    checkSelection(`MCP server ${server}`, offered, config);
    connection.onChange = () => {
      let tools: AnyTool[] = [];
      try {
        ({ tools } = source.listTools());
      } catch (error) {
        context.warn(`MCP server ${server} changed its tools, and none can be used: ${messageOf(error)}`);
      }
      context.changed(tools);
    };
    return { ...source.listTools(), close: () => connection.close() };
  } catch (error) {
    await connection.close();
    throw error;
  }
}
