/** A runbook and the parameters that make it refund `count` known orders. */
export function batchPlan(count, fees = {}) {
  const orders = Array.from({ length: count }, (_, index) => ({
    id: `A-${index}`,
    fee: fees[index] ?? 4 + (index % 9),
  }));
  const refund = {
    id: "refund",
    tool: "payments_refund",
    forEach: "params.orders",
    envelope: { orderId: { from: "item.id" }, amount: { from: "item.fee", min: 0, max: 50 } },
    limits: { calls: count },
  };
  const document = {
    goal: "Refund the shipping of each listed order",
    params: { orders: { type: "array" } },
    steps: [refund],
  };
  return [document, { params: { orders } }];
}
