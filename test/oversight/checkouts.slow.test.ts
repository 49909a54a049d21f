import { cpSync, mkdirSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Project, ROOT } from "../support/command.js";
import { approve, approved, open, scratch } from "../support/shop.js";
import { hasPostgres, postgres } from "../support/stores.js";

function checkout() {
  const folder = realpathSync(scratch());
  for (const name of ["data", "other"]) mkdirSync(join(folder, name));
  writeFileSync(join(folder, "tag.mjs"), "");
  writeFileSync(
    join(folder, "server.mjs"),
    `import ${JSON.stringify(join(ROOT, "test/tools/servers/scripted.mjs"))};`,
  );
  cpSync(join(ROOT, "test/tools/shop.openapi.yaml"), join(folder, "shop.yaml"));
  return folder;
}

const configOf = (folder, store, { cwd = "data", root = "data" } = {}) => ({
  store,
  file: join(folder, "asplanned.config.mjs"),
  tools: [
    {
      name: "tag",
      reversibility: "irreversible",
      cwd,
      command: [process.execPath, join(folder, "tag.mjs"), `--in=${folder}/data`],
    },
    { name: "look", reversibility: "reversible", command: ["true"] },
  ],
  files: { root },
});
const PLAN = {
  goal: "Release",
  steps: [
    { id: "note", tool: "files_write", args: { path: "note.txt", content: "released" } },
    { id: "tag", tool: "tag" },
  ],
};
const SCOPE = { scope: "tags", expires: "1d", allow: [{ tool: "tag" }] };
const TAG = { goal: "Tag", steps: PLAN.steps.slice(1) };

test("every source pins the same in two checkouts", async () => {
  const pins = [];
  for (const folder of [checkout(), checkout()]) {
    const orchestrator = await open({
      ...configOf(folder, ":memory:"),
      mcpServers: { s: { command: process.execPath, args: [join(folder, "server.mjs")] } },
      openapi: {
        shop: {
          document: "shop.yaml",
          baseUrl: "http://127.0.0.1:1",
          operations: { "GET /orders": "reversible" },
        },
      },
    });
    pins.push(Object.fromEntries((await orchestrator.toolsFor()).map(({ name, pin }) => [name, pin])));
    expect(JSON.stringify(pins)).not.toContain(folder);
  }
  expect(new Set(Object.keys(pins[0]).map((name) => name.split("_")[0]))).toEqual(
    new Set(["s", "files", "shop", "tag", "look"]),
  );
  expect(pins[1]).toEqual(pins[0]);
});

test("a plan and a scope hold in another checkout, unless a tool points somewhere else", async () => {
  const [first, second, store] = [checkout(), checkout(), join(scratch(), "store.db")];
  const here = await open(configOf(first, store));
  const id = await approved(here, PLAN);
  await approve(here, (await here.requestScope(SCOPE)).id);

  const changes = [{ cwd: "other" }, { root: "other" }, { cwd: join(first, "data") }];
  for (const change of changes) {
    const { request } = await (await open(configOf(second, store, change))).run(id);
    expect(request.divergences).toMatchObject([
      { kind: "definition", path: `/target/${Object.keys(change)[0]}` },
    ]);
  }
  const there = await open(configOf(second, store));
  expect(await there.run(id)).toMatchObject({ status: "completed" });
  expect(readFileSync(join(second, "data/note.txt"), "utf8")).toBe("released");
  expect(await there.run((await there.submit(TAG)).id)).toMatchObject({
    status: "completed",
    approvedBy: "scope",
  });
});

test("a root whose link is moved halts", async () => {
  const [folder, store] = [checkout(), join(scratch(), "store.db")];
  const link = join(folder, "current");
  symlinkSync("data", link);
  const id = await approved(await open(configOf(folder, store, { root: "current" })), PLAN);
  rmSync(link);
  symlinkSync("other", link);
  expect(await (await open(configOf(folder, store, { root: "current" }))).run(id)).toMatchObject({
    status: "halted",
  });
});

test("what was pinned with absolute paths holds where it was made, and only there", async () => {
  const [folder, store] = [checkout(), join(scratch(), "store.db")];
  const config = (at) => ({ ...configOf(at, store), files: undefined });
  // The same two tools, with the targets that version 0.1.0 gave them.
  const input = { type: "object", properties: {}, additionalProperties: false };
  const tools = config(folder).tools.map(({ command, cwd = ".", ...facts }) => ({
    ...facts,
    input,
    target: { command, cwd: join(folder, cwd) },
    execute() {},
  }));
  const before = await open({ store, tools });
  const id = await approved(before, TAG);
  for (const _ of [1, 2]) await approve(before, (await before.requestScope(SCOPE)).id);

  const elsewhere = await open(config(checkout()));
  expect(await elsewhere.run(id)).toMatchObject({ status: "halted" });
  expect(await elsewhere.submit(TAG)).toMatchObject({ status: "pending" });

  const orchestrator = await open(config(folder));
  expect(await orchestrator.run(id)).toMatchObject({ status: "completed" });
  expect((await orchestrator.list({ kind: "scope" })).map(({ outdated }) => outdated)).toEqual([
    undefined,
    undefined,
  ]);
  for (const _ of [1, 2]) {
    const plan = await orchestrator.submit(TAG);
    expect(await (await open(config(folder))).run(plan.id)).toMatchObject({
      status: "completed",
      approvedBy: "scope",
    });
  }
});

test.runIf(hasPostgres)(
  "the documented release from CI runs once, on another runner than planned it",
  async () => {
    const page = readFileSync(join(ROOT, "docs/ci.md"), "utf8");
    const blocks = Array.from(page.matchAll(/```\w+\n(?:#|\/\/) (\S+)\n([^]*?)```/g), ([, name, text]) => [
      name,
      text,
    ]);
    const [planning, running] = Array.from(page.matchAll(/npx asplanned (.+)/g), ([, line]) =>
      line
        .replaceAll('"', "")
        .replaceAll("$VERSION", "1.4.0")
        .replaceAll("$GITHUB_SHA", "ab12".repeat(10))
        .split(" "),
    );
    const published = join(scratch(), "published");
    const laptop = new Project();
    const { publicKey } = (await laptop.run(["keys", "create", "--json"])).json;
    const files = {
      ...Object.fromEntries(blocks.map(([name, text]) => [name, text.replace("ed25519:…", publicKey)])),
      "scripts/publish.sh": `echo "$@" >> ${published}`,
    };
    for (const [name, text] of Object.entries(files)) laptop.write(name, text);
    const env = { STORE_URL: await postgres.fresh(), REGISTRY_TOKEN: "not-a-real-token" };
    async function job(args) {
      const runner = new Project(files);
      const finished = await runner.runProcess([...args, "--json"], { env });
      rmSync(join(runner.folder, ".."), { recursive: true });
      return finished;
    }

    const { id, digest } = (await job(planning)).json;
    expect(await job(running)).toMatchObject({ code: 3 });
    const signed = await laptop.runProcess(["approve", id, "--digest", digest, "--comment", "CHG-12"], {
      env: { STORE_URL: env.STORE_URL },
    });
    expect(signed.code).toBe(0);
    expect(await job(running.map((word) => word.replace(/ab12/g, "cd34")))).toMatchObject({ code: 2 });
    expect((await job(running)).json).toMatchObject({ id, status: "completed" });
    await job(running);
    expect(readFileSync(published, "utf8")).toBe(`1.4.0 ${"ab12".repeat(10)}\n`);
  },
);
