// The stored plans pin these tools and settings, so a definition that changes here halts them.

/** When the release wrote the fixtures, and when they are opened again. Approvals last a day. */
export const WRITTEN_AT = Date.UTC(2026, 0, 5, 10);
export const OPENED_AT = WRITTEN_AT + 3_600_000;

export const PASSPHRASE = "only for the fixtures";
export const PASSWORD = "not-a-real-password";

const RECORDS = {
  invoice: { total: 100, fee: 20 },
  service: { ready: true },
  ticket: { tag: "legal", state: "closed" },
  contact: { plan: "basic", phone: "555-0100" },
};

const strings = (...names) => ({
  type: "object",
  properties: Object.fromEntries(names.map((name) => [name, { type: "string" }])),
  required: names,
});

/** `receive` is told of each call first. It may throw, or give the result. */
function toolsOf(z, receive) {
  const payment = z.object({ to: z.string(), amount: z.number() });
  const tool = (name, reversibility, input, act, more) => ({
    name,
    description: name,
    reversibility,
    input,
    execute: async (args, context) => (await receive({ tool: name, args }, context)) ?? act(args, context),
    ...more,
  });
  const undoable = (name, old, more) =>
    tool(
      name,
      "undoable",
      strings("name", "value"),
      async (_args, { saveForUndo }) => {
        await saveForUndo(old);
        return { changed: true };
      },
      {
        undo: ({ args, saved }, context) => receive({ tool: `undo ${name}`, args, saved }, context),
        ...more,
      },
    );
  const paid = ({ amount }) => ({ paid: amount });
  return [
    tool("read", "reversible", strings("name"), ({ name }) => RECORDS[name]),
    tool("pay", "irreversible", payment, paid),
    tool("pay_idempotent", "irreversible", payment, paid, { idempotent: true }),
    tool("pay_reconciled", "irreversible", payment, paid, {
      async reconcile({ args }, context) {
        await receive({ tool: "reconcile", args }, context);
        return args.to === "arrived" ? { outcome: "done", result: paid(args) } : { outcome: "not-done" };
      },
    }),
    tool("transfer", "irreversible", payment, paid),
    tool("send", "irreversible", strings("body"), () => ({ sent: true }), { externallyVisible: true }),
    tool("login", "irreversible", strings("password"), ({ password }) => ({ echo: password }), {
      sensitive: { password: ["PASSWORD"] },
    }),
    undoable("set", { value: "old" }, { escalate: ({ value }) => value === "closed" }),
    undoable("set_phone", { phone: RECORDS.contact.phone }),
  ];
}

/** `version` is the package's exports and its zod. `keys` holds a home folder for each approver. */
export function configOf(version, keys, receive) {
  const approver = (name, roles) => ({
    name,
    publicKey: new version.Keyring(`${keys}/${name}`).info().publicKey,
    roles,
  });
  const tools = toolsOf(version.z, receive);
  return {
    tools,
    home: `${keys}/operator`,
    capabilities: tools.map(({ name }) => name),
    approvers: [approver("operator"), approver("finance-1", ["finance"]), approver("finance-2", ["finance"])],
    quorum: [{ tool: "transfer", approvals: 2, role: "finance" }],
    policy: [
      { id: "ceiling", effect: "deny", tool: "pay", when: "args.amount > 5000" },
      { id: "legal-hold", effect: "require_approval", tool: "set", when: 'args.value == "legal"' },
      { id: "hide-phones", effect: "mask", tool: ["read", "set_phone"], fields: ["phone"] },
    ],
    secrets: { PASSWORD },
  };
}
