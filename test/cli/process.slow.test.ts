import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { Desk, pay } from "./desk.js";

test("a large answer reaches a slow reader whole, and a reader that leaves is no error", async () => {
  const desk = new Desk();
  const name = "é".repeat(1_000_000);
  const { id } = await desk.submit([{ ...pay("a"), args: { name, amount: 1 } }]);
  const slow = desk.start(["show", id, "--json"]);
  slow.child.stdout.once("data", () => {
    slow.child.stdout.pause();
    void sleep(200).then(() => slow.child.stdout.resume());
  });
  expect(JSON.stringify((await slow.finished).json).includes(name)).toBe(true);

  const left = desk.start(["show", id]);
  left.child.stdout.destroy();
  expect(await left.finished).toMatchObject({ code: 0, stderr: "" });
});
