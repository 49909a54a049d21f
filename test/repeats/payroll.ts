import { approve } from "../support/shop.js";
import { bench, perItem, planOf } from "../support/toolkit.js";

export const payout = (rest = {}) =>
  planOf(perItem("pay", "pay", { forEach: "params.ids" }), { params: { ids: { type: "array" } }, ...rest });

/** A bench on which plans pay lists of ids. */
export async function payroll(pay = {}, config = {}) {
  const set = await bench({ tools: { pay }, retryDelays: [], ...config });
  const { orchestrator, made } = set;
  const submit = async (ids, { plan = payout(), ...options } = {}) =>
    (await orchestrator.submit(plan, { params: { ids }, ...options })).id;
  async function pays(ids, { repeats, ...options } = {}) {
    const id = await submit(ids, options);
    await orchestrator.review(id);
    await approve(orchestrator, id, { repeats });
    return orchestrator.run(id, { continueOnError: true });
  }
  return { ...set, submit, pays, paid: () => made("pay").map(({ id }) => id) };
}
