goal: Tell the customer that the ticket has arrived
steps:
  - id: reply
    tool: reply_send
    args: { ticket: T-3, body: We have your message and will answer within a day. }
