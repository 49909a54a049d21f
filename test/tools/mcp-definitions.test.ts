import { describe, expect, test } from "vitest";
import { mcpServerSchema } from "../../dist/tools/mcp/config.js";
import { approved, open } from "../support/shop.js";
import { deskServer } from "./desk.js";
import { contractOf, errorOf, load, serve } from "./support.js";

const object = (properties, more = {}) => ({ type: "object", properties, ...more });
const using = (tool, args?) => ({ goal: "Use it", steps: [{ id: "a", tool, args }] });

test("a bad entry costs only its own tool, and a plan that names it is told why", async () => {
  const twice = { name: "twice", inputSchema: object({}) };
  const bad = [
    [{ name: "union", inputSchema: { anyOf: [object({})] } }, /inputSchema\.type/],
    [{ name: "bare" }, /inputSchema/],
    [{ name: "nulls", description: null, inputSchema: object({}) }, /description/],
    [{ name: "list", inputSchema: object({}), outputSchema: { type: "array" } }, /outputSchema\.type/],
    [{ name: "dangling", inputSchema: object({ a: { $ref: "#/$defs/Gone" } }) }, /\$defs\/Gone/],
    [{ name: "pattern", inputSchema: object({ a: { type: "string", pattern: "(" } }) }, /regular expression/],
    [{ name: "python", inputSchema: object({ a: { type: "str" } }) }, /str/],
    [{ name: "surrogate", inputSchema: object({ a: { title: "\ud800" } }) }, /cannot be used/],
    [twice, /lists it twice/],
  ];
  const tools = { union: "reversible", find: { reversibility: "undoable", undo: { tool: "bare" } } };
  const odd = {
    name: "odd",
    inputSchema: object({}),
    outputSchema: object({ a: null, b: { $ref: "#/no" } }),
  };
  const desk = deskServer({ tools }, [...bad.map(([entry]) => entry), twice, odd, null]);
  const orchestrator = await open({ mcpServers: { desk: desk.config } });

  const { tools: listed, leftOut } = await orchestrator.inventory();
  expect(listed.map(({ name }) => name)).toEqual(["desk_close", "desk_say", "desk_odd"]);
  for (const [{ name }, reason] of [...bad, [{ name: "find" }, /its undo needs bare/]]) {
    expect(leftOut).toContainEqual({ name: `desk_${name}`, reason: expect.stringMatching(reason) });
    const error = await errorOf(orchestrator.submit(using(`desk_${name}`)));
    expect(error).toMatch(new RegExp(`^InputError[^]*desk_${name} is left out: .*${reason.source}`));
  }
  const checked = {
    goal: "Use it",
    steps: [{ id: "a", tool: "desk_odd", expect: "!has(result.a) && !has(result.b)" }],
  };
  expect((await orchestrator.run(await approved(orchestrator, checked))).status).toBe("completed");
});

test("the newest revision's own rules leave out one tool too", async () => {
  const tools = [
    { name: "list", inputSchema: object({}), outputSchema: { type: "array" } },
    { name: "dialect", inputSchema: object({}, { $schema: 7 }) },
    { name: "header", inputSchema: object({ a: { type: "string", "x-mcp-header": "two words" } }) },
  ];
  const { url } = await serve(({ body }) => {
    const { id, method } = JSON.parse(body);
    const result =
      method === "tools/list"
        ? { tools }
        : { supportedVersions: ["2026-07-28"], capabilities: { tools: {} } };
    return {
      jsonrpc: "2.0",
      id,
      result: { resultType: "complete", ttlMs: 0, cacheScope: "private", ...result },
    };
  });
  const logger = { debug() {}, warn() {} };
  const inventory = await (await open({ mcpServers: { s: { url } }, logger })).inventory();
  expect(inventory.tools.map(({ name }) => name)).toEqual(["s_list"]);
  expect(inventory.leftOut.map(({ name }) => name)).toEqual(["s_dialect", "s_header"]);
});

describe("a default that its own schema refuses", () => {
  const limit = { type: "integer", default: null };
  const page = { type: "integer", default: 1 };
  const optional = (schema) => ({ anyOf: [schema, { type: "null" }], default: null });
  const inputSchema = object(
    {
      limit,
      page,
      order: { enum: ["asc", "desc"], default: "" },
      note: optional({ type: "string" }),
      filter: optional({ $ref: "#/$defs/Filter" }),
      rows: { type: "array", items: { $ref: "#/$defs/Filter" } },
    },
    { $defs: { Filter: object({ limit, page }) } },
  );

  test("is not sent, while the other defaults are, and stays in the pin", async () => {
    const { call, tools } = await load({
      mcpServers: { s: deskServer({}, [{ name: "search", inputSchema }]).config },
    });
    const { args } = await call("s_search", { rows: [{}, { limit: 2 }] });
    expect(args).toEqual({ page: 1, note: null, filter: null, rows: [{ page: 1 }, { limit: 2, page: 1 }] });
    expect(await errorOf(call("s_search", { limit: null }))).toMatch(/invalid arguments.*limit/);
    expect(contractOf(tools.s_search).pin.input).toEqual(inputSchema);
  });

  test("does not stop a plan whose other arguments come later", async () => {
    const desk = deskServer({ tools: { find: "reversible" } }, [{ name: "search", inputSchema }]);
    const orchestrator = await open({ mcpServers: { s: desk.config } });
    const envelope = { page: { from: "steps.a.args.n", min: 0, max: 9 } };
    const steps = [
      { id: "a", tool: "s_find", args: { n: 3 } },
      { id: "b", tool: "s_search", args: { rows: [{}], filter: {} }, envelope },
    ];
    const id = await approved(orchestrator, { goal: "Search", steps });
    expect((await orchestrator.run(id)).status).toBe("completed");
  });

  test("does not stand in for a required argument, or break a choice between two", () => {
    const parse = (input, args) => contractOf({ name: "t", input }).input.parse(args);
    expect(parse(object({ limit }, { required: ["limit"] }), {}).problems).toEqual([
      { path: ["limit"], message: "is required" },
    ]);
    const either = object(
      { a: optional({}), b: optional({}) },
      { oneOf: [{ required: ["a"] }, { required: ["b"] }] },
    );
    expect(parse(either, { a: 1 })).toEqual({ args: { a: 1 } });
  });
});

describe("a variable of another client", () => {
  const problems = (server) =>
    mcpServerSchema
      .safeParse(server)
      .error?.issues.map(({ path, message }) => `${path.join(".")}: ${message}`);

  test.each([
    "${TOKEN}",
    "--token=${env:TOKEN}",
    "${TOKEN:-none}",
    "${input:TOKEN}",
    "${{ secrets.TOKEN }}",
    "{env:TOKEN}",
    "$TOKEN",
    "Authorization: Bearer $TOKEN",
    "%TOKEN%",
  ])("is refused everywhere as %s", (word) => {
    expect(problems({ command: "serve", args: ["-e", word] })).toEqual([
      "args.1: variables are not expanded; write { secret: TOKEN }",
    ]);
    expect(problems({ command: word, cwd: word, env: { A: word } })).toHaveLength(3);
    expect(problems({ url: `https://desk.example/${word}`, headers: { A: word } })).toHaveLength(2);
  });

  test.each([
    [["sh", "-c", 'serve "$1"', "sh", "${TOKEN}"]],
    [["sh", "-c", "serve ${env:TOKEN}"]],
    [["bash", "start.sh", "-c", "${TOKEN}"]],
    [["cmd", "/c", "serve", "${TOKEN}"]],
    [["npx", "mcp-remote", "--header", "Authorization:${UNSET}"]],
  ])("is refused where nothing would expand it: %j", ([command, ...args]) =>
    expect(problems({ command, args })).toHaveLength(1),
  );

  test.each([
    [["/bin/bash", "-o", "pipefail", "-lc", "exec serve ${TOKEN:-none} $HOME"]],
    [["docker", "exec", "-i", "web", "sh", "-c", "serve ${TOKEN}"]],
    [["node", "-e", "serve(`${port}`)"]],
    [["cmd", "/c", "serve", "%TOKEN%"]],
    [["npx", "mcp-remote", "--header", "Authorization:${TOKEN}"]],
    [["serve", "pa$SWORD", "https://desk.example/%C3%A4?$filter=a", '{"a":{"b":1}}']],
  ])("is not seen in %j", ([command, ...args]) =>
    expect(problems({ command, args, env: { TOKEN: { secret: "TOKEN" } } })).toBeUndefined(),
  );

  test("has a way in as a secret, which is not pinned, and through a shell", async () => {
    const { config } = deskServer();
    const script = ["-c", 'exec "$0" "$1" "${REGION}" "$2"', config.command, ...config.args];
    const args = [...script, { secret: "TOKEN", prefix: "--token=" }];
    const server = { ...config, command: "sh", args, env: { REGION: "eu" } };
    const { call, tools } = await load({ mcpServers: { s: server } }, { secrets: { TOKEN: "s3cret" } });
    expect((await call("s_find")).argv).toEqual(["eu", "--token=s3cret"]);
    expect(JSON.stringify(contractOf(tools.s_find).pin)).not.toContain("s3cret");
  });
});
