import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { approved, scratch } from "../support/shop.js";
import { databases } from "../support/stores.js";
import { isSoak, scene, startChild } from "./support/harness.js";
import { forEachOrder, planOf, step } from "./support/world.mjs";

const ROUNDS = isSoak ? 100 : 2;
const REFUNDS = ["refund A-0", "refund A-1", "refund A-2"];
const calls = REFUNDS.map((_, index) => ["refund", { id: `A-${index}`, amount: 5 }]);
const refunds = (more) => planOf(...forEachOrder("refund", more));

/** Runs the plan as soon as the lease of whoever has it has run out. */
const takeOver = (orchestrator, id) => vi.waitFor(() => orchestrator.run(id), { timeout: 60_000 });

describe.each(databases)("on $name", (kind) => {
  test("eight processes race", async () => {
    const children = await Promise.all(Array.from({ length: 8 }, () => startChild()));
    const race = (jobOf) => Promise.all(children.map((child, index) => child.start(jobOf(index)).reply));

    // To open a new store and to make the first key.
    const first = await scene(kind, { home: join(scratch(), "home") });
    const { store, home } = first.config;
    const made = await race(() => first.job("approveNew", { plan: refunds() }));
    expect(made.map(({ value, error }) => error ?? value.status)).toEqual(Array(8).fill("approved"));
    const orchestrator = await first.open();
    for (const { value } of made) expect((await orchestrator.run(value.id)).status).toBe("completed");

    // To submit under one key.
    const submitted = await race(() => first.job("submit", { plan: refunds(), key: "nightly" }));
    expect(new Set(submitted.map(({ value }) => value.id)).size).toBe(1);

    // To run one plan: all by `run`, all as live agents, and half of each.
    for (let round = 0; round < ROUNDS * 3; round++) {
      const agents = [0, 8, 4][round % 3];
      const { job, world, open } = await scene(kind, { store, home });
      const id = await approved(orchestrator, refunds());
      const replies = await race((index) =>
        job((index + round) % 8 < agents ? "propose" : "run", { id, calls }),
      );

      const errors = replies.flatMap(({ error }) => error ?? []);
      for (const error of errors)
        expect(error.message).toMatch(/is being run by another process|has already run/);
      const runs = replies.flatMap(({ value }) => value?.status ?? []);
      expect(runs).toEqual(runs.length > 0 || agents === 0 ? ["completed"] : []);
      const answers = replies.flatMap(({ value }) => (Array.isArray(value) ? value : []));
      const told = (status) => answers.filter((answer) => answer.status === status);
      expect([...told("halted"), ...told("failed")]).toEqual([]);
      if (runs.length === 0) {
        expect(told("ok")).toHaveLength(world.sent().length);
        const last = await open();
        expect((await last.run(id)).status).toBe("completed");
        await last.close();
      }
      expect(world.sent()).toHaveLength(REFUNDS.length);
      expect(new Set(world.sent())).toEqual(new Set(REFUNDS));
    }

    // For the last calls of one scope, each with a plan of its own.
    const scoped = await scene(kind, { store, home });
    const allow = [{ tool: "mail", envelope: { id: { pattern: "n[0-9]" } }, limits: { calls: 5 } }];
    const scope = await orchestrator.requestScope({ scope: "mail", purpose: "Mail", expires: "1d", allow });
    await orchestrator.approve(scope.id, { digest: scope.digest });
    const plans = await Promise.all(
      children.map((_, n) => orchestrator.submit(planOf(step("mail", `n${n}`)))),
    );
    const ends = await race((index) => scoped.job("run", { id: plans[index].id }));
    expect(ends.filter(({ value }) => value.status === "halted")).toHaveLength(3);
    expect(scoped.world.sent()).toHaveLength(5);

    // To undo one run.
    const { job, world, open } = await scene(kind, { store, home });
    const id = await approved(orchestrator, planOf(step("tag", "a"), step("tag", "b")));
    await (await open()).run(id);
    for (const { value, error } of await race(() => job("undo", { id })))
      expect(value?.status ?? error.reason).toMatch(/^(undone|busy)$/);
    expect(world.sent()).toEqual(["tag a", "tag b", "untag b", "untag a"]);
  }, 1_800_000);

  test("a call that outlasts the lease keeps the run, since its process is alive", async () => {
    const { open, stopped, world } = await scene(kind, { lease: "2s" });
    const orchestrator = await open();
    const id = await approved(orchestrator, refunds());
    const child = await stopped("run", { id }, { at: "before refund A-1", waits: true });
    await sleep(2500);
    await expect(orchestrator.run(id)).rejects.toMatchObject({ reason: "busy" });
    child.proceed();
    expect((await child.reply).value.status).toBe("completed");
    expect(world.sent()).toEqual(REFUNDS);
  });

  describe("a paused process that wakes after losing its lease", () => {
    async function paused(plan, stop, job = "run") {
      const place = await scene(kind, { lease: "300ms" });
      const orchestrator = await place.open(undefined, { lease: "1m" });
      const id = await approved(orchestrator, plan);
      const child = await place.stopped(job, { id, calls }, { ...stop, signal: "SIGSTOP" });
      const outcome = await takeOver(orchestrator, id);
      const sentBefore = place.world.sent();
      child.kill("SIGCONT");
      return { ...place, orchestrator, id, outcome, sentBefore, reply: await child.reply };
    }

    test("starts no further call", async () => {
      const { outcome, reply, world } = await paused(refunds(), { stored: "started" });
      expect(outcome.status).toBe("completed");
      expect(reply.error).toMatchObject({ reason: "busy" });
      expect(world.sent()).toEqual(REFUNDS);
    });

    test.each(["run", "propose"])("does not start the call whose intent it had stored (%s)", async (job) => {
      const plan = planOf({ id: "refund", tool: "refund", args: calls[0][1] });
      const { outcome, world } = await paused(plan, { stored: "intent" }, job);
      expect(outcome.request.divergences).toMatchObject([{ kind: "unknown", step: "refund" }]);
      expect(world.sent()).toEqual([]);
    });

    test("does not start the calls that it had stored together with the one under way", async () => {
      const { sentBefore, world } = await paused(refunds({ concurrency: 3 }), { at: "before refund A-0" });
      expect(sentBefore).toEqual(["refund A-0"]);
      expect(world.sent()).toEqual(sentBefore);
    });

    test("is not overtaken by a resend because the tool finds no trace of its call yet", async () => {
      const { world } = await paused(planOf(step("mail", "a")), { at: "before mail a" });
      expect(world.effects()).toEqual(["mail a"]);
    });

    test("reports what became of the call that it had under way, so that nobody sends it again", async () => {
      const { outcome, orchestrator, id, world } = await paused(refunds(), { at: "before refund A-1" });
      const { digest } = outcome.request;
      await expect(orchestrator.resolve(id, { digest, action: "retry" })).rejects.toThrow(
        "reported that it was done",
      );
      expect((await orchestrator.run(id)).status).toBe("completed");
      expect(world.sent()).toEqual(REFUNDS);
    });
  });
});
