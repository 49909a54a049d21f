import { renderReview } from "../../dist/cli/review/render-review.js";
import { approved, creditPlan, lateOrders, open, shop } from "../support/shop.js";

export const NOW = Date.UTC(2030, 0, 1);

/** The shop, with `extra` tools, under a clock that stands still. */
export async function openShop({ orders, overrides, extra = [], ...config } = {}) {
  const store = shop(orders, overrides);
  const orchestrator = await open({ tools: [...store.tools, ...extra], clock: () => NOW, ...config });
  const reviewed = async (document, options) =>
    orchestrator.review((await orchestrator.submit(document, options)).id);
  return { ...store, orchestrator, reviewed };
}

/** The credit plan over five orders, halted because the second one's fee is 240. */
export async function haltedCredit(config) {
  const opened = await openShop({ orders: lateOrders(5, { 1: 240 }), ...config });
  const id = await approved(opened.orchestrator, creditPlan());
  await opened.orchestrator.run(id);
  return { ...opened, id };
}

export function tool(name, properties, extra = {}) {
  const input = { type: "object", properties };
  return { name, description: name, reversibility: "irreversible", input, execute: () => ({}), ...extra };
}

export const planOf = (...steps) => ({ goal: "A test", steps });
export const stepOf = (review, id) =>
  review.sections.flatMap(({ steps }) => steps).find((step) => step.id === id);
export const argumentOf = (holder, name) => holder.arguments.find((argument) => argument.name === name);
export const factOf = (facts, label) => facts.find((fact) => fact.label === label)?.text;
export const warningsIn = (review) => review.warnings.map(({ text }) => text).join("\n");
export const textOf = (review, options) => renderReview(review, { width: 110, ...options });
