import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Project, ROOT } from "../support/command.js";
import { approved, open, scratch } from "../support/shop.js";
import { gateway, httpClient, MAJORS, stdioClient } from "./clients.js";

const OPEN = { gateway: { allowUnprotectedKey: true } };
const SECRET = "s3cret-of-the-wiki";
const node = (...args) => ({ command: process.execPath, args });
const WIKI = join(ROOT, "test/tools/servers/wiki.mjs");
const wiki = (name, scheme = name, more = {}) => ({
  ...node(WIKI, name, scheme, "search", "edit"),
  tools: { search: "reversible" },
  ...more,
});
const memory = (folder) => ({
  ...node(join(ROOT, "node_modules/@modelcontextprotocol/server-memory/dist/index.js")),
  env: { MEMORY_FILE_PATH: join(folder, "memory.jsonl") },
});

async function start(config, { major = "current", before } = {}) {
  const orchestrator = await open({ ...OPEN, logger: { debug() {}, warn() {} }, ...config });
  const served = await gateway(orchestrator, await before?.(orchestrator));
  const { client } = await httpClient(major, served);
  return {
    client,
    said: () => served.warnings.join("\n"),
    uris: async () => (await client.listResources()).resources.map(({ uri }) => uri),
    prompts: async () => (await client.listPrompts()).prompts.map(({ name }) => name),
    read: async (uri) => (await client.readResource({ uri })).contents[0],
  };
}

describe.each(MAJORS)("the %s client", (major) => {
  test("gets resources, prompts and instructions from the command, over stdio", async () => {
    const project = new Project();
    const mcpServers = { docs: wiki("docs"), memory: memory(project.folder) };
    project.write("asplanned.config.yaml", { ...OPEN, mcpServers });
    const { client } = await stdioClient(major, project);
    // Read first, as after a link in a tool's result.
    const graph = await client.readResource({ uri: "memory://knowledge-graph" });
    expect(JSON.parse(graph.contents[0].text)).toEqual({ entities: [], relations: [] });
    expect((await client.listResources()).resources.map(({ uri }) => uri)).toEqual([
      "docs://home",
      "docs://logo",
      "memory://knowledge-graph",
    ]);
    expect((await client.listResourceTemplates()).resourceTemplates).toMatchObject([
      { uriTemplate: "docs://pages/{title}" },
    ]);
    expect((await client.readResource({ uri: "docs://pages/Rent" })).contents[0].text).toBe("Rent in docs");
    expect((await client.readResource({ uri: "docs://logo" })).contents[0].blob).toBe(btoa("\0none"));
    expect((await client.listPrompts()).prompts).toMatchObject([
      { name: "docs__summarize", arguments: [{ name: "title", required: true }] },
    ]);
    const { messages } = await client.getPrompt({ name: "docs__summarize", arguments: { title: "Rent" } });
    expect(messages[0].content.text).toContain("Summarize Rent from docs");
    expect(client.getInstructions()).toMatch(/^Your tools are guarded[^]*start with docs_ here.*\nCite docs/);
    await expect(client.getPrompt({ name: "docs__summarize" })).rejects.toMatchObject({ code: -32602 });
  });

  test("tells apart two servers that have the same URIs and prompts", async () => {
    const mcpServers = { a: wiki("a", "wiki"), a_: wiki("b", "wiki", { prefix: "b" }) };
    const { client, uris, prompts, read } = await start({ mcpServers }, { major });
    await expect(read("wiki://home")).rejects.toThrow(
      "Read asplanned://a/wiki://home or asplanned://a_/wiki://home",
    );
    const [first, , second] = await uris();
    expect(await read(first)).toMatchObject({ uri: first, text: expect.stringContaining("Home of a") });
    expect(await read(second)).toMatchObject({ uri: second, text: expect.stringContaining("Home of b") });
    const { resourceTemplates } = await client.listResourceTemplates();
    expect((await read(resourceTemplates[1].uriTemplate.replace("{title}", "Rent"))).text).toBe("Rent in b");
    const got = (await prompts()).map((name) => client.getPrompt({ name, arguments: { title: "x" } }));
    expect(JSON.stringify(await Promise.all(got))).toMatch(/from a.*from b/);
  });
});

test("known secrets are hidden in all that is passed on", async () => {
  const docs = wiki("docs", "docs", { env: { TOKEN: { secret: "TOKEN" } } });
  const { client, read } = await start({ mcpServers: { docs }, secrets: { TOKEN: SECRET } });
  for (const answer of [
    client.getInstructions(),
    await read("docs://home"),
    await client.getPrompt({ name: "docs__summarize", arguments: { title: "x" } }),
    await read("docs://pages/locked").catch(({ message, data }) => [message, data]),
  ]) {
    expect(JSON.stringify(answer)).toMatch(/Token.*TOKEN/);
    expect(JSON.stringify(answer)).not.toContain(SECRET);
  }
  await expect(read("docs://logo")).rejects.toThrow("holds a secret");
});

const rule = (effect, more) => ({ policy: [{ id: "r", effect, tool: "hr_*", ...more }] });

test.each([
  ["a mask", rule("mask", { fields: ["salary"] }), {}, "rule r (mask) covers hr_search"],
  ["a mask on reads", rule("mask", { fields: ["pay"], class: "reversible" }), { tools: {} }, "rule r (mask)"],
  [
    "a deny rule with a condition",
    rule("deny", { tool: "hr_edit", when: "has(args.x)" }),
    {},
    "rule r (deny)",
  ],
  ["a deny rule for its resources", rule("deny", { tool: "hr_resources" }), {}, "rule r (deny)"],
  ["a read that needs approval", rule("require_approval"), {}, "rule r (require_approval) covers hr_search"],
  [
    "a missing capability",
    { capabilities: ["docs_search", "docs_edit", "hr_edit"] },
    {},
    "agent default lacks the capability hr_search",
  ],
  [
    "capabilities, when it has no tool",
    { capabilities: ["docs_search", "docs_edit"] },
    { ...node(WIKI, "hr", "hr"), tools: {} },
    "agent default lacks the capability hr_resources",
  ],
  ["an excluded tool", {}, { exclude: ["edit"] }, "its tool hr_edit is left out"],
  [
    "a read-only agent with no read",
    { level: "read-only" },
    { tools: {} },
    "the agent may use none of its tools",
  ],
])("a server's resources and prompts do not get round %s", async (_, config, server, reason) => {
  const mcpServers = { docs: wiki("docs"), hr: wiki("hr", "hr", server) };
  const { client, uris, prompts, read, said } = await start({ mcpServers, ...config });
  expect(await uris()).toEqual(["docs://home", "docs://logo"]);
  expect(await prompts()).toEqual(["docs__summarize"]);
  for (const uri of ["hr://home", "asplanned://hr/hr://home"])
    await expect(read(uri)).rejects.toThrow("not found");
  await expect(client.getPrompt({ name: "hr__summarize", arguments: { title: "x" } })).rejects.toThrow(
    "no prompt",
  );
  expect(said()).toContain(`of MCP server hr: ${reason}`);
  const hasTool = (await client.listTools()).tools.some(({ name }) => name.startsWith("hr_"));
  expect(client.getInstructions().includes("Cite hr")).toBe(hasTool);
});

test("approval for writes withholds nothing, and a server needs no tools", async () => {
  const mcpServers = { hr: wiki("hr"), docs: node(WIKI, "docs", "docs") };
  const { uris } = await start({ mcpServers, ...rule("require_approval", { tool: "hr_edit" }) });
  expect(await uris()).toEqual(["hr://home", "hr://logo", "docs://home", "docs://logo"]);
});

test("a server whose tools can no longer be read does not pass for one without tools", async () => {
  const { read, uris } = await start({ mcpServers: { hr: wiki("hr") } });
  await read("hr://pages/spoil");
  await vi.waitFor(async () => expect(await uris()).toEqual([]), 10_000);
});

test("over HTTP, every page of a list is passed on, also after the server has forgotten the session", async () => {
  let session = 0;
  const results = {
    initialize: () => ({
      protocolVersion: "2025-06-18",
      capabilities: { resources: {} },
      serverInfo: { name: "web", version: "1" },
    }),
    "resources/list": ({ cursor = "a" } = {}) => ({
      resources: [{ name: cursor, uri: `web://${cursor}` }],
      nextCursor: cursor === "a" ? "b" : undefined,
    }),
  };
  const server = createServer(async (request, response) => {
    if (request.method !== "POST") return void response.writeHead(405).end();
    const { id, method, params } = await json(request);
    const given = request.headers["mcp-session-id"];
    if (given !== undefined && given !== String(session)) return void response.writeHead(404).end();
    if (id === undefined) return void response.writeHead(202).end();
    const result = results[method]?.(params);
    const reply = result ? { result } : { error: { code: -32601, message: "Method not found" } };
    response.writeHead(200, { "content-type": "application/json", "mcp-session-id": session });
    response.end(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const { uris, said } = await start({
    mcpServers: { web: { url: `http://127.0.0.1:${server.address().port}` } },
  });
  expect(await uris()).toEqual(["web://a", "web://b"]);
  session++;
  expect(await uris()).toEqual(["web://a", "web://b"]);
  expect(said()).not.toContain("Left out of");
});

test("a client that is bound to a plan gets instructions only", async () => {
  const plan = { goal: "Edit", steps: [{ id: "edit", tool: "docs_edit" }] };
  const before = async (orchestrator) => ({ plan: await approved(orchestrator, plan) });
  const { client, uris, prompts, read, said } = await start(
    { mcpServers: { docs: wiki("docs") } },
    { before },
  );
  expect([await uris(), await prompts()]).toEqual([[], []]);
  await expect(read("docs://home")).rejects.toThrow("not found");
  expect(client.getInstructions()).toContain("Cite docs");
  expect(said()).toContain("the resources and prompts of MCP server docs: the client's reads are held");
});

test("a server that is down, hangs or dies does not block the others", async () => {
  const cwd = scratch();
  const mcpServers = { down: node("-e", ""), slow: wiki("slow", "slow", { cwd }), docs: wiki("docs") };
  const { uris, read, said } = await start({ mcpServers });
  expect(said()).toContain("all of MCP server down, until it is up");
  writeFileSync(join(cwd, "slow.hang"), "");
  expect(await uris()).toEqual(["docs://home", "docs://logo"]);
  expect(said()).toContain("Left out of resources/list: MCP server slow");
  await expect(read("docs://pages/exit")).rejects.toThrow("MCP server docs");
  expect((await read("docs://pages/Rent")).text).toBe("Rent in docs");
});

test("the command lists what it leaves out, on standard error", async () => {
  const project = new Project();
  const mcpServers = { hr: wiki("hr"), memory: memory(project.folder), docs: node(WIKI, "docs", "docs") };
  project.write("asplanned.config.yaml", { ...OPEN, mcpServers, ...rule("deny", { tool: "hr_edit" }) });
  const { stdout, stderr } = await project.runProcess(["mcp"]);
  expect(stdout).toBe("");
  expect(stderr).toContain("- the tool hr_edit: rule r denies the call");
  expect(stderr).toContain("- the resources and prompts of MCP server hr: rule r (deny) covers hr_edit");
  expect(stderr).toMatch(/- the subscriptions.* of MCP server memory/);
  expect(stderr).toContain("sampling, elicitation and roots");
});
