import { expect, test } from "vitest";
import { creditPlan, open, shop } from "../support/shop.js";
import { batchPlan } from "../web/batch-plan.mjs";

const refund = (more) => ({
  id: "refund",
  tool: "payments_refund",
  args: { orderId: "A-1", amount: 12.5 },
  ...more,
});
const planOf = (...steps) => ({ goal: "Refund", steps });

async function amountsOf([document, options], policy = []) {
  const orchestrator = await open({ tools: shop().tools, policy });
  await orchestrator.submit(document, options);
  return (await orchestrator.list())[0].amounts;
}

test.each([
  ["a written value", [planOf(refund())], "12.5", true],
  ["every row of a parameter", batchPlan(3, { 0: 0.1, 1: 0.2, 2: 240 }), "240.3", true],
  ["the limit of a list that is not read yet", [creditPlan()], "400", false],
  ["a step that may not run", [planOf(refund({ when: "1 > 2" }))], "12.5", false],
  ["a value that may vary", [planOf(refund({ envelope: { amount: { min: 0, max: 30 } } }))], "30", false],
  [
    "a step that may be called again",
    [planOf(refund({ limits: { calls: 3, repeat: true } }))],
    "37.5",
    false,
  ],
])("a list gives the amount of %s", async (_, submission, most, isExact) => {
  expect(await amountsOf(submission)).toEqual([
    { tool: "payments_refund", argument: "amount", unit: "EUR", most, isExact },
  ]);
});

test.each([
  ["the argument", "payments_refund", "amount"],
  ["the field that it comes from", "payments_refund", "fee"],
  ["the list that it comes from", "payments_refund", "orders"],
  ["its currency", "payments_refund", "currency"],
  ["another argument that is made from the same field", "order_tag", "tag"],
])("a mask of %s hides the amount", async (_, tool, field) => {
  const [runbook, options] = batchPlan(1);
  const envelope = { id: { from: "item.id" }, tag: { from: "string(item.fee)" } };
  runbook.steps.push({
    id: "tag",
    tool: "order_tag",
    forEach: "params.orders",
    envelope,
    limits: { calls: 1 },
  });
  const masked = (name) =>
    amountsOf([runbook, options], [{ id: "hide", tool, effect: "mask", fields: [name] }]);
  expect(await masked(field)).toEqual([]);
  expect(await masked("id")).toHaveLength(1);
});
