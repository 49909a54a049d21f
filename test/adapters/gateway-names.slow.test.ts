import { join } from "node:path";
import { expect, test } from "vitest";
import { tool } from "../review/support.js";
import { ROOT } from "../support/command.js";
import { approve, open } from "../support/shop.js";
import { gateway, httpClient } from "./clients.js";

const LONG = "add_pull_request_review_comment_to_pending_review";
const [WRITE, READ] = [`github_${LONG}`, `github_${LONG}_list`];
const github = {
  command: process.execPath,
  args: [join(ROOT, "test/tools/servers/wiki.mjs"), "github", "github", LONG, `${LONG}_list`],
  tools: { [`${LONG}_list`]: "reversible" },
};

async function start(config, options) {
  const orchestrator = await open({ gateway: { allowUnprotectedKey: true }, ...config });
  const served = await gateway(orchestrator, options);
  const { client, call } = await httpClient("current", served);
  const { tools } = await client.listTools();
  const shown = (real) => tools.find(({ description }) => description.includes(`this tool ${real}. `)).name;
  return { orchestrator, served, call, shown, names: tools.map(({ name }) => name) };
}

const named = (...names) => ({ tools: names.map((name) => tool(name, {})) });

test.each([undefined, "a-gateway-with-a-much-longer-nam"])(
  "names fit the clients' limits behind %s",
  async (name) => {
    const real = ["a.b", "a/b", "a_b", "größe", "x".repeat(48), "x".repeat(49), "x".repeat(128)];
    const { names } = await start(named(...real), { name });
    const server = name ?? "asplanned";
    expect(new Set(names).size).toBe(real.length + 5);
    expect(names).toEqual(expect.arrayContaining(["a_b", "request_amendment"]));
    expect(names.includes("x".repeat(48))).toBe(name === undefined);
    for (const each of names) {
      expect(`mcp__${server}__${each}`).toMatch(/^[\w-]{1,64}$/);
      expect(`${server}:${each}`.length).toBeLessThan(60);
    }
  },
);

test("a short name is fixed, and never takes the place of a real one", async () => {
  const short = "a_b_2e7336dc";
  expect((await start(named("a.b"))).shown("a.b")).toBe(short);
  const { names, call, orchestrator, served } = await start(named("a.b", short));
  expect(names.slice(0, -5)).toEqual([short]);
  expect(served.warnings.join()).toContain("the tool a.b: another tool has its short name");
  const { id } = (await call("propose_plan", { goal: "Go", steps: [{ id: "go", tool: short }] }))
    .structuredContent;
  expect((await orchestrator.document(id)).steps[0].tool).toBe(short);
});

test.each([
  ["an object", "", (plan) => ({ plan })],
  ["the arguments", "mcp__asplanned__", (plan) => plan],
  ["text", "mcp_asplanned_", (plan) => ({ plan: JSON.stringify(plan) })],
])(
  "a plan given as %s, with the names that the agent sees, runs under the real ones",
  async (_, prefix, wrap) => {
    const { orchestrator, call, shown } = await start({ mcpServers: { github }, ...named("note") });
    const [write, read] = [prefix + shown(WRITE), prefix + shown(READ)];
    expect((await call(shown(READ))).text).toBe(`github ran ${LONG}_list`);
    const plan = {
      goal: "Comment",
      reads: [read],
      steps: [
        { id: "first", tool: write },
        {
          id: "each",
          forEach: "[1]",
          steps: [{ id: "note", tool: `${prefix}note`, args: { tool: write }, limits: { calls: 1 } }],
        },
      ],
      finally: [{ id: "last", tool: write }],
    };
    const proposed = await call("propose_plan", wrap(plan));
    expect(proposed.text).toContain("waits for a person");
    const { id } = proposed.structuredContent;
    const steps = (await orchestrator.review(id)).sections.flatMap((section) => section.steps);
    expect(steps.map((step) => step.tool)).toEqual([WRITE, "note", WRITE]);
    expect(steps[1].arguments[0].value).toBe(write);
    await approve(orchestrator, id);
    expect((await call(shown(WRITE))).text).toBe(`github ran ${LONG}`);
    expect((await call("run_plan")).structuredContent.status).toBe("completed");
  },
);

test.each(["calls", "steps"])("an amendment's %s are reviewed under the real name", async (key) => {
  const { orchestrator, call, shown } = await start({ mcpServers: { github } });
  const plan = { goal: "Look", steps: [{ id: "look", tool: shown(READ) }] };
  const { id } = (await call("propose_plan", { plan })).structuredContent;
  await call(shown(READ));
  await call("request_amendment", { reason: "It is needed", [key]: [{ id: "more", tool: shown(WRITE) }] });
  const { calls, sections } = await orchestrator.review(id);
  expect([...calls, ...sections.flatMap(({ steps }) => steps)]).toMatchObject([{ tool: WRITE }]);
});

test("a tool of another server in the client is not taken for one of the gateway's", async () => {
  const { call } = await start(named("note"));
  const plan = { goal: "Note", steps: [{ id: "note", tool: "mcp__other__note" }] };
  expect(await call("propose_plan", { plan })).toMatchObject({
    isError: true,
    text: expect.stringContaining("mcp__other__note"),
  });
});
