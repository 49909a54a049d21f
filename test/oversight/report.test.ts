import { describe, expect, test } from "vitest";
import { approve, approved, creditPlan, lateOrders, open, shop } from "../support/shop.js";
import { databases } from "../support/stores.js";
import { Desk, planOf, refund } from "./desk.js";

const HOUR = 3_600_000;
const START = Date.UTC(2026, 2, 2, 9);
const deletion = (id) => planOf("customer_delete", { id: String(id) });

async function timed(config = {}) {
  const time = { now: START };
  return {
    time,
    orchestrator: await open({
      tools: shop(lateOrders(2, { 1: 240 })).tools,
      clock: () => time.now,
      ...config,
    }),
  };
}

test("attention, denials, divergences and writes are counted, in total and by hour", async () => {
  const policy = [{ id: "no-deletes", effect: "deny", tool: "customer_delete" }];
  const { time, orchestrator } = await timed({ policy, approval: { perHour: 1 } });
  const { id } = await orchestrator.submit(creditPlan());
  await approve(orchestrator, id, { readMs: 30_000 });
  await orchestrator.run(id);
  await approve(orchestrator, id, { readMs: 1000 });
  await orchestrator.run(id);
  time.now += 2 * HOUR;
  await orchestrator.submit(deletion(1));
  await orchestrator.run(await approved(orchestrator, planOf("order_tag", { id: "A-0", tag: "late" })));
  await orchestrator.reject((await orchestrator.submit(creditPlan())).id, { reason: "done already" });

  const report = await orchestrator.report({ since: "2026-03-02T09:00Z" });
  expect(report).toMatchObject({
    totals: {
      requests: 3,
      approvals: 2,
      tooFast: 1,
      overBudget: 1,
      readMs: 31_000,
      rejections: 1,
      denials: 1,
      divergences: 1,
      plans: 4,
      writes: 5,
      unsupervised: 1,
    },
    approvalsPerHour: { mean: 2, peak: 2, budget: 1 },
    reading: { measured: 2, medianMs: 15_500 },
    unsupervisedRate: 0.2,
    approvers: [{ approvals: 2, tooFast: 1, overBudget: 1 }],
    denialsByRule: { "no-deletes": 1 },
    divergencesByKind: { arguments: 1 },
    buckets: [
      { start: START, requests: 2, approvals: 2, writes: 4 },
      { start: START + HOUR, requests: 0 },
      { start: START + 2 * HOUR, requests: 1, denials: 1, unsupervised: 1 },
    ],
  });
  expect((await orchestrator.report({ since: "1h" })).totals).toMatchObject({
    requests: 1,
    approvals: 0,
    plans: 3,
  });
  expect((await orchestrator.report({ since: 0 })).buckets.length).toBeLessThanOrEqual(201);
});

test("the busiest hour is any 60 minutes of one tenant's requests, signed or not", async () => {
  const { time, orchestrator } = await timed({ approval: { perHour: 3 } });
  for (const minute of [0, 50, 55, 65, 70]) {
    time.now = START + minute * 60_000;
    await orchestrator.submit(deletion(minute));
    if (minute > 50) await orchestrator.submit(deletion(minute), { tenant: "north" });
  }
  expect((await orchestrator.report()).requestsPerHour).toEqual({ peak: 4, budget: 3 });
});

describe.each(databases)("on $name", ({ fresh }) => {
  test("writes count when they are sent, whenever their plan was submitted or began", async () => {
    const time = { now: START };
    const execute = () => void (time.now += HOUR);
    const { tools } = shop([], { order_tag: { execute } });
    const orchestrator = await open({ tools, store: await fresh(), clock: () => time.now });
    const late = await approved(orchestrator, deletion(1));
    const steps = ["a", "b", "c"].map((id) => ({ id, tool: "order_tag", args: { id, tag: "late" } }));
    await orchestrator.run(await approved(orchestrator, { goal: "Tag slowly", steps }));
    await orchestrator.run(late);
    const byHour = async (since) =>
      (await orchestrator.report({ since })).buckets.map(
        ({ writes, unsupervised }) => `${unsupervised}/${writes}`,
      );
    expect(await byHour(START)).toEqual(["1/1", "1/1", "1/1", "0/1"]);
    expect(await byHour(START + 2 * HOUR)).toEqual(["1/1", "0/1"]);
  });
});

test("without a reading time, an approval is too fast only if the request was too new", async () => {
  const { time, orchestrator } = await timed();
  await approved(orchestrator, deletion(1));
  const { id } = await orchestrator.submit(deletion(2));
  time.now += 60_000;
  await approve(orchestrator, id);
  expect(await orchestrator.report()).toMatchObject({
    totals: { approvals: 2, tooFast: 1 },
    reading: { measured: 0 },
  });
});

test("savings name an undo, a scope and a bound, and never an undo for what was seen outside", async () => {
  const { orchestrator } = await timed();
  for (const id of [1, 2, 3, 4]) await approved(orchestrator, deletion(id));
  for (const body of ["a", "b", "c"])
    await approved(orchestrator, planOf("mail_send", { to: "a@customers.example", subject: "Hi", body }));
  await orchestrator.submit(deletion("never approved"));
  const id = await approved(orchestrator, creditPlan());
  await orchestrator.run(id);
  await approve(orchestrator, id);
  expect((await orchestrator.report()).savings).toMatchObject([
    { kind: "undo", tools: ["customer_delete"], prompts: 4 },
    { kind: "scope", tools: ["customer_delete"], prompts: 3 },
    { kind: "scope", tools: ["mail_send"], prompts: 2 },
    { kind: "bound", tools: ["payments_refund"], prompts: 1 },
  ]);
});

test("events of one millisecond are each counted once across pages", async () => {
  const { orchestrator } = await timed();
  for (let id = 0; id < 620; id++) await orchestrator.submit(deletion(id));
  expect((await orchestrator.report()).totals).toMatchObject({ requests: 620, plans: 620 });
});

test("the command reports an empty store, a used one and a bad period", async () => {
  const desk = new Desk();
  expect((await desk.run(["report"])).stdout).toMatch(
    /Requests +0, for 0 plans[^]*not measured[^]*no writes/,
  );
  await approved(await desk.open(), refund(5), { agent: "billing" });
  await approved(await desk.open(), refund(6), { agent: "billing" });
  expect((await desk.run(["report", "--since", "2020-01-01"])).stdout).toMatch(
    /1 prompt +Sign a scope that lets agent billing use payments_refund/,
  );
  for (const since of ["01/02/2026", "2999-01-01"])
    expect(await desk.run(["report", "--since", since])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(since),
    });
});
