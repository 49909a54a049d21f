import { expect } from "vitest";
import { accessibilityFaults, browserTests } from "../support/browser.js";
import { approve, creditPlan, lateOrders, scratch, shop } from "../support/shop.js";
import { sqlite } from "../support/stores.js";
import { HOSTILE } from "./scenes.js";
import { follow, hasButton, people, press, reaches, refundPlan, serving, shows, textOf } from "./support.js";

const test = browserTests("a quorum in the inbox");

/** Each person's own inbox on one store, where a refund needs two people from finance. */
async function office(orders = lateOrders(3)) {
  const finance = ["finance"];
  const { homes, approvers } = people({
    first: finance,
    second: finance,
    third: finance,
    clerk: finance,
    support: [],
  });
  const { tools, made } = shop(orders);
  const quorum = [{ tool: "payments_*", approvals: 2, role: "finance" }];
  const config = { tools, approvers, quorum, store: await sqlite.fresh() };
  const inboxOf = (name) => serving({ ...config, home: homes[name] ?? scratch() });
  const [clerk, first, second] = [await inboxOf("clerk"), await inboxOf("first"), await inboxOf("second")];
  return { clerk, first, second, inboxOf, made };
}

test("the first signature shows live in the other's tab, with who is still needed", async () => {
  const { clerk, first, second } = await office();
  const { id } = await clerk.orchestrator.submit(refundPlan());
  const [one, other] = [await first.review(id), await second.review(id)];
  expect(await textOf(other, "#quorum")).toMatch(
    /0 of 2.*2 more signatures with the role finance, from first, second, third$/s,
  );
  await other.getByLabel("Comment").fill("Half written");

  await one.getByLabel("Comment").fill("Matches the invoice");
  await press(one, "Approve");
  await shows(one, "You have signed this.");
  expect(await hasButton(one, "Approve")).toBe(false);
  await shows(other, /1 of 2.*signed by first.*from second, third.*Matches the invoice/s, "#signed");
  expect(await textOf(other)).not.toContain("0 of 2");
  expect(await other.getByLabel("Comment").inputValue()).toBe("Half written");
  await press(other, "Approve");
  await reaches(other, "approved");
});

test("nobody whose signature would not count is offered Approve", async () => {
  const { clerk, inboxOf } = await office();
  const { id } = await clerk.orchestrator.submit(refundPlan());
  for (const [name, why] of [
    ["clerk", "You made the request"],
    ["support", "You lack the role"],
    ["visitor", "no approver's key"],
  ]) {
    const page = await (await inboxOf(name)).review(id);
    expect(await textOf(page, ".decision")).toContain(why);
    expect([await hasButton(page, "Approve"), await hasButton(page, "Reject…")]).toEqual([false, true]);
  }
});

/** A halt over one refund, which the first approver has open as a skip. */
async function skipping() {
  const set = await office(lateOrders(3, { 1: 240 }));
  const { id } = await set.clerk.orchestrator.submit(creditPlan());
  for (const { orchestrator } of [set.first, set.second]) await approve(orchestrator, id);
  await set.clerk.orchestrator.run(id);
  const one = await set.first.review(id);
  await follow(one, "Skip these calls");
  await one.waitForURL("**view=skip");
  const skip = async (reason) => {
    await one.locator("[action$=skip]").getByLabel("Reason").fill(reason);
    await press(one, "Skip these calls");
    await shows(one, "You have signed this.");
  };
  return { ...set, id, skip };
}

test("the second approver sees the first one's skip and its reason, which stays on the page", async () => {
  const { second, id, skip, made } = await skipping();
  const other = await second.review(id);
  await skip("Freight is not covered");
  await shows(other, 'first chose to skip these calls: "Freight is not covered"', "#signed");
  expect(await textOf(other, "#signed a")).toBe("Review that skip");
  expect(await accessibilityFaults(other)).toEqual([]);

  await other.reload();
  expect(await hasButton(other, "Approve")).toBe(false);
  await follow(other, "Back to the halt");
  await shows(other, "Only equal answers add up");
  expect(await hasButton(other, "Approve")).toBe(true);
  await follow(other, "Review that skip");
  await other.waitForURL("**view=skip");
  await press(other, "Skip these calls");
  await press(other, "Resume");
  await reaches(other, "completed");
  expect(await textOf(other, ".details")).toMatch(/Skipped because\s+"Freight is not covered"/);
  expect(made("payments_refund").map(({ orderId }) => orderId)).toEqual(["A-0", "A-2"]);
});

test("a colleague's reason stays text", async () => {
  const { second, id, skip } = await skipping();
  await skip(HOSTILE);
  const page = await second.review(id);
  expect(await page.locator("main img, main script").count()).toBe(0);
  const shown = String.raw`</textarea></template><script>alert(2)</script>\u202egpj`;
  expect(await textOf(page, "#signed")).toContain(shown);
  expect(await page.locator("[action$=skip]").getByLabel("Reason").inputValue()).toContain(shown);
});

test("the second person can drop what the first has admitted", async () => {
  const { clerk, first, second } = await office(lateOrders(3, { 1: 240 }));
  const { id } = await clerk.orchestrator.submit(creditPlan());
  const one = await first.review(id);
  await follow(one, "Admit");
  await shows(one, "Approving ADMITS it");
  await press(one, "Approve");
  await shows(one, "You have signed this.");
  const other = await second.review(id);
  await shows(other, "Approving ADMITS it");
  await follow(other, "Drop");
  await shows(other, "Approving drops it");
});
