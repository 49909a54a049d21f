import { randomUUID } from "node:crypto";
import { WebStandardStreamableHTTPServerTransport, type Server } from "@modelcontextprotocol/server";
import QuickLRU from "quick-lru";
import { announceChanges, type Gateway } from "./gateway.js";

interface Session {
  server: Server;
  transport: WebStandardStreamableHTTPServerTransport;
}

/** Serves the revisions of MCP before 2026, whose clients need a session to hear that the tools have changed. */
export class Sessions {
  /** Clients seldom end their sessions, so the least recently used are closed. */
  readonly #sessions = new QuickLRU<string, Session>({
    maxSize: 100,
    onEviction: (_, { server }) => void server.close(),
  });

  constructor(private readonly gateway: Gateway) {}

  async fetch(request: Request): Promise<Response> {
    const id = request.headers.get("mcp-session-id");
    if (id === null) return (await this.#open()).handleRequest(request);
    const session = this.#sessions.get(id);
    if (!session)
      return Response.json(
        { jsonrpc: "2.0", id: null, error: { code: -32001, message: "Session not found" } },
        { status: 404 },
      );
    return session.transport.handleRequest(request);
  }

  async toolsChanged(): Promise<void> {
    await Promise.all(Array.from(this.#sessions.values(), ({ server }) => announceChanges(server)));
  }

  async close(): Promise<void> {
    await Promise.all(Array.from(this.#sessions.values(), ({ server }) => server.close()));
  }

  async #open(): Promise<Session["transport"]> {
    const id = randomUUID();
    const server = this.gateway.server(id);
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: () => id,
      onsessioninitialized: () => void this.#sessions.set(id, { server, transport }),
    });
    server.onclose = () => void this.#sessions.delete(id);
    await server.connect(transport);
    return transport;
  }
}
