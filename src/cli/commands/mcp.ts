import { once } from "node:events";
import { InputError } from "../../internal.js";
import type { Context, DefineCommand } from "../context.js";
import { wholeNumber } from "../options.js";
import { note, standardOutput } from "../output.js";
import { terminalLines } from "../terminal-text.js";

const DEFAULT_PORT = 7421;

interface McpOptions {
  plan?: string;
  name?: string;
  conversation?: string;
  http?: boolean;
  port?: number;
}

async function serveGateway(
  context: Context,
  { plan, name, conversation, http, port }: McpOptions,
): Promise<void> {
  if (!http && port !== undefined) throw new InputError("--port goes only with --http.");
  const [orchestrator, gateways] = await Promise.all([context.open(), import("../../adapters/mcp.js")]);
  const options = {
    agent: context.agent,
    plan,
    name,
    conversation,
    warn: (message: string) => note(terminalLines(message)),
  };
  await context.interruptible(async (signal) => {
    const stopped = once(signal, "abort");
    if (!http) {
      const gateway = await gateways.serveStdioGateway(orchestrator, { ...options, output: standardOutput });
      // From here on, only the protocol may write to standard output.
      context.hasReplied = true;
      await Promise.race([stopped, gateway.disconnected]);
      return gateway.close();
    }
    const given = process.env.ASPLANNED_MCP_TOKEN || undefined;
    const { url, token, close } = await gateways.serveHttpGateway(orchestrator, {
      ...options,
      port: port ?? DEFAULT_PORT,
      token: given,
    });
    await context.reply({
      json: { url, ...(!given && { token }) },
      text: `The gateway is at ${url}\nAuthorization: Bearer ${given ? "$ASPLANNED_MCP_TOKEN" : token}`,
    });
    await stopped;
    return close();
  });
}

export const mcp: DefineCommand = (command, context) =>
  command
    .description("Offer the tools to an MCP client, under an approved plan")
    .option("--plan <id>", "bind the client to this approved plan")
    .option("--conversation <name>", "go on with the open plan of the last gateway that had this name")
    .option("--name <name>", "the gateway's name in the client's configuration, if it is not asplanned")
    .option("--http", "listen on loopback, with a token (ASPLANNED_MCP_TOKEN, or a random one)")
    .option(
      "--port <number>",
      `with --http; 0 takes any free port (default: ${DEFAULT_PORT})`,
      wholeNumber(0, 65_535),
    )
    .action((options: McpOptions) => serveGateway(context, options));
