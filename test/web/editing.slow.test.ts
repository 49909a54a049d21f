import { generateSigner } from "asplanned";
import { describe, expect } from "vitest";
import { browserTests } from "../support/browser.js";
import { approve, approved, shop } from "../support/shop.js";
import { alertOf, follow, press, reaches, serving, textOf } from "./support.js";

const test = browserTests("tightening and editing a plan in the inbox");

const payout = (goal = "Refund one order") => ({
  goal,
  steps: [
    {
      id: "refund",
      tool: "payments_refund",
      args: { orderId: "A-4", amount: 5 },
      envelope: { orderId: { in: ["A-1", "A-2", "A-3", "A-4"] }, amount: { min: 0, max: 50 } },
    },
  ],
});

async function editing(document = payout(), config = {}) {
  const { orchestrator, review } = await serving({ tools: shop().tools, ...config });
  const { id, digest } = await orchestrator.submit(document);
  const page = await review(`${id}/edit`);
  const editor = page.getByLabel("The plan, as YAML");
  return {
    orchestrator,
    id,
    digest,
    page,
    editor,
    most: page.getByLabel("amount at most", { exact: true }),
    retype: async (old, fresh) => editor.fill((await editor.inputValue()).replace(old, fresh)),
    send: async (button) => {
      await press(page, button);
      await page.waitForURL(`**/review/${id}`);
      await reaches(page, "pending");
      return orchestrator.document(id);
    },
  };
}

test("after tightening a list and going back, changing a maximum changes only that", async () => {
  const { page, most, send } = await editing();
  await page.getByRole("checkbox", { name: "A-1" }).uncheck();
  await send("Review the tighter plan");
  await page.goBack();
  await page.getByText("revision 2").waitFor();
  await most.fill("20");
  expect(await page.locator(".draft:visible").count()).toBe(0);
  expect((await send("Review the tighter plan")).steps[0].envelope).toEqual({
    orderId: { in: ["A-2", "A-3", "A-4"] },
    amount: { min: 0, max: 20 },
  });
});

test("the page warns that a colleague's signature will be lost, even if it comes later", async () => {
  const signers = [generateSigner("finance"), generateSigner("legal")];
  const approvers = ["finance", "legal"].map((name, at) => ({ name, publicKey: signers[at].publicKey }));
  const quorum = [{ tool: "payments_*", approvals: 2 }];
  const { orchestrator, id, page } = await editing(payout(), { approvers, quorum });
  expect(await textOf(page)).not.toContain("will be lost");
  await approve(orchestrator, id, { signer: signers[0] });
  await page.getByText("finance has signed this revision. That signature will be lost").waitFor();
  await page.reload();
  expect(await textOf(page, "#signatures")).toContain("finance has signed");
});

test("a plan with repeats can be tightened", async () => {
  const { orchestrator, page, most, send } = await editing();
  await orchestrator.run(await approved(orchestrator, payout("The same refund")));
  await page.reload();
  await most.fill("20");
  expect((await send("Review the tighter plan")).steps[0].envelope.amount.max).toBe(20);
});

test("a refusal goes to the line that was mistyped, however far down", async () => {
  const tags = Array.from({ length: 30 }, (_, at) => ({
    id: `tag_${at}`,
    tool: "order_tag",
    args: { id: `A-${at}`, tag: "late" },
  }));
  const { page, editor, retype } = await editing({
    goal: "Tag and refund",
    steps: [...tags, ...payout().steps],
  });
  await retype("tool: payments_refund", "toll: payments_refund");
  await editor.evaluate((text) => text.scrollTo(0, 0));
  await press(page, "Review the edited plan");
  const lines = (await editor.inputValue()).split("\n");
  const line = lines.findIndex((each) => each.includes("toll")) + 1;
  expect(await alertOf(page)).toContain(`line ${line}:`);
  expect(
    await page.locator(".editor :focus").evaluate((text) => text.value.slice(text.selectionStart)),
  ).toMatch(/^toll:/);
  expect((await textOf(page, ".gutter")).trim().split("\n")).toEqual(lines.map((_, at) => String(at + 1)));

  // The number stands beside its line, in the part of the text that is in sight.
  const [mark, box] = await Promise.all(
    [page.locator(".gutter mark", { hasText: String(line) }), editor].map((each) => each.boundingBox()),
  );
  const top = await editor.evaluate(
    (text, above) => above * parseFloat(getComputedStyle(text).lineHeight) - text.scrollTop,
    line - 1,
  );
  expect(top).toBeGreaterThan(0);
  expect(top).toBeLessThan(box.height);
  expect(Math.abs(mark.y - box.y - top)).toBeLessThan(16);
});

describe("no change is lost", () => {
  test.each(["Review the tighter plan", "Review the edited plan"])(
    "on either side, by %s",
    async (button) => {
      const { most, retype, send } = await editing();
      await most.fill("20");
      await retype("Refund one order", "Refund a little");
      expect(await send(button)).toMatchObject({
        goal: "Refund a little",
        steps: [{ envelope: { amount: { max: 20 } } }],
      });
    },
  );

  test("when both sides change one bound", async () => {
    const { orchestrator, id, page, most, retype } = await editing();
    await most.fill("20");
    await retype("max: 50", "max: 30");
    await press(page, "Review the edited plan");
    expect(await alertOf(page)).toMatch(/disagree\s+step refund, amount at most/);
    expect(await orchestrator.show(id)).toMatchObject({ revision: 1 });
  });

  test("to a refusal, a reload or Back, until it is discarded", async () => {
    const { id, page, editor, most, retype } = await editing();
    const box = page.getByRole("checkbox", { name: "A-2" });
    const state = async () => [
      await most.inputValue(),
      await box.isChecked(),
      /argz/.test(await editor.inputValue()),
    ];
    await most.fill("20");
    await box.uncheck();
    await retype("args", "argz");
    await press(page, "Review the edited plan");
    await alertOf(page);
    await page.reload();
    expect(await state()).toEqual(["20", false, true]);
    await follow(page, "Back to the review");
    await page.waitForURL(`**/review/${id}`);
    await page.goBack();
    await page.locator("#restored").waitFor();
    expect(await state()).toEqual(["20", false, true]);
    await press(page, "Discard them");
    await page.reload();
    expect(await state()).toEqual(["50", true, false]);
  });

  test("to a colleague's edit, which it does not overwrite", async () => {
    const { orchestrator, id, digest, page, editor, most, retype } = await editing();
    await most.fill("20");
    await retype("Refund one order", "My own words");
    await orchestrator.edit(id, payout("Their words"), { digest });
    await press(page, "Review the edited plan");
    expect(await alertOf(page)).toContain("has changed");
    await page.locator("#stale").waitFor();
    await page.reload();
    expect([await most.inputValue(), await editor.inputValue()]).toEqual([
      "50",
      expect.stringContaining("Their words"),
    ]);
    expect(await page.getByLabel("Your earlier changes").inputValue()).toMatch(
      /amount at most: 20\ngoal: My own words/,
    );
  });
});

test("changes that were not sent are still shown once a colleague has approved the plan", async () => {
  const { orchestrator, id, page, retype } = await editing();
  await retype("Refund one order", "Refund a late order");
  await approve(orchestrator, id);
  await page.reload();
  expect(await page.getByLabel("Your earlier changes").inputValue()).toContain("Refund a late order");
});
