import { randomUUID } from "node:crypto";
import { WebStandardStreamableHTTPServerTransport, type Server } from "@modelcontextprotocol/server";
import type { Gateway } from "./gateway.js";

/** Clients seldom say goodbye, so the session that has been silent longest gives way. */
const MOST_SESSIONS = 100;

interface Session {
  server: Server;
  transport: WebStandardStreamableHTTPServerTransport;
}

/** Serves the revisions of MCP before 2026, whose clients need a session to hear that the tools have changed. */
export class Sessions {
  readonly #gateway: Gateway;
  readonly #sessions = new Map<string, Session>();

  constructor(gateway: Gateway) {
    this.#gateway = gateway;
  }

  async fetch(request: Request): Promise<Response> {
    const id = request.headers.get("mcp-session-id");
    if (id === null) return (await this.#open()).handleRequest(request);
    const session = this.#sessions.get(id);
    if (!session)
      return Response.json(
        { jsonrpc: "2.0", id: null, error: { code: -32001, message: "Session not found" } },
        { status: 404 },
      );
    this.#sessions.delete(id);
    this.#sessions.set(id, session);
    return session.transport.handleRequest(request);
  }

  async toolsChanged(): Promise<void> {
    await Promise.allSettled(
      Array.from(this.#sessions.values(), ({ server }) => server.sendToolListChanged()),
    );
  }

  async close(): Promise<void> {
    await Promise.all(Array.from(this.#sessions.values(), ({ server }) => server.close()));
  }

  async #open(): Promise<Session["transport"]> {
    const id = randomUUID();
    const server = this.#gateway.server(id);
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: () => id,
      onsessioninitialized: async () => {
        this.#sessions.set(id, { server, transport });
        if (this.#sessions.size > MOST_SESSIONS) await this.#sessions.values().next().value!.server.close();
      },
    });
    server.onclose = () => void this.#sessions.delete(id);
    await server.connect(transport);
    return transport;
  }
}
