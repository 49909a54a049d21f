import { NothingHappenedError, OutcomeUnknownError } from "asplanned";
import { open } from "../support/shop.js";

export const refuse = () => Promise.reject(new NothingHappenedError("no"));
export const fail = () => Promise.reject(new Error("broken"));
export const loseReply = () => Promise.reject(new OutcomeUnknownError("no reply"));

const PAY = {
  id: "pay",
  tool: "pay",
  forEach: "params.rows",
  envelope: { ref: { from: "item.ref" }, amount: { from: "item.amount", min: 0, max: 50 } },
  limits: { calls: 10 },
};

/** The steps of a plan that pays what it reads. */
export const payWhatIsDue = (changes = {}) => [
  { id: "due", tool: "due" },
  { ...PAY, forEach: "steps.due.rows", ...changes },
];

/** A store with tools `pay` and `mail`, whose next calls do what `script` holds, and a read `due` that gives `due.rows`. */
export async function payouts(facts: object = { once: ["ref"] }, config = {}) {
  const script: (() => unknown)[] = [];
  const sent: { ref: string; plan: string; key: string }[] = [];
  const due = { rows: [] };
  const clock = { now: Date.UTC(2030, 0, 1) };
  const input = { type: "object", properties: { ref: { type: "string" }, amount: { type: "number" } } };
  const execute = ({ ref }, { planId: plan, idempotencyKey: key }) => {
    sent.push({ ref, plan, key });
    return script.shift()?.();
  };
  const api = await open({
    retryDelays: [],
    ...config,
    clock: () => clock.now,
    tools: [
      { name: "pay", description: "Pays", reversibility: "irreversible", input, execute, ...facts },
      { name: "mail", description: "Mails", reversibility: "irreversible", input, execute },
      { name: "due", description: "Reads", reversibility: "reversible", input, execute: () => due },
    ],
  });

  async function submit(refs: string[], changes = {}) {
    const document = { goal: "Pay", params: { rows: { type: "array" } }, steps: [PAY], ...changes };
    return (await api.submit(document, { params: { rows: refs.map((ref) => ({ ref, amount: 10 })) } })).id;
  }
  /** Approves what the review with these options shows. */
  async function sign(id: string, options = {}) {
    const { digest } = await api.review(id, options);
    await api.approve(id, { digest, repeats: options.repeats });
    return id;
  }
  async function resolve(id: string, action: string) {
    return api.resolve(id, { action, digest: (await api.show(id)).request.digest });
  }
  const approved = async (refs: string[], options = {}, changes = {}) =>
    sign(await submit(refs, changes), options);
  const expire = () => void (clock.now += 25 * 3_600_000);
  return { api, script, sent, due, submit, sign, approved, resolve, expire };
}
