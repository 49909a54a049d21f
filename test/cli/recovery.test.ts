import { expect, test } from "vitest";
import { Desk, pay, tag } from "./desk.js";

test.each([
  ["--retry", ["pay a", "pay b"]],
  ["--skip", ["pay b"]],
])("a write that throws exits 1, and resolve %s answers it", async (flag, effects) => {
  const desk = new Desk();
  const id = await desk.approved([pay("a"), pay("b")]);
  const { code, json } = await desk.json(["run", id], { env: { FAIL: "a" } });
  expect([code, json.status]).toEqual([1, "failed"]);
  const { digest, divergences } = json.request;
  await desk.run(["resolve", id, flag, "--call", String(divergences[0].call), "--digest", digest]);
  await desk.run(["run", id]);
  expect(desk.effects).toEqual(effects);
});

test("resolve --result reaches later steps, with a big id exact", async () => {
  const desk = new Desk();
  const id = await desk.approved([
    pay("a"),
    { id: "mark", tool: "tag", envelope: { name: { from: "steps.pay_a.id" } } },
  ]);
  const { digest } = (await desk.json(["run", id], { env: { FAIL: "a" } })).json.request;
  await desk.run(["resolve", id, "--done", "--result", '{"id": 9007199254740993}', "--digest", digest]);
  await desk.run(["run", id]);
  expect(desk.effects).toEqual(["tag 9007199254740993"]);
});

test("--continue-on-error goes on past a failed element, and still exits 1", async () => {
  const desk = new Desk();
  const { code, stdout } = await desk.run(["run", await desk.approved(), "--continue-on-error"], {
    env: { FAIL: "a" },
  });
  expect([code, stdout, desk.effects]).toEqual([
    1,
    expect.stringContaining("the service said no"),
    ["pay b"],
  ]);
});

test("--undo-on-failure reverses the run, and exits 1", async () => {
  const desk = new Desk();
  const id = await desk.approved([tag("a"), tag("b")]);
  const { code } = await desk.run(["run", id, "--undo-on-failure"], { env: { FAIL: "b" } });
  expect([code, desk.effects]).toEqual([1, ["tag a", "untag a"]]);
});

test("undo takes one step, needs a signature for what came before a payment, and lists the payment", async () => {
  const desk = new Desk();
  const id = await desk.approved([tag("a"), pay("b"), tag("c")]);
  await desk.run(["run", id]);
  expect((await desk.run(["undo", id, "--step", "tag_c"])).code).toBe(0);
  const { code, json } = await desk.json(["undo", id]);
  expect([code, desk.effects.slice(3)]).toEqual([3, ["untag c"]]);
  expect(await desk.run(["undo", id, "--digest", json.request.digest])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Cannot be undone: 1 call of pay"),
  });
  expect(desk.effects.slice(3)).toEqual(["untag c", "untag a"]);
});

test("an undo that fails exits 1", async () => {
  const desk = new Desk();
  const id = await desk.approved([tag("a")]);
  await desk.run(["run", id]);
  const { code, json } = await desk.json(["undo", id], { env: { FAIL: "a" } });
  expect([code, json.undone]).toEqual([1, []]);
});
