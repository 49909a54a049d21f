import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as OlderClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as OlderStdioTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as OlderHttpTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { serveHttpGateway } from "asplanned/mcp";
import { onTestFinished } from "vitest";
import { BIN } from "../support/command.js";

export const MAJORS = ["current", "previous"];

export const textOf = ({ content }) => content.map((block) => block.text ?? "").join("\n");

async function connect(major, transport) {
  const seen = { changes: 0 };
  const listChanged = { tools: { autoRefresh: false, debounceMs: 0, onChanged: () => seen.changes++ } };
  const info = { name: "test", version: "1" };
  const client =
    major === "current"
      ? new Client(info, { versionNegotiation: { mode: "auto" }, listChanged })
      : new OlderClient(info, { listChanged });
  await client.connect(transport);
  onTestFinished(() => client.close());
  const call = async (name, args = {}, options = {}) => {
    const params = { name, arguments: args };
    const result = await (major === "current"
      ? client.callTool(params, options)
      : client.callTool(params, undefined, options));
    return { ...result, text: textOf(result) };
  };
  return { client, call, seen };
}

/** The official client of one major, over HTTP. */
export function httpClient(major, { url, token }) {
  const Transport = major === "current" ? StreamableHTTPClientTransport : OlderHttpTransport;
  return connect(
    major,
    new Transport(new URL(url), { requestInit: { headers: { authorization: `Bearer ${token}` } } }),
  );
}

/** The official client of one major, which starts `asplanned mcp` in the project. */
export function stdioClient(major, project, args = []) {
  const Transport = major === "current" ? StdioClientTransport : OlderStdioTransport;
  const env = { ASPLANNED_HOME: project.home };
  return connect(
    major,
    new Transport({
      command: process.execPath,
      args: [BIN, "mcp", ...args],
      cwd: project.folder,
      env,
      stderr: "ignore",
    }),
  );
}

/** A gateway in this process. `warnings` is what its operator was told. */
export async function gateway(orchestrator, options = {}) {
  const warnings = [];
  const served = await serveHttpGateway(orchestrator, {
    warn: (message) => warnings.push(message),
    ...options,
  });
  onTestFinished(() => served.close());
  return { ...served, warnings };
}
