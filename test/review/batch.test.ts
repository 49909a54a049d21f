import fc from "fast-check";
import { expect, test } from "vitest";
import { approve, lateOrders } from "../support/shop.js";
import { openShop, stepOf, textOf, warningsIn } from "./support.js";

function batchPlan(step = {}, more = {}) {
  const envelope = { orderId: { from: "item.id" }, amount: { from: "item.shippingFee", min: 0, max: 50 } };
  const refund = {
    id: "refund",
    tool: "payments_refund",
    forEach: "params.rows",
    envelope,
    limits: { calls: 100_000 },
  };
  return { goal: "Refund", params: { rows: { type: "array" } }, steps: [{ ...refund, ...step }], ...more };
}

async function reviewRows(rows, step, more) {
  const opened = await openShop();
  const review = await opened.reviewed(batchPlan(step, more), { params: { rows } });
  return { ...opened, review, batch: stepOf(review, "refund").batch };
}

test("a batch gives counts, exact totals, outliers and the rows that are out of bounds", async () => {
  const rows = lateOrders(1000).map((order) => ({ ...order, shippingFee: 0.1 }));
  Object.assign(rows[600], { shippingFee: 240 });
  Object.assign(rows[700], { shippingFee: 45 });
  const { review, batch } = await reviewRows(rows);
  expect(review.headline).toEqual([
    "At most 999 calls that CANNOT BE UNDONE.",
    "amount adds up to 144.80 EUR at most.",
    "Row 701 of refund stands out: amount is 45, and the median is 0.10.",
  ]);
  expect(batch.counts).toEqual({ rows: 1000, due: 999, outside: 1, sent: 0, skipped: 0 });
  expect(batch.outside).toEqual([
    { row: 601, status: "outside", values: { orderId: "A-600", amount: 240 }, text: "amount 240 is over 50" },
  ]);
  expect(batch.outliers).toMatchObject([{ row: 701, text: "amount is 45, and the median is 0.10" }]);
  expect(warningsIn(review)).toMatch(/1 call is OUT OF BOUNDS already.*before the first write/);
  expect(textOf(review)).toMatch(/"A-600"[^]*"A-700"[^]*993 more rows/);
  expect(JSON.stringify(review).length).toBeLessThan(10_000);
});

test("a duplicate, a missing field and a wrong type are each out of bounds", async () => {
  const [first, second] = lateOrders(2);
  const { batch } = await reviewRows([first, first, { id: "A-8" }, { ...second, shippingFee: "5" }]);
  expect(batch.outside.map(({ row, text }) => [row, text])).toEqual([
    [2, expect.stringContaining("identical call")],
    [3, expect.stringContaining("shippingFee")],
    [4, expect.stringContaining("amount")],
  ]);
});

test("a rare currency stands out, and is added up by itself", async () => {
  const rows = lateOrders(30).map((order, index) => ({ ...order, currency: index === 7 ? "USD" : "EUR" }));
  const envelope = { ...batchPlan().steps[0].envelope, currency: { from: "item.currency" } };
  const { review, batch } = await reviewRows(rows, { envelope });
  expect(review.headline[1]).toBe("amount adds up to 145 EUR plus 5 USD at most.");
  expect(batch.outliers).toMatchObject([{ row: 8, text: 'currency is "USD", and "EUR" in 29 rows' }]);
});

test("the worst case allows for an agent that picks the dearest rows under a limit", async () => {
  const { review } = await reviewRows(lateOrders(3, { 2: 50 }), { limits: { calls: 2 } });
  expect(review.totals.irreversible).toBe(2);
  expect(Number(review.totals.sums[0].most)).toBeGreaterThanOrEqual(55);
});

test("a bound that differs from row to row is shown in each row", async () => {
  const envelope = { orderId: { from: "item.id" }, amount: { min: 0, max: "item.shippingFee" } };
  const { batch } = await reviewRows(lateOrders(2, { 1: 9 }), { envelope });
  expect(batch.rows.map(({ values }) => values["amount (bounds)"])).toEqual(["0 to 5", "0 to 9"]);
});

test("a row whose call failed does not pass for one that went well", async () => {
  const execute = ({ orderId }) => (orderId === "A-1" ? Promise.reject(new Error("declined")) : {});
  const { orchestrator, reviewed } = await openShop({ overrides: { payments_refund: { execute } } });
  const { id } = await reviewed(batchPlan(), { params: { rows: lateOrders(3) } });
  await approve(orchestrator, id);
  await orchestrator.run(id);
  const { rows } = await orchestrator.reviewRows(id);
  expect(rows.map(({ status, text }) => [status, text])).toEqual([
    ["sent", undefined],
    ["sent", "it failed"],
    ["due", undefined],
  ]);
});

test("every row can be seen: by page, by search, by status, or all at once", async () => {
  const { orchestrator, review } = await reviewRows(lateOrders(250, { 123: 99 }));
  const numbers = async (query) => {
    const { total, rows } = await orchestrator.reviewRows(review.id, query);
    return [total, rows.map(({ row }) => row)];
  };
  expect(await numbers({ offset: 248, limit: 10 })).toEqual([250, [249, 250]]);
  expect(await numbers({ search: "a-24", offset: 1, limit: 2 })).toEqual([11, [241, 242]]);
  expect(await numbers({ status: "outside" })).toEqual([1, [124]]);
  const text = textOf(await orchestrator.review(review.id, { allRows: true }), { allRows: true });
  expect(text.match(/"A-\d+"/g)).toHaveLength(250);
  await expect(orchestrator.reviewRows(review.id, { step: "refnud" })).rejects.toThrow(/refund/);
  await expect(orchestrator.reviewRows(review.id, { offset: -1 })).rejects.toThrow(/whole number/);
});

test("the rows that a review calls due are the ones that a run sends", async () => {
  const { orchestrator, calls } = await openShop({ approval: { perHour: 10_000 } });
  const row = fc.record({
    id: fc.constantFrom("A", "B", "C", "D"),
    shippingFee: fc.integer({ min: -5, max: 60 }),
  });
  const limits = fc.record({
    calls: fc.integer({ min: 1, max: 8 }),
    sum: fc.record({ amount: fc.nat(200) }),
  });
  const property = fc.asyncProperty(fc.array(row, { maxLength: 8 }), limits, async (rows, limits) => {
    const document = batchPlan({ limits, when: "item.shippingFee != 7" }, { onDivergence: "defer" });
    const { id } = await orchestrator.submit(document, { params: { rows } });
    const review = await orchestrator.review(id);
    await approve(orchestrator, id, { repeats: "send" });
    calls.length = 0;
    await orchestrator.run(id);
    const due = stepOf(review, "refund").batch.rows.filter(({ status }) => status === "due");
    expect(calls.map(({ args }) => [args.orderId, args.amount])).toEqual(
      due.map(({ values }) => [values.orderId, values.amount]),
    );
    expect(calls.length).toBeLessThanOrEqual(review.totals.irreversible);
    expect(calls.reduce((sum, { args }) => sum + args.amount, 0)).toBeLessThanOrEqual(
      Number(review.totals.sums[0]?.most ?? 0),
    );
  });
  await fc.assert(property, { numRuns: 40 });
});
