import { resolve } from "node:path";
import {
  Client,
  ProtocolError,
  ProtocolErrorCode,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  type CallToolResult,
  type ServerCapabilities,
  type Tool,
} from "@modelcontextprotocol/client";
import { messageOf, NothingHappenedError } from "../../util/errors.js";
import { jsonEqual, type Json, type JsonObject } from "../../util/json.js";
import { settlesWithin } from "../../util/promises.js";
import type { Setting } from "../declared-facts.js";
import type { ToolContext } from "../define-tool.js";
import { reasonOf } from "../http/network-failure.js";
import { StatusError } from "../http/statuses.js";
import { mapValues, settingText } from "../source-support.js";
import { ServerDownError, ServerSecretError, type SourceContext } from "../tool-source.js";
import type { McpServerConfig } from "./config.js";
import { failureOf, isSessionLost } from "./failures.js";
import { listerOf, type Listing } from "./listing.js";
import { HttpTransport, ProcessTransport } from "./transports.js";

/** The longest that a timer can wait. A call's own limit comes through its signal. */
const NO_TIMEOUT = 2 ** 31 - 1;
const CHECK_MS = 20_000;

function definitionOf({ description, inputSchema, annotations }: Tool): Json {
  return [description ?? "", inputSchema, annotations ?? {}] as Json;
}

/** One process, or one HTTP session. */
interface Link {
  client: Client;
  transport: ProcessTransport | HttpTransport;
  list?: ReturnType<typeof listerOf>;
  calls: Set<Promise<unknown>>;
  /** How many requests the server has made of us. */
  asked: number;
}

function hasSession({ transport }: Link): boolean {
  return transport instanceof HttpTransport && transport.sessionId !== undefined;
}

function mayBeForgotten(link: Link, error: unknown): boolean {
  // A server may answer 400 for a forgotten session without saying so.
  const isRefused = error instanceof SdkHttpError && [400, 404].includes(error.status);
  return isRefused || isSessionLost(error, hasSession(link));
}

function stderrOf({ transport }: Link): string {
  return transport instanceof ProcessTransport ? transport.stderr() : "";
}

/** One MCP server. A connection that has ended is opened again for the next call, never for the same one. */
export class McpConnection {
  /** What the server offered when it was last asked. */
  listing: Listing = { tools: [], refused: [] };
  /** What the server said of itself when it was last connected. */
  greeting: { capabilities?: ServerCapabilities | undefined; instructions?: string | undefined } = {};
  onChange: (() => void) | undefined;
  readonly #label: string;
  #opening: Promise<Link> | undefined;
  /** The link that takes new calls. */
  #current: Link | undefined;
  /** Also one that is being opened, and those that only finish their calls. */
  readonly #links = new Set<Link>();
  #refreshing: Promise<void> = Promise.resolve();
  #closed = false;

  constructor(
    name: string,
    private readonly config: McpServerConfig,
    private readonly context: SourceContext,
  ) {
    this.#label = `MCP server ${name}`;
  }

  open(): Promise<Link> {
    // Negotiating the protocol version over stdio starts the process twice, or waits long for an old server, so the
    // older handshake is tried first.
    return (this.#opening ??= this.#connect(this.config.url ? "auto" : "legacy").catch((error: unknown) => {
      this.#opening = undefined;
      throw error;
    }));
  }

  /** Throws unless the server is up. A process is known to be alive, and an address has to be asked. */
  async check(): Promise<void> {
    const link = this.config.url && this.#current;
    if (link) {
      try {
        await this.#list(link, CHECK_MS);
      } catch (cause) {
        // A server that throttles is up, and its calls will wait.
        if (cause instanceof StatusError) return;
        if (cause instanceof SdkError && cause.code === SdkErrorCode.RequestTimeout)
          throw this.#down(link, cause);
        this.#retire(link);
      }
    }
    await this.open();
  }

  #textOf(setting: Setting): string {
    try {
      return settingText(setting, this.context);
    } catch (cause) {
      throw new ServerSecretError(`${this.#label} lacks a secret. ${messageOf(cause)}`, [], { cause });
    }
  }

  #createTransport(): ProcessTransport | HttpTransport {
    const { command, args = [], cwd = ".", env, url, headers } = this.config;
    const settings = mapValues(url ? headers : env, (setting) => this.#textOf(setting));
    if (url) return new HttpTransport(url, settings);
    const words = args.map((word) => this.#textOf(word));
    return new ProcessTransport(command!, words, resolve(this.context.baseDir, cwd), settings);
  }

  async #connect(mode: "auto" | "legacy"): Promise<Link> {
    if (this.#closed) throw new ServerDownError(`${this.#label} has been closed`);
    const transport = this.#createTransport();
    const client: Client = new Client(
      { name: "asplanned", version: "1" },
      {
        versionNegotiation: { mode },
        inputRequired: { autoFulfill: false },
        listMaxPages: 1000,
        logger: { warn: (message) => this.context.warn(`${this.#label}: ${String(message)}`) },
        listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged: () => this.#refresh(link) } },
      },
    );
    const link: Link = { client, transport, calls: new Set(), asked: 0 };
    this.#links.add(link);
    client.fallbackRequestHandler = async () => {
      link.asked++;
      throw new ProtocolError(ProtocolErrorCode.MethodNotFound, "Method not found");
    };
    try {
      await client.connect(transport);
      await this.#list(link);
    } catch (cause) {
      await transport.close();
      this.#links.delete(link);
      if (mode === "legacy" && cause instanceof ProtocolError) return this.#connect("auto");
      throw this.#down(link, cause);
    }
    this.greeting = { capabilities: client.getServerCapabilities(), instructions: client.getInstructions() };
    client.onclose = () => {
      this.#links.delete(link);
      if (this.#current === link) this.#current = this.#opening = undefined;
    };
    return (this.#current = link);
  }

  #down(link: Link, cause: unknown): Error {
    const failure = this.config.url ? `cannot be reached at ${this.config.url}` : "did not start";
    return new ServerDownError(`${this.#label} ${failure}: ${reasonOf(cause)}${stderrOf(link)}`, { cause });
  }

  /** The next call gets a new link. Closing this one at once would put its other calls in doubt. */
  #retire(link: Link): void {
    if (this.#current !== link) return;
    this.#current = this.#opening = undefined;
    void Promise.allSettled(link.calls).then(() => link.client.close());
  }

  async #list(link: Link, timeoutMs?: number): Promise<void> {
    const listing = await (link.list ??= listerOf(link.client, link.transport))(timeoutMs);
    const isSame = jsonEqual(listing as object as Json, this.listing as object as Json);
    this.listing = listing;
    if (!isSame) this.onChange?.();
  }

  #refresh(link: Link): void {
    this.#refreshing = this.#refreshing
      .then(() => this.#list(link))
      .catch((error: unknown) => {
        if (this.#closed) return;
        this.context.warn(`${this.#label} changed its tools and did not list them: ${messageOf(error)}`);
        this.#retire(link);
      });
  }

  /** Calls `tool`, unless the server no longer defines it as it did when the call was checked. */
  async call(tool: Tool, args: JsonObject, { signal, progress }: ToolContext): Promise<CallToolResult> {
    let link: Link;
    try {
      await this.#refreshing;
      link = await this.open();
      signal.throwIfAborted();
    } catch (cause) {
      throw new NothingHappenedError(messageOf(cause), { cause });
    }
    const current = this.listing.tools.find(({ name }) => name === tool.name);
    if (!current || !jsonEqual(definitionOf(current), definitionOf(tool))) {
      throw new NothingHappenedError(`${this.#label} has changed ${tool.name}, so the call was not sent`);
    }
    const { asked } = link;
    let hasProgress = false;
    const reply = link.client.callTool(
      { name: tool.name, arguments: args },
      {
        signal,
        timeout: NO_TIMEOUT,
        onprogress(update) {
          hasProgress = true;
          progress({ progress: update.progress, total: update.total, message: update.message });
        },
        // Passing the definition stops the client from resending the call. Leaving out the output schema stops it
        // from reporting a call that ran as failed when the result does not match.
        toolDefinition: { ...tool, outputSchema: undefined },
      },
    );
    link.calls.add(reply);
    try {
      return await reply;
    } catch (cause) {
      const call = {
        server: this.#label,
        tool: tool.name,
        hasSession: hasSession(link),
        hasBegun: hasProgress || link.asked > asked,
        stderr: stderrOf(link),
      };
      if (mayBeForgotten(link, cause)) this.#retire(link);
      throw failureOf(cause, call);
    } finally {
      link.calls.delete(reply);
    }
  }

  /** Sends a request that changes nothing, and so is sent again if the server has forgotten the session. */
  async read<T>(send: (client: Client) => Promise<T>): Promise<T> {
    const link = await this.open();
    const reply = send(link.client);
    link.calls.add(reply);
    try {
      return await reply.finally(() => link.calls.delete(reply));
    } catch (error) {
      if (!mayBeForgotten(link, error)) throw error;
      this.#retire(link);
      return send((await this.open()).client);
    }
  }

  /** Also gives up a start that is under way. */
  async close(): Promise<void> {
    this.#closed = true;
    const session = this.#current?.transport;
    if (session instanceof HttpTransport) await settlesWithin(session.terminateSession(), 1000);
    await Promise.all(Array.from(this.#links, ({ transport }) => transport.close()));
    await this.#opening?.catch(() => {});
  }
}
