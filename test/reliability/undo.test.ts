import { NothingHappenedError } from "asplanned";
import { describe, expect, test } from "vitest";
import { approved } from "../support/shop.js";
import { sqlite } from "../support/stores.js";
import { lostReply, scene, throwing } from "./support/harness.js";
import { planOf, step } from "./support/world.mjs";

const tags = [step("tag", "a"), step("tag", "b"), step("tag", "c")];

async function ran(steps, errors = {}, settings = {}) {
  const place = await scene(sqlite, settings);
  const orchestrator = await place.open(throwing(errors));
  const id = await approved(orchestrator, planOf(...steps));
  const outcome = await orchestrator.run(id);
  const undone = () => place.world.sent().filter((name) => name.startsWith("untag"));
  return { ...place, orchestrator, id, outcome, undone, undo: (options) => orchestrator.undo(id, options) };
}

test("undo goes newest first, once each, with the result and what was saved", async () => {
  const { undo, undone, world } = await ran(tags);
  expect(await undo({ step: "tag_b" })).toMatchObject({ status: "completed", undone: [{ step: "tag_b" }] });
  for (const _ of [1, 2]) expect(await undo()).toMatchObject({ status: "undone", notUndone: [] });
  expect(undone()).toEqual(["untag b", "untag c", "untag a"]);
  expect(world.lines("effect").at(-1)).toMatchObject({
    result: { receipt: "tag a" },
    saved: { was: "old a" },
  });
});

test("an undo that is killed waits for a person, and nothing older is undone meanwhile", async () => {
  const { orchestrator, id, crash, undo, undone } = await ran(tags);
  await crash("undo", { id }, "after untag b");
  const { status, request } = await undo();
  expect(status).toBe("halted");
  expect(undone()).toEqual(["untag c", "untag b"]);
  await orchestrator.resolve(id, { digest: request.digest, action: "done" });
  expect((await undo()).status).toBe("undone");
  expect(undone()).toEqual(["untag c", "untag b", "untag a"]);
});

test("an undo that fails stops there, and one that is skipped is listed", async () => {
  const { orchestrator, id, undo, undone } = await ran(tags, { "before untag b": [new Error("locked")] });
  const { status, request } = await undo();
  expect(status).toBe("failed");
  await undo();
  await orchestrator.resolve(id, { digest: request.digest, action: "skip" });
  expect((await undo()).notUndone).toMatchObject([{ step: "tag_b", reason: "locked" }]);
  expect(undone()).toEqual(["untag c", "untag b", "untag a"]);
});

test("a retried call is undone to what its first attempt saved", async () => {
  const { config, world, open } = await scene();
  const saves = ["original", "half changed"];
  const [tag] = world.tools().slice(-1);
  const execute = async (_args, { saveForUndo }) => {
    await saveForUndo(saves.shift());
    if (saves.length > 0) throw lostReply();
  };
  const orchestrator = await open(undefined, { ...config, tools: [{ ...tag, execute }] });
  const id = await approved(orchestrator, planOf(tags[0]));
  const { request } = await orchestrator.run(id);
  await orchestrator.resolve(id, { digest: request.digest, action: "retry" });
  await orchestrator.run(id);
  await orchestrator.undo(id);
  expect(world.lines("effect")).toMatchObject([{ name: "untag a", saved: "original" }]);
});

describe("what came before an irreversible call", () => {
  const steps = [step("tag", "backup"), step("refund", "a"), step("tag", "later")];

  test("stays until a person signs", async () => {
    const { undo, undone } = await ran(steps);
    const { status, request, irreversible } = await undo();
    expect(status).toBe("halted");
    expect(irreversible).toEqual([{ tool: "refund", calls: 1 }]);
    expect((await undo()).request.digest).toBe(request.digest);
    await expect(undo({ digest: "0".repeat(64) })).rejects.toMatchObject({ reason: "digest" });
    expect(undone()).toEqual([]);
    expect((await undo({ digest: request.digest })).status).toBe("undone");
    expect(undone()).toEqual(["untag later", "untag backup"]);
  });

  test("stays when that call fails and the run undoes itself", async () => {
    const errors = { "after refund a": [new Error("half done")] };
    const { outcome, undone } = await ran(steps, errors, { undoOnFailure: true });
    expect(outcome.request).toMatchObject({ type: "undo", divergences: [{ step: "tag_backup" }] });
    expect(undone()).toEqual([]);
  });

  test("needs nobody when that call is known to have done nothing", async () => {
    const errors = { "before refund a": Array(3).fill(new NothingHappenedError("closed")) };
    const { outcome, undone } = await ran(steps, errors, { undoOnFailure: true });
    expect(outcome.request).toBeUndefined();
    expect(undone()).toEqual(["untag backup"]);
  });
});

describe("undoOnFailure", () => {
  test("undoes a run that fails, and says why it failed", async () => {
    const { outcome, undone } = await ran(
      tags,
      { "before tag c": [new Error("full")] },
      { undoOnFailure: true },
    );
    expect(outcome).toMatchObject({
      reason: expect.stringContaining("full"),
      notUndone: [{ step: "tag_c" }],
    });
    expect(undone()).toEqual(["untag b", "untag a"]);
  });

  test("undoes nothing while an outcome is unknown", async () => {
    const { outcome, undone } = await ran(tags, { "after tag c": [lostReply()] }, { undoOnFailure: true });
    expect(outcome.status).toBe("halted");
    expect(undone()).toEqual([]);
  });

  test("is carried on by the next run after a kill", async () => {
    const { open, crash, world } = await scene(sqlite, { undoOnFailure: true });
    const orchestrator = await open();
    const check = { id: "check", tool: "orders", expect: "size(result) == 0" };
    const id = await approved(orchestrator, {
      ...planOf(tags[0], tags[1], check),
      onFailure: [{ id: "look", tool: "orders" }],
    });
    await crash("run", { id }, "after untag b");
    const { request } = await orchestrator.show(id);
    await orchestrator.resolve(id, { digest: request.digest, action: "done" });
    expect((await orchestrator.run(id)).status).toBe("undone");
    expect(world.sent()).toEqual(["tag a", "tag b", "untag b", "untag a"]);
  });
});
