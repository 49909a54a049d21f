import { onTestFinished } from "vitest";
import { Keyring } from "../../dist/approvals/keys.js";
import { startInbox } from "../../dist/web/server.js";
import { visit } from "../support/browser.js";
import { open, scratch } from "../support/shop.js";

/** An orchestrator and its inbox, both closed when the test ends. */
export async function serving(config) {
  const orchestrator = await open(config);
  const inbox = await startInbox(orchestrator, 0);
  onTestFinished(() => inbox.close());
  const { origin, searchParams } = new URL(inbox.url);
  /** Signs a new browser in at the page of a plan or scope. */
  const review = (id, options) => visit(`${origin}/review/${id}?${searchParams}`, options);
  return { orchestrator, url: inbox.url, origin, token: searchParams.get("token"), review };
}

/** A form is sent by the page's script, so a click before that has loaded does nothing. */
export async function press(page, name) {
  const button = page.getByRole("button", { name, exact: true });
  await button.waitFor();
  await page.waitForLoadState();
  await button.click();
}

export const follow = (page, name) => page.getByRole("link", { name }).click();
export const textOf = (page, selector = "main") => page.locator(selector).innerText();

/** Waits until the page, script included, has loaded with this status. */
export async function reaches(page, status) {
  await page.locator(".eyebrow .badge", { hasText: status }).waitFor();
  await page.waitForLoadState();
}

/** Waits until an element holds this text, through live updates and reloads. */
export const shows = (page, text, selector = "main") => page.locator(selector, { hasText: text }).waitFor();

export const hasButton = async (page, name) =>
  (await page.getByRole("button", { name, exact: true }).count()) > 0;

/** Settings for these people, each with a home that holds their key. `roles` is by name. */
export function people(roles) {
  const homes = Object.fromEntries(Object.keys(roles).map((name) => [name, scratch()]));
  const approvers = Object.entries(homes).map(([name, home]) => ({
    name,
    publicKey: new Keyring(home).create().publicKey,
    roles: roles[name],
  }));
  return { homes, approvers };
}

/** What a form says went wrong. */
export const alertOf = (page) => page.locator("[role=alert]:not(:empty)").innerText();

/** Presses a button that asks once more, and confirms. */
export async function confirm(page, name, reason) {
  await press(page, `${name}…`);
  if (reason !== undefined) await page.getByRole("dialog").getByLabel("Reason").fill(reason);
  await press(page, name);
}

export const refundPlan = (amount = 40) => ({
  goal: "Refund one order",
  steps: [{ id: "refund", tool: "payments_refund", args: { orderId: "A-1", amount } }],
});

export const refundScope = {
  scope: "small-refunds",
  purpose: "Support may refund small amounts",
  expires: "30d",
  allow: [
    {
      tool: "payments_refund",
      envelope: { orderId: { pattern: "S-\\d+" }, amount: { min: 0, max: 10 } },
      limits: { calls: 5, per: "1d" },
    },
  ],
};
