import { resolve } from "node:path";
import {
  Client,
  ProtocolError,
  SdkHttpError,
  type CallToolResult,
  type Tool,
} from "@modelcontextprotocol/client";
import {
  InfrastructureError,
  messageOf,
  NothingHappenedError,
  OutcomeUnknownError,
} from "../../util/errors.js";
import { jsonEqual, type Json, type JsonObject } from "../../util/json.js";
import { settlesWithin } from "../../util/promises.js";
import type { ToolContext } from "../define-tool.js";
import { neverConnected, reasonOf } from "../http/network-failure.js";
import { StatusError } from "../http/statuses.js";
import { mapValues, settingText } from "../source-support.js";
import type { SourceContext } from "../tool-source.js";
import type { McpServerConfig } from "./config.js";
import { HttpTransport, ProcessTransport, REPLY_LOST } from "./transports.js";

/** The longest that a timer can wait. A call's own limit comes through its signal. */
const NO_TIMEOUT = 2 ** 31 - 1;

function definitionOf({ description, inputSchema, annotations }: Tool): Json {
  return [description ?? "", inputSchema, annotations ?? {}] as Json;
}

/** One MCP server. A connection that has ended is opened again for the next call, never for the same one. */
export class McpConnection {
  /** What the server offered when it was last asked. */
  tools: Tool[] = [];
  onChange: (() => void) | undefined;
  readonly #label: string;
  #client: Promise<Client> | undefined;
  #transport: ProcessTransport | HttpTransport | undefined;
  #listing: Promise<void> = Promise.resolve();
  #closed = false;

  constructor(
    name: string,
    private readonly config: McpServerConfig,
    private readonly context: SourceContext,
  ) {
    this.#label = `MCP server ${name}`;
  }

  open(): Promise<Client> {
    if (this.#closed) return Promise.reject(new InfrastructureError(`${this.#label} has been closed`));
    // Negotiating the protocol version over stdio starts the process twice, or waits long for an old server, so the
    // older handshake is tried first.
    return (this.#client ??= this.#connect(this.config.url ? "auto" : "legacy").catch((error: unknown) => {
      this.#client = undefined;
      throw error;
    }));
  }

  #createTransport(): ProcessTransport | HttpTransport {
    const { command, args = [], cwd = ".", env, url, headers } = this.config;
    const settings = mapValues(url ? headers : env, (setting) => settingText(setting, this.context));
    return url
      ? new HttpTransport(url, settings)
      : new ProcessTransport(command!, args, resolve(this.context.baseDir, cwd), settings);
  }

  async #connect(mode: "auto" | "legacy"): Promise<Client> {
    const transport = (this.#transport = this.#createTransport());
    const client: Client = new Client(
      { name: "asplanned", version: "1" },
      {
        versionNegotiation: { mode },
        inputRequired: { autoFulfill: false },
        listMaxPages: 1000,
        logger: { warn: (message) => this.context.warn(`${this.#label}: ${String(message)}`) },
        listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged: () => this.#refresh(client) } },
      },
    );
    try {
      await client.connect(transport);
      await this.#list(client);
    } catch (cause) {
      await transport.close();
      if (mode === "legacy" && cause instanceof ProtocolError) return this.#connect("auto");
      const failure = this.config.url ? `cannot be reached at ${this.config.url}` : "did not start";
      throw new InfrastructureError(`${this.#label} ${failure}: ${reasonOf(cause)}${this.#stderr()}`, {
        cause,
      });
    }
    client.onclose = () => {
      if (this.#transport === transport) this.#client = undefined;
    };
    return client;
  }

  #stderr(): string {
    return this.#transport instanceof ProcessTransport ? this.#transport.stderr() : "";
  }

  async #list(client: Client): Promise<void> {
    const { tools } = await client.listTools(undefined, { cacheMode: "refresh" });
    const isSame = jsonEqual(tools as Json, this.tools as Json);
    this.tools = tools;
    if (!isSame) this.onChange?.();
  }

  #refresh(client: Client): void {
    this.#listing = this.#listing
      .then(() => this.#list(client))
      .catch(async (error: unknown) => {
        if (this.#closed) return;
        this.context.warn(`${this.#label} changed its tools and did not list them: ${messageOf(error)}`);
        await client.close();
      });
  }

  /** Calls `tool`, unless the server no longer defines it as it did when the call was checked. */
  async call(tool: Tool, args: JsonObject, { signal, progress }: ToolContext): Promise<CallToolResult> {
    let client: Client;
    try {
      await this.#listing;
      client = await this.open();
      signal.throwIfAborted();
    } catch (cause) {
      throw new NothingHappenedError(messageOf(cause), { cause });
    }
    const current = this.tools.find(({ name }) => name === tool.name);
    if (!current || !jsonEqual(definitionOf(current), definitionOf(tool))) {
      throw new NothingHappenedError(`${this.#label} has changed ${tool.name}, so the call was not sent`);
    }
    try {
      return await client.callTool(
        { name: tool.name, arguments: args },
        {
          signal,
          timeout: NO_TIMEOUT,
          onprogress: (update) =>
            progress({ progress: update.progress, total: update.total, message: update.message }),
          // Passing the definition stops the client from resending the call. Leaving out the output schema stops it
          // from reporting a call that ran as failed when the result does not match.
          toolDefinition: { ...tool, outputSchema: undefined },
        },
      );
    } catch (cause) {
      // The server has forgotten the session, and the next call needs a new one.
      if (cause instanceof SdkHttpError && [400, 404].includes(cause.status)) await client.close();
      throw this.#failureOf(tool.name, cause);
    }
  }

  #failureOf(tool: string, cause: unknown): Error {
    const reason = reasonOf(cause);
    // A 404 says that the session is gone, so the call is worth sending again in a new one.
    if (neverConnected(cause) || (cause instanceof SdkHttpError && cause.status === 404)) {
      return new NothingHappenedError(`${this.#label} did not take the call: ${reason}`, { cause });
    }
    if (cause instanceof SdkHttpError || cause instanceof StatusError) {
      const message = `${this.#label} answered ${tool} with HTTP ${cause.status}: ${reason}`;
      return new StatusError(message, cause.status, (cause as StatusError).headers);
    }
    return cause instanceof ProtocolError && cause.code !== REPLY_LOST
      ? new Error(`${this.#label} refused ${tool}: ${reason}`, { cause })
      : new OutcomeUnknownError(`${this.#label} gave no result for ${tool}: ${reason}${this.#stderr()}`, {
          cause,
        });
  }

  async close(): Promise<void> {
    this.#closed = true;
    const client = await this.#client?.catch(() => undefined);
    if (client && this.#transport instanceof HttpTransport) {
      await settlesWithin(this.#transport.terminateSession(), 1000);
    }
    await client?.close();
  }
}
