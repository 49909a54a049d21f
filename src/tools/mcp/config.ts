import { z } from "zod/v4";
import {
  classOrFacts,
  factsShape,
  functionSchema,
  httpUrlSchema,
  jsonSchema,
  secretSchema,
  selectionShape,
  settingsSchema,
} from "../declared-facts.js";
import type { AnyTool } from "../define-tool.js";
import { variableIn, variableInArgument } from "./variables.js";

const undoCallSchema = z.strictObject({
  tool: z.string().min(1).describe("Another tool of this server, by the server's own name for it."),
  args: z.record(z.string(), jsonSchema).optional().describe("Its arguments, with {arg} and {result.key}."),
});

const mcpToolSchema = z.strictObject({
  ...factsShape,
  undo: z
    .union([undoCallSchema, functionSchema<NonNullable<AnyTool["undo"]>>()], {
      error: "must be { tool, args }, or a function",
    })
    .optional()
    .describe("The call that takes this one back."),
});

export const mcpServerSchema = z
  .strictObject({
    type: z
      .enum(["stdio", "http"])
      .optional()
      .describe("Not needed. Entries copied from other clients have it."),
    command: z.string().min(1).optional().describe("The program that serves MCP on its standard streams."),
    args: z
      .array(z.union([z.string(), secretSchema], { error: "must be text or { secret: NAME }" }))
      .optional()
      .describe("The program's arguments."),
    env: settingsSchema.optional().describe("Added to a minimal environment."),
    cwd: z.string().optional().describe("The program's working folder. Left out: the configuration's."),
    url: httpUrlSchema.optional().describe("The address of a Streamable HTTP server."),
    headers: settingsSchema.optional().describe("Sent with every request to url."),
    ...selectionShape,
    trustAnnotations: z
      .boolean()
      .optional()
      .describe("Believe the server when it says that a tool only reads, or is idempotent."),
    tools: z
      .record(z.string(), classOrFacts(mcpToolSchema))
      .optional()
      .describe("A class or facts for each tool, by the server's own name for it."),
  })
  .superRefine((server, context) => {
    if ((server.command === undefined) === (server.url === undefined)) {
      context.addIssue({ code: "custom", message: "needs either command or url" });
      return;
    }
    const refuse = (path: (string | number)[], variable: string | undefined): void => {
      const advice =
        path.length > 1 ? `write { secret: ${variable} }` : `write the value of ${variable} here`;
      if (variable)
        context.addIssue({ code: "custom", path, message: `variables are not expanded; ${advice}` });
    };
    for (const key of ["command", "cwd", "url"] as const) refuse([key], variableIn(server[key] ?? ""));
    for (const key of ["env", "headers"] as const)
      for (const [name, value] of Object.entries(server[key] ?? {}))
        if (typeof value === "string") refuse([key, name], variableIn(value));
    const words = [server.command, ...(server.args ?? [])].map((word) =>
      typeof word === "string" ? word : "",
    );
    for (const [index, word] of words.slice(1).entries())
      refuse(
        ["args", index],
        variableInArgument(word, words.slice(0, index + 1), Object.keys(server.env ?? {})),
      );
    const [owner, keys] = server.url ? ["command", ["args", "env", "cwd"]] : ["url", ["headers"]];
    for (const key of keys.filter((name) => server[name as keyof typeof server] !== undefined)) {
      context.addIssue({ code: "custom", path: [key], message: `belongs to a server with ${owner}` });
    }
  });

export type McpServerConfig = z.infer<typeof mcpServerSchema>;
export type McpToolConfig = z.infer<typeof mcpToolSchema>;
