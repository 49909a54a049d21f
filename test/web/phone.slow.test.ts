import { expect } from "vitest";
import { Keyring } from "../../dist/approvals/keys.js";
import { browserTests } from "../support/browser.js";
import { scratch, shop } from "../support/shop.js";
import { batchPlan } from "./batch-plan.mjs";
import { press, reaches, refundPlan, serving } from "./support.js";

const test = browserTests("the inbox on a phone");

const viewport = { width: 360, height: 640 };

/** Whether all of it is on the screen, with nothing over it. */
const isInSight = (locator) =>
  locator.evaluate((element) => {
    const { left, top, right, bottom } = element.getClientRects()[0];
    const fits = left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight;
    return fits && element.contains(document.elementFromPoint((left + right) / 2, (top + bottom) / 2));
  });

test("the total, each row's amount and the actions are in sight", async () => {
  const { orchestrator, review } = await serving({ tools: shop().tools });
  const [runbook, options] = batchPlan(60);
  for (const order of options.params.orders) order.id += "0123456789".repeat(5);
  const page = await review((await orchestrator.submit(runbook, options)).id, { viewport });
  const actions = ["Approve", "Reject…"].map((name) => page.getByRole("button", { name }));
  for (const each of [page.getByText("471 EUR"), ...actions]) expect(await isInSight(each)).toBe(true);

  const amount = page.locator("td.amount").nth(20);
  await amount.evaluate((cell) => scrollBy(0, cell.getBoundingClientRect().top - 100));
  for (const each of [amount, ...actions]) expect(await isInSight(each)).toBe(true);
  await press(page, "More");
  expect(await isInSight(page.getByLabel("Comment"))).toBe(true);
  await press(page, "Approve");
  await reaches(page, "approved");
});

test("the bar opens by itself for a passphrase", async () => {
  const home = scratch();
  new Keyring(home).create("correct horse");
  const { orchestrator, review } = await serving({ tools: shop().tools, home });
  const page = await review((await orchestrator.submit(refundPlan())).id, { viewport });
  expect(await page.getByLabel("Passphrase").isVisible()).toBe(false);
  await press(page, "Approve");
  await page.keyboard.type("correct horse\n");
  await reaches(page, "approved");
});
