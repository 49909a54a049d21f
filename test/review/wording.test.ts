import { reviewToHtml, reviewToMarkdown } from "asplanned";
import { describe, expect, test } from "vitest";
import { creditPlan, lateOrders } from "../support/shop.js";
import { batchPlan } from "../web/batch-plan.mjs";
import { argumentOf, openShop, planOf, stepOf, textOf, tool, warningsIn } from "./support.js";

const formatsOf = (review) => [textOf(review), reviewToMarkdown(review), reviewToHtml(review)];
const times = (text, part) => text.split(part).length - 1;

describe("money", () => {
  const pay = tool("pay", { amount: { type: "number" }, quantity: { type: "number" } });

  test.each([
    [{ amount: 12.5 }, "amount is 12.50 at most."],
    [{ amount: 0.125 }, "amount is 0.125 at most."],
    [{ amount: 1250 }, "amount is 1,250 at most."],
    [{ quantity: 1.5 }, "quantity is 1.5 at most."],
  ])("%j is neither rounded nor given decimals that it does not have", async (args, sentence) => {
    const { reviewed } = await openShop({ extra: [pay] });
    expect((await reviewed(planOf({ id: "pay", tool: "pay", args }))).headline[1]).toBe(sentence);
  });

  test("has its decimals in an argument, a bound and a column, in every format", async () => {
    const { reviewed } = await openShop({ extra: [pay] });
    const [runbook, options] = batchPlan(2, { 0: 7.5, 1: 9 });
    runbook.steps[0].envelope.amount.max = 49.9;
    runbook.steps.push(
      { id: "pay", tool: "pay", args: { amount: 3.2 } },
      { id: "more", tool: "pay", args: { amount: 1 } },
    );
    for (const text of formatsOf(await reviewed(runbook, options)))
      for (const figure of ["7.50", "9.00", "49.90", "3.20"]) expect(text).toContain(figure);
  });

  test("is found in a batch however it is written", async () => {
    const { orchestrator, reviewed } = await openShop();
    const { id } = await reviewed(...batchPlan(5, { 2: 12.5, 4: 1200 }));
    const found = async (search) =>
      (await orchestrator.reviewRows(id, { search })).rows.map(({ row }) => row);
    expect([await found("12.50"), await found("1,200.00")]).toEqual([[3], [5]]);
  });
});

describe("a total", () => {
  test("is said once, though a batch and a preview have it too", async () => {
    const { orchestrator, reviewed } = await openShop();
    const { id } = await reviewed(...batchPlan(3, { 0: 10.25, 1: 20, 2: 240 }));
    for (const text of formatsOf(await orchestrator.review(id, { preview: true }))) {
      expect(times(text, "30.25")).toBe(1);
      expect(text).toMatch(/240 EUR in the rows that are out of bounds/);
    }
  });

  test("stays in a batch whose rows add up to less than the worst case", async () => {
    const { reviewed } = await openShop();
    const [runbook, options] = batchPlan(2);
    runbook.steps.push({ id: "extra", tool: "payments_refund", args: { orderId: "B-1", amount: 100 } });
    const review = await reviewed(runbook, options);
    expect(review.headline[1]).toBe("amount adds up to 109 EUR at most.");
    expect(stepOf(review, "refund").batch.summary).toContain("amount adds up to 9 EUR.");
  });
});

describe("outliers", () => {
  test("of a list that the preview reads come before the rows that are dropped", async () => {
    const { orchestrator, reviewed } = await openShop({ orders: lateOrders(12, { 3: 45.5, 6: 240 }) });
    const { headline } = await orchestrator.review((await reviewed(creditPlan())).id, { preview: true });
    expect(headline.slice(2)).toEqual([
      "Row 4 of refund stands out: amount is 45.50, and the median is 5.",
      expect.stringContaining("1 call is OUT OF BOUNDS"),
    ]);
  });

  test("beyond the first three are counted", async () => {
    const { reviewed } = await openShop();
    const fees = Object.fromEntries(Array.from({ length: 12 }, (_, index) => [index, 38 + index]));
    const { headline } = await reviewed(...batchPlan(200, fees));
    expect(headline.slice(2).map((sentence) => sentence.split(" stand")[0])).toEqual([
      "Row 12 of refund",
      "Row 11 of refund",
      "Row 10 of refund",
      "9 more rows",
    ]);
  });
});

describe("text that an expression joins", () => {
  async function bodyOf(from) {
    const { reviewed } = await openShop();
    const document = { ...creditPlan(), params: { shop: { type: "string", default: "Corner shop" } } };
    document.steps[1].steps[1].envelope.body.from = from;
    const review = await reviewed(document);
    return { review, body: argumentOf(stepOf(review, "notify"), "body") };
  }

  test("is shown as it will be sent, with a blank for what is not known", async () => {
    const { review, body } = await bodyOf(
      "'Hello,\\n' + params.shop + ' refunded ' + string(item.shippingFee) + '.'",
    );
    expect(body.template).toBe("Hello,\nCorner shop refunded ‹the item's shippingFee›.");
    for (const text of formatsOf(review)) {
      expect(text).toMatch(/Corner shop refunded ‹the item.+s shippingFee›\./);
      expect(text).not.toContain("params.shop");
    }
  });

  test("is its value once all of it is known", async () => {
    const { body } = await bodyOf("'From ' + params.shop");
    expect(body).toMatchObject({ value: "From Corner shop", text: "600 characters at most, no new links" });
  });

  test("keeps a sum or a choice whole, inside its blank", async () => {
    const { body } = await bodyOf(
      "string(item.shippingFee + 1.0) + ' for ' + (item.id == 'A-1' ? 'you' : 'them')",
    );
    expect(body.template).toBe("‹`item.shippingFee + 1.0`› for ‹`item.id == 'A-1' ? 'you' : 'them'`›");
  });

  test.each(["'Pay ‹the amount› for ' + item.id", "'Order ' + (item.id + '!').trim()"])(
    "stays an expression where a blank could mislead: %s",
    async (from) => {
      const { body } = await bodyOf(from);
      expect(body.template).toBeUndefined();
      expect(body.text).toContain(from);
    },
  );

  test("is still checked for look-alike letters", async () => {
    const { review } = await bodyOf("'Log in at p\u0430ypal for ' + item.id");
    expect(warningsIn(review)).toMatch(/mixes alphabets.*notify\.body/);
  });
});
