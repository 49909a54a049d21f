import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

const FIRST_DAY = {
  tickets: [
    { id: "T-1", customer: "customer-12", subject: "Charged twice", tags: [] },
    { id: "T-2", customer: "customer-31", subject: "New phone number", tags: [] },
    { id: "T-3", customer: "customer-12", subject: "Where is my invoice?", tags: [] },
  ],
  customers: {
    "customer-12": { email: "customer-12@customers.example", phone: "+1 202 555 0112" },
    "customer-31": { email: "customer-31@customers.example", phone: "+1 202 555 0131" },
  },
  replies: [],
  refunds: [],
};

const text = { type: "string" };
const object = (properties) => ({
  type: "object",
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
});

/** A help desk's tools. One JSON file stands in for its ticket system, mail and payments. */
export function deskTools(file) {
  const read = () => (existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : structuredClone(FIRST_DAY));
  const change = (edit) => {
    const desk = read();
    const result = edit(desk);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, JSON.stringify(desk, null, 2));
    return result;
  };
  const setTags = (id, tagsFrom) =>
    change(({ tickets }) => {
      const ticket = tickets.find((each) => each.id === id);
      const before = ticket.tags;
      ticket.tags = tagsFrom(before);
      return { before };
    });
  const setPhone = (id, phone) =>
    change(({ customers }) => {
      const before = { phone: customers[id].phone };
      customers[id].phone = phone;
      return { before };
    });

  return [
    {
      name: "tickets_list",
      description: "List the open tickets",
      capability: "tickets.read",
      reversibility: "reversible",
      input: object({}),
      execute: () => ({ tickets: read().tickets }),
    },
    {
      name: "customer_get",
      description: "Read a customer's contact details",
      capability: "customers.read",
      reversibility: "reversible",
      input: object({ id: text }),
      execute: ({ id }) => read().customers[id],
    },
    {
      name: "ticket_tag",
      description: "Add a tag to a ticket",
      capability: "tickets.write",
      reversibility: "undoable",
      input: object({ id: text, tag: text }),
      execute: ({ id, tag }) => setTags(id, (tags) => [...tags, tag]),
      undo: ({ args, result }) => setTags(args.id, () => result.before),
    },
    {
      name: "customer_set_phone",
      description: "Change a customer's phone number",
      capability: "customers.write",
      reversibility: "undoable",
      input: object({ id: text, phone: text }),
      execute: ({ id, phone }) => setPhone(id, phone),
      undo: ({ args, result }) => setPhone(args.id, result.before.phone),
    },
    {
      name: "reply_send",
      description: "Mail a reply to a ticket's customer",
      capability: "mail.send",
      externallyVisible: true,
      input: object({ ticket: text, body: text }),
      execute: (reply) => change(({ replies }) => ({ reply: replies.push(reply) })),
    },
    {
      name: "payments_refund",
      description: "Refund an amount in euros",
      capability: "payments.write",
      reversibility: "irreversible",
      input: object({ customer: text, amount: { type: "number", exclusiveMinimum: 0 } }),
      execute: (refund) => change(({ refunds }) => ({ refund: refunds.push(refund) })),
    },
  ];
}
