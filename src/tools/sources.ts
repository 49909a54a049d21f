import { z } from "zod/v4";
import { commandToolSchema, type CommandToolConfig } from "./command/config.js";
import { filesSchema } from "./files/config.js";
import { httpToolSchema, type HttpToolConfig } from "./http/config.js";
import { mcpServerSchema } from "./mcp/config.js";
import { openApiSchema } from "./openapi/config.js";
import { prefixedName } from "./source-support.js";
import type { ToolSource } from "./tool-source.js";

/** The configuration's keys that name sources of tools. */
export const sourcesShape = {
  mcpServers: z.record(z.string(), mcpServerSchema).optional().describe("MCP servers, by name."),
  files: filesSchema.optional().describe("Tools that read and change the files in one folder."),
  openapi: z.record(z.string(), openApiSchema).optional().describe("OpenAPI documents to import, by name."),
};

export type SourcesConfig = z.infer<z.ZodObject<typeof sourcesShape>>;
export type DeclaredTool = CommandToolConfig | HttpToolConfig;

/** A command or HTTP tool. To report faults key by key, parse with `declaredSchemaOf`. */
export const declaredToolSchema = z.union([commandToolSchema, httpToolSchema]);

/** The branch of `declaredToolSchema` that a tool is meant for. */
export function declaredSchemaOf(tool: object): z.ZodType<DeclaredTool> {
  return "http" in tool ? httpToolSchema : commandToolSchema;
}

/** Whether an entry of `tools` is meant as a command or HTTP tool. It may still be invalid. */
export function isDeclaredTool(value: unknown): value is DeclaredTool {
  if (typeof value !== "object" || value === null || "execute" in value || "invoke" in value) return false;
  return "command" in value || "http" in value;
}

/** One source for each server, document and declared tool. Each loads its code when it is first used. */
export function sourcesOf(config: SourcesConfig & { declared: DeclaredTool[] }): ToolSource[] {
  const sources: ToolSource[] = [];
  for (const [name, server] of Object.entries(config.mcpServers ?? {})) {
    const load: ToolSource = async (context) =>
      (await import("./mcp/source.js")).loadMcpServer(name, server, context);
    // A long name keeps only its start.
    load.server = {
      label: `MCP server ${name}`,
      prefix: prefixedName(server.prefix ?? name, "").slice(0, 55),
    };
    sources.push(load);
  }
  const { files } = config;
  if (files)
    sources.push(async (context) => (await import("./files/source.js")).loadFileTools(files, context));
  for (const [name, api] of Object.entries(config.openapi ?? {})) {
    sources.push(async (context) => (await import("./openapi/source.js")).loadOpenApi(name, api, context));
  }
  for (const tool of config.declared) {
    sources.push(async (context) => ({
      tools: [
        "http" in tool
          ? (await import("./http/tool.js")).httpTool(tool, context)
          : (await import("./command/tool.js")).commandTool(tool, context),
      ],
    }));
  }
  return sources;
}
