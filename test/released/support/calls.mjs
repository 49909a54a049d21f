// Calls as a tool receives them. With an id, one is also a step.
const payment = (tool) => (to, amount) => ({ tool, args: { to, amount } });

export const pay = payment("pay");
export const payIdempotent = payment("pay_idempotent");
export const payReconciled = payment("pay_reconciled");
export const reconcile = payment("reconcile");
export const transfer = payment("transfer");
export const read = (name) => ({ tool: "read", args: { name } });
export const send = (body) => ({ tool: "send", args: { body } });
export const login = (password) => ({ tool: "login", args: { password } });
export const set = (name, value = "new") => ({ tool: "set", args: { name, value } });
export const setPhone = (name) => ({ tool: "set_phone", args: { name, value: "new" } });
export const undoOf = ({ tool, args }, saved = { value: "old" }) => ({ tool: `undo ${tool}`, args, saved });

/** The call must carry the idempotency key that the release gave it. Any other call must have a new one. */
export const sameKey = (call) => ({ ...call, hasReleasedKey: true });
