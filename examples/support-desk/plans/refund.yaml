goal: Refund the double charge
params:
  amount: { type: number }
steps:
  - id: refund
    tool: payments_refund
    args: { customer: customer-12 }
    envelope:
      amount: { from: params.amount }
