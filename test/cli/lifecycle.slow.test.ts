import { expect, test } from "vitest";
import { hasPostgres, postgres } from "../support/stores.js";
import { Desk } from "./desk.js";

test.runIf(hasPostgres)(
  "--queue exits 3 until the plan is approved, and leaves the calls to a worker",
  async () => {
    const desk = new Desk({ store: await postgres.fresh() });
    const { id, digest } = await desk.submit();
    expect((await desk.run(["run", id, "--queue"])).code).toBe(3);
    await desk.run(["approve", id, "--digest", digest]);
    expect([(await desk.run(["run", id, "--queue"])).code, desk.effects]).toEqual([0, []]);
    const worker = desk.start(["worker"]);
    await expect.poll(() => desk.effects, { timeout: 60_000 }).toEqual(["pay a", "pay b"]);
    worker.child.kill("SIGTERM");
    await worker.finished;
  },
);
