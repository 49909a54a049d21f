import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Project, ROOT } from "../support/command.js";
import { approve, approved, open } from "../support/shop.js";
import { httpClient, MAJORS, stdioClient } from "./clients.js";

const real = (name, ...args) => ({
  command: process.execPath,
  args: [join(ROOT, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`), ...args],
});

/** A project in front of the real filesystem and memory servers, and a person's view of its store. */
async function project(withServers = true) {
  const made = new Project({ "notes/todo.txt": "Restart web-1" });
  const mcpServers = {
    fs: { ...real("filesystem", made.path("notes")), tools: { read_text_file: "reversible" } },
    memory: {
      ...real("memory"),
      env: { MEMORY_FILE_PATH: made.path("memory.jsonl") },
      tools: { read_graph: "reversible" },
    },
  };
  const config = { ...(withServers && { mcpServers }), gateway: { allowUnprotectedKey: true } };
  made.write("asplanned.config.mjs", `console.log("loading");\nexport default ${JSON.stringify(config)};`);
  const person = await open({
    ...config,
    store: made.path(".asplanned/store.db"),
    home: made.home,
    file: made.path("asplanned.config.mjs"),
  });
  return { made, person };
}

const entities = [{ name: "web-1", entityType: "host", observations: ["restarted"] }];
const notePlan = (path) => ({
  goal: "Note the restart",
  steps: [
    { id: "note", tool: "fs_write_file", args: { path }, envelope: { content: { maxLength: 100 } } },
    { id: "remember", tool: "memory_create_entities", args: { entities } },
  ],
});

describe.each(MAJORS)("the %s client, in front of the filesystem and memory servers", (major) => {
  async function overHttp(made) {
    const started = made.start(["mcp", "--http", "--port", "0", "--json"]);
    const output = await started.waitFor("}");
    return { ...(await httpClient(major, JSON.parse(output.slice(output.indexOf("{"))))), started };
  }

  test.each(["stdio", "HTTP"])("reads, plans, halts, and finishes over %s", async (transport) => {
    const { made, person } = await project();
    const { client, call, started } =
      transport === "stdio" ? await stdioClient(major, made) : await overHttp(made);
    const write = (name) => call("fs_write_file", { path: made.path(`notes/${name}`), content: "Restarted" });
    const names = (await client.listTools()).tools.map(({ name }) => name);
    expect(names).toEqual(expect.arrayContaining(["fs_write_file", "memory_read_graph", "propose_plan"]));
    expect((await call("fs_read_text_file", { path: made.path("notes/todo.txt") })).text).toBe(
      "Restart web-1",
    );
    expect((await write("done.txt")).isError).toBe(true);

    const { id } = (await call("propose_plan", { plan: notePlan(made.path("notes/done.txt")) }))
      .structuredContent;
    expect((await write("done.txt")).isError).toBe(true);
    expect(existsSync(made.path("notes/done.txt"))).toBe(false);
    await approve(person, id);
    expect((await write("done.txt")).isError).toBeUndefined();
    expect(made.read("notes/done.txt")).toBe("Restarted");

    expect(await write("todo.txt")).toMatchObject({
      isError: true,
      text: expect.stringContaining("A person must decide"),
    });
    const { request } = await person.show(id);
    await person.reject(id, { reason: "keep the list", skip: true, digest: request.digest });
    expect((await write("todo.txt")).text).toContain("keep the list");
    expect(made.read("notes/todo.txt")).toBe("Restart web-1");

    expect((await call("run_plan")).structuredContent.status).toBe("completed");
    expect((await call("memory_read_graph")).structuredContent.entities).toEqual(entities);
    started?.child.kill("SIGTERM");
    if (started) expect((await started.finished).code).toBe(0);
  });

  test("--plan stays open across connections, until the client finishes it", async () => {
    const { made, person } = await project();
    const path = made.path("notes/done.txt");
    const id = await approved(person, notePlan(path));
    const first = await stdioClient(major, made, ["--plan", id]);
    expect((await first.client.listTools()).tools.map(({ name }) => name)).not.toContain("propose_plan");
    await first.call("fs_write_file", { path, content: "Restarted" });
    await first.client.close();

    const { call } = await stdioClient(major, made, ["--plan", id]);
    expect((await call("memory_create_entities", { entities })).isError).toBeUndefined();
    await expect.poll(async () => (await person.show(id)).status, { timeout: 20_000 }).toBe("approved");
    expect((await call("finish_plan")).structuredContent.status).toBe("completed");
  });
});

test("parallel calls over stdio make one request, and run once across restarts", async () => {
  const { made, person } = await project();
  const id = await approved(person, { goal: "Nothing", steps: [] });
  const lines = ["a.txt", "b.txt"].map((name, index) => {
    const params = { name: "fs_write_file", arguments: { path: made.path(`notes/${name}`), content: name } };
    return `${JSON.stringify({ jsonrpc: "2.0", id: index + 1, method: "tools/call", params })}\n`;
  });
  const send = async (answer) => {
    const started = made.start(["mcp", "--plan", id]);
    started.child.stdin.write(lines.join(""));
    await started.waitFor(answer);
    started.child.stdin.end();
    expect((await started.finished).code).toBe(0);
  };
  await send("A person must decide");
  expect((await person.show(id)).request.divergences).toHaveLength(2);
  await approve(person, id);
  await send("Successfully wrote");
  await send("already made");
  expect(await person.show(id)).toMatchObject({ status: "approved", calls: { irreversible: 2 } });
});

test("the command ends with its input, and writes nothing but the protocol", async () => {
  const { made } = await project(false);
  expect(await made.runProcess(["mcp"])).toMatchObject({ code: 0, stdout: "", stderr: "loading\n" });
});

test("bad usage, and a plan that is unknown or not approved, stop it at the start", async () => {
  const { made, person } = await project(false);
  const { id } = await person.submit({ goal: "Nothing", steps: [] });
  await person.cancel(id);
  expect(await made.run(["mcp", "--port", "1"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--http"),
  });
  expect(await made.run(["mcp", "--plan", "nope"])).toMatchObject({ code: 2, stdout: "" });
  expect(await made.run(["mcp", "--plan", id])).toMatchObject({
    code: 4,
    stderr: expect.stringContaining("is cancelled"),
  });
});
