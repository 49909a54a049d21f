import { describe, expect, test } from "vitest";
import { approved, open } from "../support/shop.js";
import { deskServer } from "./desk.js";
import { errorOf, load, serve, toolContext } from "./support.js";

const result = (text) => `{"jsonrpc":"2.0","id":ID,"result":{"content":[{"type":"text","text":"${text}"}]}}`;
const error = (code, message) => `{"jsonrpc":"2.0","id":ID,"error":${JSON.stringify({ code, message })}}`;
const reported = (text) => result(text).replace("]}}", '],"isError":true}}');

const INVALID = [
  '{"jsonrpc":"2.0","id":ID,"result":"done"}',
  '{"jsonrpc":"2.0","id":ID,"result":null}',
  '{"jsonrpc":"2.0","id":ID}',
  '{"id":ID,"result":{"content":[]}}',
  '{"jsonrpc":"2.0","id":ID,"error":"no"}',
  '{"jsonrpc":"2.0","id":ID,"result":{"content":[]},"error":null}',
  '{"jsonrpc":"2.0","result":{"structuredContent":{"id":77,"method":"card","total":NaN}},"id":ID}',
  '{"jsonrpc":"2.0","id":ID,"result":{"content":[{"ty',
  '{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Parse error"}}',
  '{"jsonrpc":"2.0","error":{"code":-32600,"message":"Invalid request"}}',
  '{"jsonrpc":"2.0","id":9999,"result":{"content":[]}}',
  result("J\xf6rg"),
];

/** The error of a call that ends by itself, long before its timeout. */
async function endOf(call, ...what) {
  const signal = AbortSignal.timeout(10_000);
  const ending = await errorOf(call(...what, toolContext({ signal })));
  return signal.aborted ? "it hung" : ending;
}

describe("a server on standard streams", () => {
  const start = async () => {
    const { call } = await load({ mcpServers: { s: deskServer().config } });
    return { call, say: (...lines) => endOf(call, "s_say", { lines: lines.join("\n") }) };
  };

  test("ends a call with an unknown outcome by an invalid reply, and goes on", async () => {
    const { say } = await start();
    for (const line of [...INVALID, `ready${result("ok")}`])
      expect(await say(line), line).toMatch(/^OutcomeUnknownError: .*its reply is/);
    expect(await say(result("J\xc3\xb6rg"))).toBe('no error, but "Jörg"');
  });

  test("may print logs, even of its own messages, and one bad reply spares the other calls", async () => {
    const { say } = await start();
    const logs = ["caf\xe9", '{"level":30,"id":ID}', 'got {"jsonrpc":"2.0","id":ID,"method":"tools/call"}'];
    expect(await say(...logs, `sending ${result("ok")}`, result("ok"))).toBe('no error, but "ok"');
    let hasEnded = false;
    void say(...logs).then(() => (hasEnded = true));
    expect(await say(INVALID[6])).toMatch(/^OutcomeUnknownError/);
    await say(result("ok"));
    expect(hasEnded).toBe(false);
  });

  test("says by its error whether anything happened", async () => {
    const { say } = await start();
    const progress =
      '{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":ID,"progress":1}}';
    const question = '{"jsonrpc":"2.0","id":"q","method":"roots/list"}';
    const meanings = {
      OutcomeUnknownError: [
        error(-32_001, "Request timed out"),
        error(-32_000, "Connection closed"),
        error(-32_603, "Internal error"),
        error(408, "Timed out while waiting for response to ClientRequest"),
        error(0, "KeyError"),
        error(-32_050, "upstream timed out"),
        error(-32_602, "MCP error -32602: Invalid tools/call result: no content"),
        error(-32_001, "The browser's session not found"),
        reported("MCP error -32001: Request timed out"),
        reported("httpx.ReadTimeout"),
        reported("503 Service Unavailable"),
        reported("POST https://desk.example/issues: 500 []"),
        reported("Lost connection to MySQL server during query"),
        reported("Request failed with status code 504"),
        reported("Error calling tool 'say': Connection closed"),
        reported("MCP error -32602: Output validation error: Invalid structured content for tool say"),
        reported("Error executing tool say: 1 validation error for Receipt"),
        `${progress}\n${error(-32_001, "Session not found")}`,
        error(32_600, "Session terminated"),
        error(-32_603, "Session not found"),
      ],
      NothingHappenedError: [
        error(-32_601, "Method not found"),
        error(-32_600, "Invalid Request"),
        error(-32_602, "Unknown tool: say"),
        error(-32_602, "MCP error -32602: Tool say not found"),
        error(-32_602, "Invalid params"),
        reported("MCP error -32602: Tool say not found"),
      ],
      Error: [
        error(-32_602, "The second recipient is not known"),
        error(4002, "card declined"),
        reported("MCP error -32602: Tool other not found"),
        `${progress}\n${error(-32_600, "Invalid Request")}`,
        `${question}\n${error(-32_601, "Method not found")}`,
      ],
    };
    for (const [name, lines] of Object.entries(meanings))
      for (const line of lines) expect((await say(line)).split(":")[0], line).toBe(name);
  });
});

/** A server of the 2025-06-18 revision. `answer` takes the calls of a known session, and `forgotten` the others' requests. */
async function httpDesk(answer, forgotten = (response) => response.writeHead(404).end()) {
  const sessions = new Set();
  let opened = 0;
  const { url } = await serve(({ method: verb, headers, body }, response) => {
    if (verb !== "POST") return void response.writeHead(405).end();
    const { id, method, params } = JSON.parse(body);
    if (method === "initialize") {
      sessions.add(String(++opened));
      response.setHeader("mcp-session-id", opened);
      const serverInfo = { name: "desk", version: "1" };
      return {
        jsonrpc: "2.0",
        id,
        result: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo },
      };
    }
    if (!headers["mcp-session-id"]) return void response.writeHead(400).end();
    if (!sessions.has(headers["mcp-session-id"])) return void forgotten(response, params);
    if (id === undefined) return void response.writeHead(202).end();
    if (method === "tools/list")
      return { jsonrpc: "2.0", id, result: { tools: [{ name: "say", inputSchema: { type: "object" } }] } };
    return void answer(response, params.arguments, id);
  });
  return { url, sessions };
}

describe("an HTTP server", () => {
  const JSON_TYPE = "application/json";
  const EVENTS = "text/event-stream";

  test("ends a call with an unknown outcome by an invalid reply, also on a stream that stays open", async () => {
    const { url } = await httpDesk((response, { status = 200, type, text }, id) => {
      response.writeHead(status, { "content-type": type }).write(text.replaceAll("ID", id), "latin1");
      if (type !== EVENTS) response.end();
    });
    const { call } = await load({ mcpServers: { s: { url } } });
    const replies = [...INVALID, "<html>"].flatMap((text) => [
      { type: JSON_TYPE, text },
      { type: EVENTS, text: `id: 1\r\ndata: ${text}\r\n\r\n` },
    ]);
    for (const reply of [
      ...replies,
      { type: JSON_TYPE, text: "[]" },
      { status: 202, type: "text/plain", text: "" },
    ])
      expect(await endOf(call, "s_say", reply), reply.text).toMatch(/^OutcomeUnknownError/);
    const split = result("J\xc3\xb6rg").replace('"result"', '\ndata: "result"');
    const text = `: hello\n\nid: 1\ndata:\n\nevent: ping\ndata: 12:00\n\ndata: ping\n\ndata: ${split}\n\n`;
    expect(await call("s_say", { type: EVENTS, text })).toBe("Jörg");
  });

  test("that finds a scope missing has refused the call", async () => {
    const challenge = { "www-authenticate": 'Bearer error="insufficient_scope", scope="pay"' };
    const { url } = await httpDesk((response) => response.writeHead(403, challenge).end());
    const orchestrator = await open({ mcpServers: { s: { url } } });
    const steps = [{ id: "a", tool: "s_say", args: { n: 0 } }];
    const { failures } = await orchestrator.run(await approved(orchestrator, { goal: "Say", steps }));
    expect(failures).toMatchObject([{ account: "refused" }]);
  });

  test.each([
    [404, ""],
    [
      400,
      '{"jsonrpc":"2.0","error":{"code":-32000,"message":"Bad Request: No valid session ID provided"},"id":null}',
    ],
    [401, "Unauthorized: Session not found"],
  ])(
    "that forgets a session in mid-run, with %s, gets each call once and needs nobody",
    async (status, text) => {
      const made = [];
      const { url, sessions } = await httpDesk(
        (response, { n }, id) => {
          if (made.push(n) === 1) sessions.clear();
          response.writeHead(200, { "content-type": JSON_TYPE }).end(result("ok").replace("ID", id));
        },
        // The refusals come one after another, while the later calls are still under way.
        (response, params) =>
          setTimeout(() => response.writeHead(status).end(text), (params?.arguments?.n ?? 0) * 50),
      );
      const orchestrator = await open({ mcpServers: { s: { url } } });
      const envelope = { n: { from: "item", min: 1, max: 3 } };
      const steps = [
        { id: "first", tool: "s_say", args: { n: 0 } },
        { id: "rest", tool: "s_say", forEach: "[1, 2, 3]", concurrency: 3, envelope, limits: { calls: 3 } },
      ];
      const outcome = await orchestrator.run(await approved(orchestrator, { goal: "Say", steps }));
      expect([outcome.status, made.toSorted((one, other) => one - other)]).toEqual([
        "completed",
        [0, 1, 2, 3],
      ]);
    },
  );

  test("whose proxy times out halts the plan, and no rollback runs", async () => {
    const made = [];
    const { url } = await httpDesk((response, { n }, id) => {
      made.push(n);
      response
        .writeHead(200, { "content-type": JSON_TYPE })
        .end(error(-32_001, "Request timed out").replace("ID", id));
    });
    const orchestrator = await open({ mcpServers: { s: { url } } });
    const [pay, refund] = ["pay", "refund"].map((n) => ({ id: n, tool: "s_say", args: { n } }));
    const outcome = await orchestrator.run(
      await approved(orchestrator, { goal: "Pay", steps: [pay], onFailure: [refund] }),
    );
    expect([outcome.status, outcome.request.type, made]).toEqual(["halted", "outcome", ["pay"]]);
  });
});
