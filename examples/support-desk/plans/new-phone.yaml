goal: Record the customer's new phone number
steps:
  - id: phone
    tool: customer_set_phone
    args: { id: customer-31, phone: "+1 202 555 0199" }
  - id: tag
    tool: ticket_tag
    args: { id: T-2, tag: done }
