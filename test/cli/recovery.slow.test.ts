import { expect, test } from "vitest";
import { Desk, pay } from "./desk.js";

async function heldRun(desk: Desk) {
  const id = await desk.approved([pay("a"), pay("b")]);
  const run = desk.start(["run", id, "--json"], { env: { HOLD: "a" } });
  await run.waitFor("holding");
  return { id, run };
}

test.each(["SIGINT", "SIGTERM"] as const)(
  "%s lets the call finish, and leaves the run resumable",
  async (signal) => {
    const desk = new Desk();
    const { id, run } = await heldRun(desk);
    run.child.kill(signal);
    await run.waitFor("Stopping");
    desk.write("release", "");
    const { code, json } = await run.finished;
    expect([code, json.status, json.remaining]).toEqual([1, "approved", ["pay_b"]]);
    expect((await desk.run(["run", id])).code).toBe(0);
    expect(desk.effects).toEqual(["pay a", "pay b"]);
  },
);

test("a second Ctrl-C ends it at once, and the call that was cut off waits for resolve", async () => {
  const desk = new Desk();
  const { id, run } = await heldRun(desk);
  run.child.kill("SIGINT");
  await run.waitFor("Stopping");
  const pressing = setInterval(() => run.child.kill("SIGINT"), 300);
  const ended = await run.finished.finally(() => clearInterval(pressing));
  expect([ended.code, ended.json.error.id]).toEqual([130, id]);

  const { code, json } = await desk.json(["run", id]);
  expect([code, json.request.divergences]).toMatchObject([3, [{ kind: "unknown", step: "pay_a" }]]);
  expect((await desk.run(["approve", id, "--digest", json.request.digest])).code).toBe(4);
  expect((await desk.run(["resolve", id, "--done", "--digest", json.request.digest])).code).toBe(0);
  expect((await desk.run(["run", id])).code).toBe(0);
  expect(desk.effects).toEqual(["pay a", "pay b"]);
});

test("one Ctrl-C that arrives twice, as it does under npx, still lets the call finish", async () => {
  const desk = new Desk(
    {},
    'process.once("SIGINT", () => setImmediate(() => process.emit("SIGINT", "SIGINT")));',
  );
  const { run } = await heldRun(desk);
  run.child.kill("SIGINT");
  await run.waitFor("Stopping");
  desk.write("release", "");
  const { code, json } = await run.finished;
  expect([code, json.status]).toEqual([1, "approved"]);
});

test("a second process is refused while the first runs, and cancel stops the first", async () => {
  const desk = new Desk();
  const { id, run } = await heldRun(desk);
  const second = await desk.runProcess(["run", id, "--json"]);
  expect([second.code, second.json.error.reason]).toEqual([4, "busy"]);
  expect((await desk.run(["cancel", id])).code).toBe(0);
  desk.write("release", "");
  const { code, json } = await run.finished;
  expect([code, json.status, desk.effects]).toEqual([4, "cancelled", ["pay a"]]);
});
