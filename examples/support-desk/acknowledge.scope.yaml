scope: acknowledge
purpose: Triage may send the standard acknowledgement, once for each ticket
expires: 30d
allow:
  - tool: reply_send
    args: { body: We have your message and will answer within a day. }
    envelope:
      ticket: { pattern: "T-[0-9]+" }
    limits: { calls: 50, per: 1d, distinct: [ticket] }
