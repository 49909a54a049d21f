# yaml-language-server: $schema=../../schemas/plan.schema.json
goal: Credit every late order and tell the customer
steps:
  - id: late
    tool: orders_search
    args: { status: late }
  - id: credit
    forEach: steps.late.orders
    steps:
      - id: refund
        why: Late-delivery credit
        tool: payments_refund
        args: { currency: EUR }
        envelope:
          orderId: { from: item.id }
          amount: { from: item.shippingFee, min: 0, max: 50 }
        limits: { calls: 20, sum: { amount: 400 } }
      - id: notify
        tool: mail_send
        args: { subject: Sorry your order was late }
        envelope:
          to: { from: item.email, emailAt: [customers.example] }
          body:
            from: "'We refunded the EUR ' + string(item.shippingFee) + ' that you paid to ship order ' + item.id + '.'"
            maxLength: 600
        limits: { calls: 20 }
