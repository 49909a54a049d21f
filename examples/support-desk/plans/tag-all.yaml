goal: Mark every open ticket as checked for wrong charges
steps:
  - id: open
    tool: tickets_list
  - id: tag
    tool: ticket_tag
    forEach: steps.open.tickets
    args: { tag: charges-checked }
    envelope:
      id: { from: item.id }
    limits: { calls: 10 }
