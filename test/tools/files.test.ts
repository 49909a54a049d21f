import * as fs from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { contractOf, errorOf, folder, load, toolContext } from "./support.js";

async function setUp(files = {}) {
  const baseDir = folder();
  const at = (path) => join(baseDir, "root", path);
  for (const path of ["app", "keys"]) fs.mkdirSync(at(path), { recursive: true });
  fs.writeFileSync(at("app/a.bin"), Buffer.from([0, 255, 254]), { mode: 0o750 });
  fs.writeFileSync(at("b.txt"), "old");
  fs.writeFileSync(at("keys/user.key"), "key");
  fs.writeFileSync(at("../outside.txt"), "outside");
  const protectedPaths = [at("keys"), at("store.db")];
  const tree = () =>
    fs
      .readdirSync(at(""), { recursive: true, encoding: "utf8" })
      .sort()
      .map((path) => {
        const stats = fs.statSync(at(path));
        return [path, stats.mode, stats.isFile() && fs.readFileSync(at(path), "hex")];
      });
  return { at, tree, ...(await load({ files: { root: "root", ...files } }, { baseDir, protectedPaths })) };
}

test("files are read and listed", async () => {
  const { call, at } = await setUp();
  expect(await call("files_read", { path: at("b.txt") })).toEqual({ content: "old", bytes: 3 });
  expect(await call("files_read", { path: "app/a.bin", encoding: "base64" })).toMatchObject({
    content: "AP/+",
  });
  expect(await errorOf(call("files_read", { path: "app/a.bin" }))).toMatch(/not UTF-8/);
  const { entries } = await call("files_list", { recursive: true });
  expect(entries.map(({ path, type }) => `${path} ${type}`)).toEqual([
    "app folder",
    "app/a.bin file",
    "b.txt file",
  ]);
});

test("any series of changes, undone in reverse, leaves bytes, modes and folders as they were", async () => {
  const { act, tree } = await setUp();
  const before = tree();
  const path = fc.constantFrom("app/a.bin", "b.txt", "new/deep/c", "new/d", "app", "b.txt/e");
  const step = fc.oneof(
    fc.tuple(fc.constant("files_write"), fc.record({ path, content: fc.constantFrom("", "old", "new") })),
    fc.tuple(fc.constant("files_delete"), fc.record({ path })),
    fc.tuple(fc.constant("files_move"), fc.record({ from: path, to: path })),
  );
  let undone = 0;
  await fc.assert(
    fc.asyncProperty(fc.array(step, { maxLength: 6 }), async (steps) => {
      const undos = [];
      for (const [tool, args] of steps) {
        await act(tool, args).then(
          (undo) => undos.unshift(undo),
          (error) => expect(error.name).toBe("NothingHappenedError"),
        );
      }
      for (const undo of undos) await undo();
      undone += undos.length;
      expect(tree()).toEqual(before);
    }),
    { numRuns: 60 },
  );
  expect(undone).toBeGreaterThan(30);
});

test.each([
  ["files_write", { path: "b.txt", content: "new" }, "b.txt"],
  ["files_write", { path: "c.txt", content: "new" }, "c.txt"],
  ["files_delete", { path: "b.txt" }, "b.txt"],
  ["files_move", { from: "b.txt", to: "c.txt" }, "b.txt"],
  ["files_move", { from: "b.txt", to: "c.txt" }, "c.txt"],
])("undoing %s %j refuses to lose a later change to %s", async (tool, args, changed) => {
  const { act, at, tree } = await setUp();
  const undo = await act(tool, args);
  fs.writeFileSync(at(changed), "later");
  const later = tree();
  expect(await errorOf(undo())).toMatch(/^NothingHappenedError/);
  expect(tree()).toEqual(later);
});

test("nothing changes until what the undo needs is stored", async () => {
  const { call, tree } = await setUp();
  const before = tree();
  const context = toolContext({ saveForUndo: () => Promise.reject(new Error("store is full")) });
  for (const [tool, args] of [
    ["files_write", { path: "b.txt", content: "new" }],
    ["files_delete", { path: "b.txt" }],
    ["files_move", { from: "b.txt", to: "c.txt" }],
  ]) {
    expect(await errorOf(call(tool, args, context))).toBe("NothingHappenedError: store is full");
  }
  expect(tree()).toEqual(before);
});

test("no path or link leads out of the root, out of its own folder, or to what is protected", async () => {
  const { call, at } = await setUp();
  const links = {
    out: "..",
    dangling: "../made.txt",
    "app/up": "../b.txt",
    key: "keys/user.key",
    current: "app",
  };
  for (const [path, target] of Object.entries(links)) fs.symlinkSync(target, at(path));
  const outside = ["../outside.txt", at("../outside.txt"), "../root-old/x"];
  const linked = ["out/outside.txt", "dangling", "app/up"];
  const guarded = ["key", "keys/user.key", "KEYS/new", "store.db", "store.db-wal", "asplanned.config.ts"];
  for (const path of [...outside, ...linked, ...guarded]) {
    for (const [tool, args] of [
      ["files_read", { path }],
      ["files_list", { path }],
      ["files_write", { path, content: "x" }],
      ["files_delete", { path }],
      ["files_move", { from: path, to: "free" }],
      ["files_move", { from: "b.txt", to: path }],
    ]) {
      // A link is never moved or deleted, and that is said before its target is looked at.
      const isLink =
        linked.includes(path) || (path === "key" && ["files_delete", "files_move"].includes(tool));
      const reason = outside.includes(path) ? "outside the root" : isLink ? "is a link" : "is protected";
      expect(await errorOf(call(tool, args)), path).toContain(reason);
    }
  }
  expect(fs.readdirSync(at("..")).sort()).toEqual(["outside.txt", "root"]);
  expect(await call("files_read", { path: "current/a.bin", encoding: "base64" })).toMatchObject({ bytes: 3 });
});

test("the operator may raise a class or leave a tool out, but not call a write reversible", async () => {
  const { tools, leftOut } = await setUp({ exclude: ["move"], tools: { delete: "irreversible" } });
  const classes = Object.values(tools).map((tool) => contractOf(tool).reversibility);
  expect(classes).toEqual(["reversible", "reversible", "undoable", "irreversible"]);
  expect(leftOut).toEqual([{ name: "files_move", reason: "exclude lists move" }]);
  expect(await errorOf(setUp({ tools: { write: "reversible" } }))).toMatch(/cannot be reversible/);
});
