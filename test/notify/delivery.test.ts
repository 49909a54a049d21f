import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { approve, creditPlan, lateOrders, open, scratch, shop } from "../support/shop.js";
import { databases } from "../support/stores.js";
import { HOUR, planOf, ready, step } from "../support/toolkit.js";
import { deletion, notifying, receiver, visit } from "./support.js";

const { tools } = shop();

test("a failed message is sent again by whoever is around, under one id, after growing pauses", async () => {
  const { webhook, received } = await receiver((response, count) =>
    response.writeHead(count < 4 ? 503 : 204, count === 3 ? { "retry-after": "120" } : {}).end(),
  );
  const { config, time, warnings } = notifying([webhook], { tools, store: join(scratch(), "store.db") });
  const first = await open(config);
  await first.submit(deletion());
  await first.close();
  expect(warnings).toEqual([expect.stringContaining("receivers[0] (webhook): it answered 503")]);

  const counts = [];
  for (const seconds of [1, 1, 3, 1, 119, 1, 3600]) {
    time.now += seconds * 1000;
    await visit(config);
    counts.push(received.length);
  }
  expect(counts).toEqual([1, 2, 2, 3, 3, 4, 4]);
  expect(new Set(received.map(({ headers }) => headers["webhook-id"])).size).toBe(1);
});

test("a process that stays keeps trying, until the request is answered", async () => {
  const { webhook, until, received } = await receiver((response) => response.writeHead(500).end());
  const { config, time, warnings } = notifying([webhook], { tools });
  const orchestrator = await open(config);
  const { id } = await orchestrator.submit(deletion());
  await vi.waitUntil(() => warnings.length === 1, { timeout: 30_000 });
  time.now += 60_000;
  await until(2);
  await approve(orchestrator, id);
  time.now += 60_000;
  await orchestrator.close();
  expect(received).toHaveLength(2);
});

test("a request that expired untold is not announced", async () => {
  const { webhook, received } = await receiver();
  const { config, time } = notifying([webhook], { tools, store: join(scratch(), "store.db") });
  await (await open({ ...config, notifications: undefined })).submit(deletion());
  time.now += 25 * 3_600_000;
  await visit(config);
  expect(received).toEqual([]);
});

test("a receiver that hangs holds up neither the run, nor another receiver, nor the end", async () => {
  const [hanging, healthy] = [await receiver(() => {}), await receiver()];
  const { config, warnings } = notifying([hanging.webhook, healthy.webhook]);
  const orchestrator = await open({ ...config, tools: shop(lateOrders(3, { 1: 240 })).tools });
  const { id } = await orchestrator.submit(creditPlan());
  await hanging.until(1);
  await approve(orchestrator, id);
  expect(await orchestrator.run(id)).toMatchObject({ status: "halted" });
  await healthy.until(2);
  await approve(orchestrator, id);
  expect(await orchestrator.run(id)).toMatchObject({ status: "completed" });
  expect(warnings).toEqual([]);
  await orchestrator.close();
  expect(warnings).toEqual([expect.stringContaining("had not answered when this process ended")]);
});

test("a redirect is not followed", async () => {
  const elsewhere = await receiver();
  const { webhook } = await receiver((response) =>
    response.writeHead(307, { location: elsewhere.url }).end(),
  );
  const { config, warnings } = notifying([webhook], { tools });
  const orchestrator = await open(config);
  await orchestrator.submit(deletion());
  await orchestrator.close();
  expect(elsewhere.received).toEqual([]);
  expect(warnings).toEqual([expect.stringContaining("307, and redirects are not followed")]);
});

test.each([
  [{}, "The secret HOOK is not set"],
  [{ HOOK: "not base64!" }, "The secret HOOK must be base64"],
])(
  "a process with the secrets %j says so once, and leaves the message to another",
  async (secrets, message) => {
    const { webhook, received } = await receiver();
    const store = join(scratch(), "store.db");
    const { config, warnings } = notifying([webhook], { tools, store });
    const without = await open({ ...config, secrets });
    await without.submit(deletion());
    await without.close();
    expect(warnings).toEqual([expect.stringContaining(message)]);
    expect(received).toEqual([]);
    await visit(config);
    expect(received).toHaveLength(1);
    expect(readFileSync(store, "latin1")).not.toContain(webhook.url);
  },
);

describe.each(databases)("on $name", (database) => {
  test("a budget is shared by all processes, and what they hold back goes out as one group", async () => {
    const { webhook, received } = await receiver();
    const { config, time } = notifying([webhook], {
      tools,
      store: await database.fresh(),
      approval: { perHour: 2 },
    });
    const orchestrators = await Promise.all([1, 2, 3, 4].map(() => open(config)));
    await Promise.all(
      orchestrators.map(async (orchestrator) => {
        for (const _ of [1, 2, 3]) await orchestrator.submit(deletion());
        await orchestrator.close();
      }),
    );
    time.now += 10 * 60_000;
    await visit(config);
    const messages = received.map(({ json }) => json.data);
    expect(messages.filter(({ id }) => id)).toHaveLength(2);
    expect(messages.length).toBeLessThanOrEqual(4);
    const ids = messages.flatMap((data) => data.requests ?? [data]).map(({ id }) => id);
    expect([ids.length, new Set(ids).size]).toEqual([12, 12]);
  });
});

test("a process that stays tells of a clean-up that an expiry has left undone", async () => {
  vi.useFakeTimers({ toFake: ["setInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  const { webhook, until } = await receiver();
  const { config, time } = notifying([webhook]);
  const plan = planOf([step("lock"), step("work")], { finally: [step("unlock")] });
  const guard = await (await ready(plan, config)).attach();
  await guard.call("pay", { name: "lock" });
  await guard.close();
  await until(1);
  time.now += 1000 * HOUR;
  vi.advanceTimersByTime(10_000);
  expect((await until(2))[1].body).toContain('"request":"cleanup"');
});

test("each tenant has its own budget of messages, and its own group", async () => {
  const { webhook, until } = await receiver();
  const orchestrator = await open(notifying([webhook], { tools, approval: { perHour: 1 } }).config);
  for (const tenant of ["north", "north", "south", "south"])
    await orchestrator.submit(deletion(), { tenant });
  expect((await until(4)).map(({ json }) => `${json.type} ${json.data.tenant}`).sort()).toEqual([
    "request.waiting north",
    "request.waiting south",
    "requests.grouped north",
    "requests.grouped south",
  ]);
});
