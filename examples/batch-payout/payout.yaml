# yaml-language-server: $schema=../../schemas/plan.schema.json
goal: Pay this month's cashback
params:
  rows:
    type: array
    items:
      type: object
      properties:
        account: { type: string }
        amount: { type: number }
      required: [account, amount]
onDivergence: defer
steps:
  - id: pay
    tool: payout_send
    forEach: params.rows
    concurrency: 64
    envelope:
      account: { from: item.account, pattern: "[0-9]{8}" }
      amount: { from: item.amount, min: 0.01, max: 100 }
    limits: { calls: 100000, sum: { amount: 3000000 }, distinct: [account] }
