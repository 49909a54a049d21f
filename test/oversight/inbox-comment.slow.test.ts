import { expect } from "vitest";
import { browserTests } from "../support/browser.js";
import { shop } from "../support/shop.js";
import { press, reaches, refundPlan, serving, textOf } from "../web/support.js";

const test = browserTests("a comment in the inbox");

test("a comment from the inbox is signed, and stays text on the page", async () => {
  const { orchestrator, review } = await serving({ tools: shop().tools });
  const { id } = await orchestrator.submit(refundPlan());
  const page = await review(id);
  const comment = "<b>CHG-12</b>";
  await page.getByLabel("Comment").fill(comment);
  await press(page, "Approve");
  await reaches(page, "approved");
  expect(await textOf(page, ".details")).toContain(comment);
  expect((await orchestrator.log(id)).entries).toContainEqual(
    expect.objectContaining({ type: "signed", comment }),
  );
});
