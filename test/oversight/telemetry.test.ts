import { createRequire } from "node:module";
import { expect, onTestFinished, test, vi } from "vitest";
import { startTelemetry } from "../../dist/audit/telemetry.js";
import { approve, approved, creditPlan, lateOrders, open, refundOf, shop } from "../support/shop.js";
import { planOf } from "./desk.js";

// The copy that Node gives the built package.
const { metrics, trace, SpanStatusCode } = createRequire(import.meta.url)("@opentelemetry/api");

function record() {
  const spans = [];
  const points = [];
  const startSpan = (name, { attributes }, context) => {
    const span = {
      name,
      attributes: { ...attributes },
      parent: context && trace.getSpan(context),
      ends: 0,
      status: undefined,
      setAttribute: (key, value) => (span.attributes[key] = value),
      setStatus: (status) => (span.status = status),
      end: () => span.ends++,
    };
    spans.push(span);
    return span;
  };
  const instrument = (name) => {
    const add = (value, attributes) => void points.push({ name, value, attributes });
    return { add, record: add };
  };
  const forceFlush = vi.fn();
  trace.setGlobalTracerProvider({ forceFlush, getTracer: () => ({ startSpan }) });
  metrics.setGlobalMeterProvider({
    forceFlush,
    getMeter: () => ({ createCounter: instrument, createHistogram: instrument }),
  });
  onTestFinished(() => {
    trace.disable();
    metrics.disable();
  });
  const sum = (name, where = {}) =>
    points
      .filter(
        (point) =>
          point.name === `asplanned.${name}` &&
          Object.entries(where).every(([key, value]) => point.attributes[`asplanned.${key}`] === value),
      )
      .reduce((total, { value }) => total + value, 0);
  return { spans, points, sum, forceFlush };
}

test("with no provider, nothing listens", async () => {
  const on = vi.fn();
  await startTelemetry({ on });
  expect(on).not.toHaveBeenCalled();
});

test("each run and call has a span, the counts are the report's, and no data leaves", async () => {
  const { spans, points, sum } = record();
  const policy = [{ id: "no-deletes", effect: "deny", tool: "customer_delete" }];
  const orchestrator = await open({
    tools: shop(lateOrders(2, { 1: 240 })).tools,
    policy,
    approval: { perHour: 1 },
  });
  const { id } = await orchestrator.submit(creditPlan());
  await approve(orchestrator, id, { readMs: 30_000 });
  await orchestrator.run(id);
  await approve(orchestrator, id, { readMs: 1000 });
  await orchestrator.run(id);

  const runs = spans.filter(({ name }) => name === "asplanned.run");
  expect(runs.map(({ attributes }) => attributes["asplanned.status"])).toEqual(["halted", "completed"]);
  expect(spans.filter(({ parent }) => parent === runs[1]).map(({ name }) => name)).toEqual(
    ["payments_refund", "mail_send", "payments_refund", "mail_send"].map((tool) => `execute_tool ${tool}`),
  );

  await orchestrator.submit(planOf("customer_delete", { id: "A-0" }));
  await orchestrator.run(await approved(orchestrator, planOf("order_tag", { id: "A-0", tag: "late" })));
  await orchestrator.reject((await orchestrator.submit(creditPlan())).id, { reason: "done already" });
  const { totals } = await orchestrator.report();
  for (const name of ["plans", "requests", "approvals", "rejections", "denials", "divergences"])
    expect([name, sum(name)]).toEqual([name, totals[name]]);
  expect(sum("approvals", { too_fast: true })).toBe(totals.tooFast);
  expect(sum("approvals", { over_budget: true })).toBe(totals.overBudget);
  expect(sum("calls", { class: "undoable", allowed_by: "policy" })).toBe(totals.unsupervised);
  expect(sum("reading.duration")).toBe(31);
  expect(spans.map(({ ends }) => ends)).toEqual(spans.map(() => 1));
  expect(JSON.stringify([spans, points])).not.toMatch(/A-0|customers\.example|Credit every|done already/);
});

test("a failure marks both spans without its text, and closing ends a live agent's span", async () => {
  const { spans, forceFlush } = record();
  const execute = () => Promise.reject(new Error("card 4111 declined"));
  const { tools, orders } = shop(lateOrders(1), { customer_delete: { execute } });
  const orchestrator = await open({ tools });
  await orchestrator.run(await approved(orchestrator, planOf("customer_delete", { id: "7" })));
  expect(spans.map(({ status }) => status)).toEqual([
    { code: SpanStatusCode.ERROR },
    { code: SpanStatusCode.ERROR },
  ]);

  const guard = await orchestrator.attach(await approved(orchestrator, creditPlan()));
  await guard.call("payments_refund", refundOf(orders[0]));
  await orchestrator.close();
  expect(spans.map(({ ends }) => ends)).toEqual([1, 1, 1, 1, 1]);
  expect(forceFlush).toHaveBeenCalledTimes(2);
  expect(JSON.stringify(spans)).not.toContain("4111");
});
