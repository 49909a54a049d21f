import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { inspect } from "node:util";
import { beforeEach, expect, test, vi } from "vitest";
import { z } from "zod";
import { approved, open, scratch } from "../support/shop.js";
import { planOf } from "./support/world.mjs";

const SECRET = 'hunter2-"s3cr3t"/+&tail';
const MARK = "s3cr3t";
const login = { id: "login", tool: "login", envelope: { password: { from: "secrets.TEST_DB_PASSWORD" } } };

beforeEach(() => {
  vi.stubEnv("TEST_DB_PASSWORD", SECRET);
  return () => vi.unstubAllEnvs();
});

/** `reopen` stands for a new process. `expectHidden` searches all that was stored, logged or emitted. */
function vaultScene(execute, more = {}) {
  const folder = scratch();
  const said = [];
  const hear = (...parts) => void said.push(parts);
  const tools = [
    {
      name: "login",
      description: "Log in",
      reversibility: "undoable",
      input: z.object({ password: z.string(), note: z.string().optional() }),
      sensitive: { password: ["TEST_DB_PASSWORD"] },
      execute,
      undo: () => {},
      ...more,
    },
    {
      name: "settings",
      description: "Show the settings",
      reversibility: "reversible",
      input: z.object({}),
      execute: () => `password=${SECRET}`,
    },
  ];
  return {
    reopen: async () => {
      const store = join(folder, "store.db");
      const orchestrator = await open({ tools, store, logger: { debug: hear, warn: hear } });
      orchestrator.on(hear);
      return orchestrator;
    },
    expectHidden: (...returned) => {
      const stored = readdirSync(folder).map((name) => readFileSync(join(folder, name), "latin1"));
      expect(stored.join()).toContain("TEST_DB_PASSWORD");
      const everything = stored.join() + inspect([said, returned], { depth: null, maxStringLength: null });
      for (const form of [MARK, btoa(SECRET), Buffer.from(SECRET).toString("hex")])
        expect(everything.includes(form), form).toBe(false);
    },
  };
}

test("the tool and its undo get the secret, and nothing keeps it although they echo it", async () => {
  const given = [];
  const { reopen, expectHidden } = vaultScene(
    async ({ password }, { saveForUndo, progress }) => {
      given.push(password);
      await saveForUndo({ password });
      progress({ progress: 1, message: `using ${password}` });
      const forms = [JSON.stringify({ password }), encodeURIComponent(password), btoa(password)];
      return { password, [password]: forms };
    },
    { undo: ({ args, result, saved }) => given.push(args.password, result.password, saved.password) && args },
  );
  const orchestrator = await reopen();
  const id = await approved(orchestrator, planOf(login));
  expectHidden(await orchestrator.run(id), await (await reopen()).undo(id));
  expect(given).toEqual(Array(4).fill(SECRET));
});

test.each([
  ["an error", (password) => new Error(`refused ${password}`)],
  ["an error that is cut short in the secret", (password) => new Error("x".repeat(3984) + password)],
  ["a thrown string", (password) => password],
])("it is hidden in %s, and in what a person then types", async (_what, errorOf) => {
  const { reopen, expectHidden } = vaultScene(({ password }) => Promise.reject(errorOf(password)));
  const orchestrator = await reopen();
  const id = await approved(orchestrator, planOf(login, { id: "look", tool: "settings" }));
  const failed = await orchestrator.run(id);
  expect(failed.status).toBe("failed");
  const resolution = { digest: failed.request.digest, action: "done", result: { SECRET } };
  expectHidden(failed, await (await reopen()).resolve(id, resolution));
  expectHidden(await (await reopen()).cancel(id, { reason: `${SECRET} was wrong` }));
});

test("it is hidden when another tool echoes it after a resume", async () => {
  const stop = new AbortController();
  const { reopen, expectHidden } = vaultScene(() => stop.abort());
  const orchestrator = await reopen();
  const id = await approved(orchestrator, planOf(login, { id: "look", tool: "settings" }));
  await orchestrator.run(id, { signal: stop.signal });
  const outcome = await (await reopen()).run(id);
  expect(outcome.status).toBe("completed");
  expectHidden(outcome);
});

test("a live agent neither sees it nor gets it stored", async () => {
  const { reopen, expectHidden } = vaultScene((args) => args);
  const orchestrator = await reopen();
  const guard = await (await reopen()).attach(await approved(orchestrator, planOf(login)));
  const results = [];
  for (const [tool, args] of [["login", { password: SECRET }], ["settings"], ["login"], [SECRET]])
    results.push(await guard.call(tool, args));
  expect(results.slice(0, 3).map(({ status }) => status)).toEqual(["invalid", "ok", "ok"]);
  expectHidden(results);
});

test("a plan that spells it out is refused without repeating it", async () => {
  const { reopen, expectHidden } = vaultScene(() => {});
  await approved(await reopen(), planOf(login));
  for (const plan of [planOf({ ...login, args: { note: SECRET } }), { ...planOf(login), goal: SECRET }]) {
    const error = await (await reopen()).submit(plan).catch((thrown) => thrown);
    expect(error.name).toBe("InputError");
    expectHidden(error);
  }
});

test("a secret that is not set stops the run before its first call", async () => {
  const execute = vi.fn();
  const orchestrator = await vaultScene(execute).reopen();
  const first = { id: "look", tool: "settings" };
  const id = await approved(orchestrator, planOf(first, login));
  vi.stubEnv("TEST_DB_PASSWORD", "");
  await expect(orchestrator.run(id)).rejects.toThrow("TEST_DB_PASSWORD is not set");
  expect((await orchestrator.show(id)).spend.calls).toBe(0);
});

test("the store and the keys are readable by their owner only", async () => {
  const folder = scratch();
  const tool = { name: "pay", description: "Pay", input: { type: "object" }, execute: () => {} };
  const orchestrator = await open({
    tools: [tool],
    store: join(folder, "data/store.db"),
    home: join(folder, "home"),
  });
  await orchestrator.run(await approved(orchestrator, planOf({ id: "pay", tool: "pay" })));
  orchestrator.keyring.vaultKey();
  const names = readdirSync(folder, { recursive: true });
  expect(names).toEqual(expect.arrayContaining(["data/store.db-wal", "home/approver.key", "home/vault.key"]));
  expect(names.filter((name) => statSync(join(folder, name)).mode & 0o077)).toEqual([]);
});
