import { spawnSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { scriptedModel } from "asplanned/testing";
import { describe, expect, test, vi } from "vitest";
import { BIN } from "../support/command.js";
import { approve, approved, open } from "../support/shop.js";
import { hasPostgres, postgres } from "../support/stores.js";
import { deskServer, isAlive } from "./desk.js";
import { errorOf, folder, serve } from "./support.js";

const LOCKED = /MCP server desk did not start[^]*database is locked/;
const plan = (...tools) => ({ goal: "Work", steps: tools.map((tool) => ({ id: tool, tool })) });

/** `start` gives a new orchestrator on the same store, as a new process would have. */
function setUp({ store = join(folder(), "store.db"), server = {} } = {}) {
  const desk = deskServer({ tools: { find: "reversible" }, ...server });
  const [made, warnings] = [[], []];
  const tools = ["pay", "unlock"].map((name) => ({
    name,
    input: { type: "object" },
    execute: () => made.push(name),
  }));
  const logger = { debug() {}, warn: (_, message) => warnings.push(message) };
  const start = (more = {}) => open({ store, tools, logger, mcpServers: { desk: desk.config }, ...more });
  return { desk, made, warnings, start };
}

test.each([
  ["does not start", {}, LOCKED],
  ["has no prefix and does not start", { prefix: "" }, LOCKED],
  [
    "lacks its secret",
    { env: { KEY: { secret: "DESK_KEY" } } },
    /^InputError: MCP server desk .*DESK_KEY is not set/,
  ],
])("a server that %s stops only the plans that use it", async (_, server, reason) => {
  const { desk, start, warnings } = setUp({ server });
  desk.set("down");
  const orchestrator = await start();
  const { id } = await orchestrator.submit(plan("pay"));
  expect((await orchestrator.review(id, { preview: true })).digest).toBeDefined();
  await approve(orchestrator, id);
  expect((await orchestrator.run(id)).status).toBe("completed");
  expect(warnings).toEqual([expect.stringContaining("MCP server desk")]);
  expect(await errorOf(orchestrator.submit(plan("desk_close")))).toMatch(reason);
});

test("a server that hangs is not waited for, and is stopped at the end", async () => {
  const { desk, start } = setUp();
  desk.set("hang");
  const first = await start();
  const listed = await approved(first, { ...plan("pay"), reads: [] });
  expect((await first.run(listed)).status).toBe("completed");
  expect(desk.pid()).toBe(0);

  const started = performance.now();
  expect((await first.run(await approved(first, plan("unlock")))).status).toBe("completed");
  await first.close();
  expect(performance.now() - started).toBeLessThan(20_000);
  expect(isAlive(desk.pid())).toBe(false);
});

test("an approved plan stops before its first write, and goes on unsigned once the server is back", async () => {
  const { desk, made, start } = setUp();
  const id = await approved(await start(), plan("pay", "desk_close"));
  desk.set("down");
  const orchestrator = await start();
  for (const use of ["run", "attach", "dryRun"]) expect(await errorOf(orchestrator[use](id))).toMatch(LOCKED);
  expect([(await orchestrator.show(id)).status, made]).toEqual(["approved", []]);
  desk.set("up");
  expect((await orchestrator.run(id)).status).toBe("completed");
  expect([made, desk.calls()]).toEqual([["pay"], ["close"]]);
});

test("so does one whose server has gone down since it was loaded", async () => {
  const { desk, made, start } = setUp();
  const { url, stop } = await serve(({ body }, response) => {
    const { id, method } = JSON.parse(body || "{}");
    const hello = {
      protocolVersion: "2025-06-18",
      capabilities: { tools: {} },
      serverInfo: { name: "w", version: "1" },
    };
    const result = {
      initialize: hello,
      "tools/list": { tools: [{ name: "edit", inputSchema: { type: "object" } }] },
    }[method];
    return result
      ? { jsonrpc: "2.0", id, result }
      : void response.writeHead(method?.startsWith("not") ? 202 : 405).end();
  });
  const orchestrator = await start({ mcpServers: { desk: desk.config, wiki: { url } } });
  const closing = await approved(orchestrator, plan("pay", "desk_close"));
  const editing = await approved(orchestrator, plan("unlock", "wiki_edit"));
  await stop();
  desk.set("down");
  process.kill(desk.pid());
  await vi.waitUntil(() => !isAlive(desk.pid()), 10_000);
  expect(await errorOf(orchestrator.run(editing))).toMatch(/MCP server wiki cannot be reached/);
  expect(await errorOf(orchestrator.run(closing))).toMatch(LOCKED);
  expect(made).toEqual([]);
});

test("a plan that is cancelled runs the clean-up that needs no server, and an undo waits for its own", async () => {
  const tools = { close: { reversibility: "undoable", undo: { tool: "find" } } };
  const { desk, made, start } = setUp({ server: { tools } });
  const first = await start();
  const id = await approved(first, { ...plan("desk_close", "desk_find"), finally: plan("unlock").steps });
  const guard = await first.attach(id);
  await guard.call("desk_close");
  await guard.close();
  desk.set("down");
  const orchestrator = await start();
  expect([(await orchestrator.cancel(id)).status, made]).toEqual(["cancelled", ["unlock"]]);
  expect(await errorOf(orchestrator.undo(id))).toMatch(LOCKED);
  desk.set("up");
  const { digest } = (await orchestrator.undo(id)).request;
  expect((await orchestrator.undo(id, { digest })).undone).toHaveLength(1);
});

test("a plan that only has the server's tool as a free read can be edited, and its agent is not halted", async () => {
  const { desk, start } = setUp();
  const first = await start();
  const [live, { id, request }] = [await approved(first, plan("pay")), await first.submit(plan("unlock"))];
  desk.set("down");
  const orchestrator = await start();
  const document = { ...(await orchestrator.document(id)), goal: "Other work" };
  expect(document.reads).toEqual(["desk_find"]);
  expect((await orchestrator.edit(id, document, { digest: request.digest })).status).toBe("pending");

  const guard = await orchestrator.attach(live);
  expect(await guard.call("desk_find")).toMatchObject({
    status: "invalid",
    message: expect.stringMatching(LOCKED),
  });
  desk.set("up");
  expect((await guard.call("desk_find")).status).toBe("ok");
});

test("a model is told which server is missing, and why a step cannot use it", async () => {
  const { desk, start } = setUp();
  desk.set("down");
  const model = scriptedModel([{ plan: plan("desk_close") }, { plan: plan("pay") }]);
  expect((await (await start({ model })).plan("Work")).status).toBe("pending");
  expect(model.requests[0].text).toContain("MCP server desk is unavailable");
  expect(model.requests[1].text).toMatch(LOCKED);
});

test("a scope is not called outdated, and a mistake in the configuration stays an error", async () => {
  const { desk, start } = setUp();
  const first = await start();
  const scope = { scope: "Close", expires: "1d", allow: [{ tool: "desk_close", limits: { calls: 1 } }] };
  await approve(first, (await first.requestScope(scope)).id);
  const misspelt = await start({ mcpServers: { desk: { ...desk.config, include: ["clsoe"] } } });
  expect(await errorOf(misspelt.submit(plan("pay")))).toMatch(/^InputError[^]*no tool clsoe/);
  desk.set("down");
  const [listed] = await (await start()).list({ kind: "scope" });
  expect([listed.outdated, listed.unchecked]).toEqual([undefined, expect.stringMatching(LOCKED)]);
});

test("the list of tools says that it is partial, and no lock file is written or passed", () => {
  const [desk, cwd] = [deskServer({ include: ["find"], tools: { find: "reversible" } }), folder()];
  const tools = [{ name: "disk", reversibility: "reversible", command: ["df"] }];
  const config = { mcpServers: { desk: desk.config }, tools, capabilities: ["disk"] };
  writeFileSync(join(cwd, "asplanned.config.yaml"), JSON.stringify(config));
  const run = (...args) => spawnSync(process.execPath, [BIN, "tools", ...args], { cwd, encoding: "utf8" });
  const failed = { status: 1, stderr: expect.stringMatching(LOCKED) };
  desk.set("down");
  expect(run()).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/disk[^]*lacks the tools of MCP server desk/),
  });
  expect(run("--update")).toMatchObject(failed);
  expect(existsSync(join(cwd, "asplanned.lock.json"))).toBe(false);
  desk.set("up");
  expect(run("--update").status).toBe(0);
  desk.set("down");
  expect(run("--check")).toMatchObject(failed);
});

describe.runIf(hasPostgres)("a worker", () => {
  test("runs other plans while a server is down, and the server's own once it is back", async () => {
    const { desk, made, start, warnings } = setUp({ store: await postgres.fresh() });
    const first = await start();
    const ids = [await approved(first, plan("pay", "desk_close")), await approved(first, plan("unlock"))];
    for (const id of ids) await first.enqueue(id);
    desk.set("down");
    const working = new AbortController();
    const work = (await start()).work({ concurrency: 1, signal: working.signal });
    const completes = (id) => vi.waitUntil(async () => (await first.show(id)).status === "completed", 20_000);
    await completes(ids[1]);
    await vi.waitUntil(() => warnings.some((each) => each.includes(ids[0]) && LOCKED.test(each)), 20_000);
    expect(made).toEqual(["unlock"]);
    desk.set("up");
    await completes(ids[0]);
    working.abort();
    await work;
  });
});

test("the rows of a batch whose server goes down are left for the next run", async () => {
  const { desk, start } = setUp();
  const stop = async () => {
    desk.set("down");
    process.kill(desk.pid());
    await vi.waitUntil(() => !isAlive(desk.pid()), 10_000);
    await sleep(100);
  };
  const orchestrator = await start({
    retryDelays: [],
    tools: [{ name: "stop", input: { type: "object" }, execute: stop }],
  });
  const rows = { id: "rows", tool: "desk_close", forEach: "[1]", limits: { calls: 1 } };
  const id = await approved(orchestrator, { goal: "Close", steps: [...plan("stop").steps, rows] });
  expect((await orchestrator.run(id, { continueOnError: true })).standing).toBe("resumable");
  desk.set("up");
  expect([(await orchestrator.run(id)).status, desk.calls()]).toEqual(["completed", ["close"]]);
});
