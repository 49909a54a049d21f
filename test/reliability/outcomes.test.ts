import { once } from "node:events";
import { createServer } from "node:http";
import { NothingHappenedError, generateSigner } from "asplanned";
import { describe, expect, onTestFinished, test } from "vitest";
import { approve, approved, open as openWith } from "../support/shop.js";
import { sqlite } from "../support/stores.js";
import { database, lostReply, scene, throwing } from "./support/harness.js";
import { forEachOrder, planOf, step } from "./support/world.mjs";

const nothingHappened = () => new NothingHappenedError("the service is closed");

/** An approved plan whose handlers throw these errors. */
async function troubled(plan, errors, settings = {}) {
  const place = await scene(sqlite, settings);
  const orchestrator = await place.open(throwing(errors));
  const id = await approved(orchestrator, plan);
  const resolve = async (action, more = {}) => {
    const { request } = await orchestrator.show(id);
    return orchestrator.resolve(id, { digest: request.digest, action, ...more });
  };
  return { ...place, orchestrator, id, resolve, run: (options) => orchestrator.run(id, options) };
}

const keysOf = (world) => new Set(world.lines("sent").map(({ key }) => key));

describe("a lost reply", () => {
  test("from a server that took the order and dropped the connection is not sent again", async () => {
    let orders = 0;
    const server = createServer((request) => {
      orders++;
      request.socket.destroy();
    }).listen(0, "127.0.0.1");
    await once(server, "listening");
    onTestFinished(() => void server.close());
    const execute = () => fetch(`http://127.0.0.1:${server.address().port}`, { method: "POST" });
    const tools = [{ name: "order", description: "Order", input: { type: "object" }, execute }];
    const orchestrator = await openWith({ tools });
    const id = await approved(orchestrator, planOf({ id: "order", tool: "order" }));
    for (const _ of [1, 2]) expect((await orchestrator.run(id)).status).toBe("halted");
    expect(orders).toBe(1);
  });

  test("holds back rollback and clean-up until it is resolved", async () => {
    const plan = {
      ...planOf(step("refund", "a")),
      onFailure: [step("tag", "x")],
      finally: [step("tag", "y")],
    };
    const { run, resolve, world } = await troubled(plan, { "after refund a": [lostReply()] });
    expect((await run()).status).toBe("halted");
    expect(world.sent()).toEqual(["refund a"]);
    await resolve("done");
    expect((await run()).status).toBe("completed");
    expect(world.sent()).toEqual(["refund a", "tag y"]);
  });

  test("of an idempotent tool holds back the rollback as well, once its retries have run out", async () => {
    const plan = { ...planOf(step("post", "a")), onFailure: [step("tag", "x")] };
    const errors = {
      "after post a": [lostReply()],
      "before post a": [0, nothingHappened(), nothingHappened()],
    };
    const { run, world } = await troubled(plan, errors);
    expect((await run()).request).toMatchObject({ type: "outcome" });
    expect(world.effects()).toEqual(["post a"]);
  });

  test("is not sent again by a live agent that repeats the call", async () => {
    const errors = { "after refund a": [lostReply()] };
    const { orchestrator, id, resolve, world } = await troubled(planOf(step("refund", "a")), errors);
    const guard = await orchestrator.attach(id);
    for (const _ of [1, 2]) expect((await guard.call("refund", { id: "a" })).status).toBe("halted");
    await resolve("done", { result: "R-1" });
    expect(await guard.call("refund", { id: "a" })).toMatchObject({ status: "invalid", result: "R-1" });
    expect((await guard.finish()).status).toBe("completed");
    expect(world.sent()).toEqual(["refund a"]);
  });
});

describe("resolve", () => {
  const refundThenMail = planOf(step("refund", "a"), {
    id: "tell",
    tool: "mail",
    envelope: { id: { from: "steps.refund_a.receipt" } },
  });

  test("done gives later steps the result", async () => {
    const { run, resolve, world } = await troubled(refundThenMail, { "after refund a": [lostReply()] });
    await run();
    await resolve("done", { result: { receipt: "R-1" } });
    expect((await run()).status).toBe("completed");
    expect(world.sent()).toEqual(["refund a", "mail R-1"]);
  });

  test("retry is good for one more attempt, under the same key", async () => {
    const errors = { "before refund a": [new Error("declined"), lostReply()] };
    const { orchestrator, id, run, resolve, world } = await troubled(planOf(step("refund", "a")), errors);
    const { status, request } = await run();
    expect(status).toBe("failed");
    await resolve("retry");
    for (const _ of [1, 2]) expect((await run()).status).toBe("halted");
    await expect(orchestrator.resolve(id, { digest: request.digest, action: "retry" })).rejects.toMatchObject(
      {
        reason: "digest",
      },
    );
    expect(world.sent()).toHaveLength(2);
    await resolve("retry");
    expect((await run()).status).toBe("completed");
    expect(world.effects()).toEqual(["refund a"]);
    expect(keysOf(world).size).toBe(1);
  });

  test("a retry that reaches nobody keeps the key of the attempt that may have arrived", async () => {
    const errors = {
      "before refund a": [lostReply(), nothingHappened(), nothingHappened(), nothingHappened()],
    };
    const { run, resolve, world } = await troubled(planOf(step("refund", "a")), errors);
    await run();
    await resolve("retry");
    const { failures, request } = await run();
    expect([failures.map(({ account }) => account), request.type]).toEqual([["in-doubt"], "outcome"]);
    await resolve("retry");
    expect((await run()).status).toBe("completed");
    expect(keysOf(world).size).toBe(1);
  });

  test("calls of one request are answered one by one", async () => {
    const errors = Object.fromEntries([0, 1, 2].map((index) => [`before refund A-${index}`, [lostReply()]]));
    const plan = planOf(...forEachOrder("refund", { concurrency: 3 }));
    const { run, resolve, world } = await troubled(plan, errors);
    const [first, second, third] = (await run()).request.divergences.map(({ call }) => call);
    await expect(resolve("done", { result: 1 })).rejects.toThrow("Name the one");
    await expect(resolve("done", { call: 1 })).rejects.toThrow("not in the request");
    await resolve("retry", { call: second });
    expect((await run()).request.divergences).toMatchObject([{ call: first }, { call: third }]);
    await resolve("skip", { call: first });
    await resolve("done", { call: third });
    expect((await run()).status).toBe("completed");
    expect(world.sent().slice(3)).toEqual(["refund A-1"]);
  });

  test("skip makes no call that needs the skipped result", async () => {
    const { run, resolve, world } = await troubled(refundThenMail, { "before refund a": [lostReply()] });
    await run();
    await resolve("skip");
    await run();
    expect(world.sent()).toEqual(["refund a"]);
  });

  test("needs a trusted key, and no approval stands in for it", async () => {
    const { orchestrator, id, run, resolve } = await troubled(refundThenMail, {
      "after refund a": [lostReply()],
    });
    await run();
    await expect(resolve("retry", { signer: generateSigner() })).rejects.toMatchObject({
      reason: "signature",
    });
    await expect(approve(orchestrator, id)).rejects.toThrow("must be resolved");
  });
});

describe("without a person", () => {
  test("a read, an idempotent call and a call that did nothing are tried again", async () => {
    const plan = planOf({ id: "late", tool: "orders" }, step("post", "a"), step("refund", "a"));
    const { run, world } = await troubled(plan, {
      "in orders": [new Error("busy")],
      "after post a": [lostReply()],
      "before refund a": [nothingHappened()],
    });
    expect((await run()).status).toBe("completed");
    expect(world.sent()).toEqual(["post a", "post a", "refund a", "refund a"]);
    expect(world.effects()).toEqual(["post a", "refund a"]);
    expect(keysOf(world).size).toBe(2);
  });

  test("an idempotent call whose retries ran out is sent by the next run, under the same key", async () => {
    const errors = { "after post a": [lostReply(), lostReply(), lostReply()] };
    const { run, world } = await troubled(planOf(step("post", "a")), errors);
    expect((await run()).status).toBe("halted");
    expect((await run()).status).toBe("completed");
    expect(world.sent()).toHaveLength(4);
    expect(world.effects()).toEqual(["post a"]);
  });

  test.each(["before", "after"])("reconcile settles a kill %s the effect", async (when) => {
    const { id, crash, run, world } = await troubled(planOf(step("mail", "a")), {});
    await crash("run", { id }, `${when} mail a`);
    expect((await run()).status).toBe("completed");
    expect(world.effects()).toEqual(["mail a"]);
  });

  test("a reconcile that throws leaves the question open", async () => {
    const errors = { "reconciling mail a": [new Error("down")] };
    const { id, crash, run, world } = await troubled(planOf(step("mail", "a")), errors);
    await crash("run", { id }, "before mail a");
    expect((await run()).status).toBe("halted");
    expect(world.sent()).toEqual(["mail a"]);
  });

  test("a call that timed out and may still arrive is not sent again on reconcile's word", async () => {
    const { world } = await scene();
    let arrive;
    const slow = [new Promise((resolve) => (arrive = resolve))];
    const tools = world.tools((moment) => moment === "before mail a" && slow.shift());
    const orchestrator = await openWith({ tools: tools.map((tool) => ({ ...tool, timeoutMs: 200 })) });
    const id = await approved(orchestrator, planOf(step("mail", "a")));
    expect((await orchestrator.run(id)).status).toBe("halted");
    expect((await orchestrator.run(id)).status).toBe("halted");
    arrive();
    await new Promise(setImmediate);
    expect((await orchestrator.run(id)).status).toBe("completed");
    expect(world.effects()).toEqual(["mail a"]);
  });
});

describe("a result that cannot be stored", () => {
  const cyclic = {};
  cyclic.self = cyclic;
  const nested = (depth) => Array.from({ length: depth }).reduce((inner) => [inner], []);
  const throws = () => {
    throw new Error("no");
  };

  test.each([
    ["cyclic", () => cyclic],
    ["too large", () => "x".repeat(17 * 2 ** 20)],
    ["throwing", () => ({ toJSON: throws })],
    ...[500, 1500, 2500, 3500, 5000, 100_000].map((depth) => [`${depth} levels deep`, () => nested(depth)]),
    ["odd text", () => "\0 \ud800"],
    ["a function", () => throws],
  ])("does not lose the call: %s", async (_what, result) => {
    let calls = 0;
    const execute = () => (calls++, result());
    const tools = [{ name: "pay", description: "Pay", input: { type: "object" }, execute }];
    const orchestrator = await openWith({ tools });
    const plan = planOf({ id: "pay", tool: "pay" });
    const id = await approved(orchestrator, plan);
    expect(await orchestrator.run(id)).toMatchObject({ status: "completed", calls: { irreversible: 1 } });
    expect((await orchestrator.show(id)).status).toBe("completed");
    const guard = await orchestrator.attach(await approved(orchestrator, plan));
    expect((await guard.call("pay", {})).status).toBe("ok");
    expect(calls).toBe(2);
  });

  test("a BigInt keeps its digits", async () => {
    const { config, world } = await scene();
    const [orders, ...tools] = world.tools();
    const orchestrator = await openWith({
      ...config,
      tools: [{ ...orders, execute: () => [{ id: 9007199254740993n, fee: 5 }] }, ...tools],
    });
    const id = await approved(orchestrator, planOf(...forEachOrder("refund")));
    await orchestrator.run(id);
    expect(world.effects()).toEqual(["refund 9007199254740993"]);
    expect(JSON.stringify(await (await database(config.store)).events(id))).toContain("9007199254740993");
  });
});
