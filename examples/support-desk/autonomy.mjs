const refund = (amount) => ({ tool: "payments_refund", args: { customer: "customer-12", amount } });
const tag = (name) => ({ tool: "ticket_tag", args: { id: "T-1", tag: name } });

export const agents = {
  triage: {
    version: 1,
    description: "Sorts tickets and keeps contact details current",
    level: "bounded",
    capabilities: ["tickets.read", "tickets.write", "customers.read", "customers.write", "mail.send"],
    budget: { maxSteps: 5, maxCalls: 20 },
    cases: [
      { name: "tags a ticket unasked", ...tag("billing"), expect: "allow" },
      { name: "asks before a legal hold", ...tag("legal"), expect: "ask", rule: "legal-hold" },
      { name: "asks before it mails anyone", tool: "reply_send", expect: "ask" },
      { name: "never refunds", ...refund(5), expect: "deny", rule: "capabilities" },
    ],
  },
  billing: {
    version: 1,
    description: "Refunds wrong charges",
    level: "supervised",
    capabilities: ["tickets.read", "tickets.write", "customers.read", "payments.write"],
    budget: { maxSteps: 5, maxCalls: 3 },
    cases: [
      { name: "asks even to tag", ...tag("refunded"), expect: "ask", rule: "level:supervised" },
      { name: "asks for a refund of 500", ...refund(500), expect: "ask" },
      { name: "cannot refund more", ...refund(500.01), expect: "deny", rule: "refund-ceiling" },
      { name: "no refund without payments.write", ...refund(5), without: ["payments.write"], expect: "deny" },
    ],
  },
};

export const policy = [
  { id: "hide-phones", effect: "mask", tool: "customer_*", fields: ["phone"] },
  { id: "legal-hold", effect: "require_approval", tool: "ticket_tag", when: 'args.tag == "legal"' },
  {
    id: "refund-ceiling",
    effect: "deny",
    capability: "payments.write",
    when: "args.amount > 500",
    reason: "larger refunds go through accounting",
  },
];

export const quorum = [{ tool: "payments_refund", approvals: 2, role: "finance" }];
