import { randomUUID } from "node:crypto";
import { Readable } from "node:stream";
import { McpServer as OlderServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { describe, expect, test, vi } from "vitest";
import { approved, open } from "../support/shop.js";
import { errorOf, load, serve } from "./support.js";

function define(server, names) {
  for (const name of names)
    server.registerTool(name, {}, () => ({ content: [{ type: "text", text: "paid" }] }));
  return server;
}

function newest() {
  const names = ["pay"];
  const handler = createMcpHandler(() => define(new McpServer({ name: "new", version: "1" }), names));
  async function handle({ method, headers, body }, response) {
    const reply = await handler.fetch(
      new Request("http://127.0.0.1/", { method, headers, body: body || undefined }),
    );
    response.writeHead(reply.status, Object.fromEntries(reply.headers));
    Readable.from(reply.body ?? []).pipe(response);
  }
  function addTool() {
    names.push("refund");
    handler.notify.toolsChanged();
  }
  return { handle, addTool };
}

function older() {
  const sessions = new Map();
  let server;
  async function handle({ headers, body }, response, request) {
    const id = headers["mcp-session-id"];
    if (id && !sessions.has(id)) return response.writeHead(404).end();
    const transport =
      sessions.get(id) ??
      new StreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (created) => void sessions.set(created, transport),
      });
    if (!id)
      await (server = define(new OlderServer({ name: "old", version: "1" }), ["pay"])).connect(transport);
    await transport.handleRequest(request, response, body ? JSON.parse(body) : undefined);
  }
  return { handle, sessions, addTool: () => define(server, ["refund"]) };
}

/** `intercept` answers tool calls in the server's place. */
async function connect(server, intercept?) {
  const isCall = ({ body }) => body.includes('"tools/call"');
  const { url, requests } = await serve((seen, response, request) => {
    if (intercept && isCall(seen)) intercept(response, JSON.parse(seen.body).id);
    else void server.handle(seen, response, request);
  });
  const headers = { Authorization: { secret: "TOKEN", prefix: "Bearer " } };
  const loaded = await load({ mcpServers: { bank: { url, headers } } }, { secrets: { TOKEN: "s3cret" } });
  return { ...loaded, url, requests, calls: () => requests.filter(isCall) };
}

const EVENTS = { "content-type": "text/event-stream" };

describe.each([
  ["the newest revision", newest],
  ["an older revision", older],
])("a server of %s", (_, create) => {
  test("is called with its credential, which is not pinned", async () => {
    const { call, tools, url, calls } = await connect(create());
    expect(await call("bank_pay")).toBe("paid");
    expect(calls()).toMatchObject([{ headers: { authorization: "Bearer s3cret" } }]);
    expect(tools.bank_pay.target).toMatchObject({ server: "bank", url });
    expect(JSON.stringify(tools.bank_pay.target)).not.toContain("s3cret");
  });

  test.each([
    [429, "completed", 2],
    [422, "failed", 1],
    [504, "halted", 1],
  ])("that first answers %s leaves a plan %s, after %s calls", async (status, ending, count) => {
    const server = create();
    let calls = 0;
    const { url } = await serve((seen, response, request) => {
      if (!seen.body.includes('"tools/call"') || calls++ > 0) void server.handle(seen, response, request);
      else response.writeHead(status, { "retry-after": "0.001" }).end();
    });
    const orchestrator = await open({ mcpServers: { bank: { url } } });
    const id = await approved(orchestrator, { goal: "Pay", steps: [{ id: "a", tool: "bank_pay" }] });
    expect([(await orchestrator.run(id)).status, calls]).toEqual([ending, count]);
  });

  test("reports a new tool", async () => {
    const server = create();
    const { changes, call, requests } = await connect(server);
    const listens = ({ method, body }) => method === "GET" || body.includes("subscriptions/listen");
    await vi.waitUntil(() => requests.some(listens), 30_000);
    await call("bank_pay");
    server.addTool();
    await vi.waitUntil(() => changes.length > 0, 30_000);
    expect(changes[0].map(({ name }) => name)).toEqual(["bank_pay", "bank_refund"]);
  });

  test.each([
    ["a dropped connection", (response) => response.destroy()],
    [
      "a broken stream",
      (response) => response.writeHead(200, EVENTS).write(": wait\n\n", () => response.destroy()),
    ],
    ["a stream with no reply", (response) => response.writeHead(200, EVENTS).end()],
  ])("gets one call, of unknown outcome, after %s", async (_, intercept) => {
    const { call, calls } = await connect(create(), intercept);
    expect(await errorOf(call("bank_pay"))).toMatch(/^OutcomeUnknownError/);
    expect(calls()).toHaveLength(1);
  });

  test.each(["application/json", "text/event-stream"])("keeps a large integer exact in %s", async (type) => {
    const { call } = await connect(create(), (response, id) => {
      const result = '{"resultType":"complete","content":[],"structuredContent":{"id":9007199254740993}}';
      const message = `{"jsonrpc":"2.0","id":${id},"result":${result}}`;
      response
        .writeHead(200, { "content-type": type })
        .end(type.endsWith("json") ? message : `data: ${message}\n\n`);
    });
    expect(await call("bank_pay")).toEqual({ id: "9007199254740993" });
  });
});

test("a forgotten session refuses one call, and the next opens a new one", async () => {
  const server = older();
  const { call } = await connect(server);
  server.sessions.clear();
  await expect(call("bank_pay")).rejects.toMatchObject({ status: 404, mayPass: true });
  expect(await call("bank_pay")).toBe("paid");
});

test("a server that is not there is named", async () => {
  const { url, stop } = await serve();
  await stop();
  expect(await errorOf(load({ mcpServers: { bank: { url } } }))).toMatch(
    /^InfrastructureError: MCP server bank cannot be reached at .*ECONNREFUSED/,
  );
});
