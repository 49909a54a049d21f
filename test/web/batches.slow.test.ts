import { readFileSync } from "node:fs";
import { NothingHappenedError } from "asplanned";
import { describe, expect } from "vitest";
import { browserTests } from "../support/browser.js";
import { approved, creditPlan, shop } from "../support/shop.js";
import { batchPlan } from "./batch-plan.mjs";
import { follow, serving, textOf } from "./support.js";

const test = browserTests("a batch in the inbox: its search, its summary and its results");

test("a search for an amount finds its rows, however it is written", async () => {
  const { orchestrator, review } = await serving({ tools: shop().tools });
  const fees = { 3: 12.5, 70: 12.5, 80: 112.5, 81: 12.55, 90: 1200 };
  const page = await review((await orchestrator.submit(...batchPlan(100, fees))).id);
  const table = page.locator("[data-paged]");
  const found = async (search) => {
    await table.getByRole("searchbox").fill(search);
    return table.locator("td.amount").allInnerTexts();
  };
  expect(await found("12.50")).toEqual(["12.50", "12.50"]);
  expect(await found("12.500 a-70")).toEqual(["12.50"]);
  expect(await found("1,200")).toEqual(["1200.00"]);
});

test("the summary says the total once, and an outlier before the rows that are not sent", async () => {
  const { orchestrator, review } = await serving({ tools: shop().tools });
  const page = await review((await orchestrator.submit(...batchPlan(20, { 2: 240, 9: 49.5 }))).id);
  expect(await textOf(page, "#summary")).toMatch(
    /192\.50 EUR.*Row 10 of refund stands out.*49\.50.*OUT OF BOUNDS/s,
  );
  expect((await textOf(page)).match(/192\.5/g)).toHaveLength(1);
  expect(await page.getByRole("group", { name: "notable rows" }).locator("tbody th").allInnerTexts()).toEqual(
    ["10", "3"],
  );
});

test("a mail reads as it will be sent, in its step and in each row", async () => {
  const { orchestrator, review } = await serving({ tools: shop().tools });
  const {
    steps: [, notify],
  } = creditPlan().steps[1];
  notify.envelope.body.from = "'Hello,\\n<b>' + item.id + '</b> is refunded.'";
  const document = {
    goal: "Tell",
    params: { rows: { type: "array" } },
    steps: [{ ...notify, forEach: "params.rows" }],
  };
  const { id } = await orchestrator.submit(document, { params: { rows: shop().orders.slice(0, 1) } });
  const page = await review(id);
  expect(await page.locator("#step-notify .value.tall").allInnerTexts()).toEqual([
    "Hello,\n<b>‹the item's id›</b> is refunded.",
    "Hello,\n<b>A-0</b> is refunded.",
  ]);
});

describe("results", () => {
  function execute({ orderId }) {
    if (orderId === "A-1") throw new NothingHappenedError("the <b>account</b> is closed", { retry: false });
    return { refundId: `R-${orderId}` };
  }

  test("are filtered by status, and downloaded as they are filtered", async () => {
    const { orchestrator, review } = await serving({
      tools: shop([], { payments_refund: { execute } }).tools,
    });
    const id = await approved(orchestrator, ...batchPlan(2, { 0: 12.5 }));
    await orchestrator.run(id);
    const page = await review(`${id}/results`);
    const rows = () => page.locator("tbody tr").allInnerTexts();
    const refused = expect.stringMatching(/A-1.*5\.00.*refused.*<b>account<\/b> is closed/is);
    expect(await rows()).toEqual([expect.stringMatching(/A-0.*12\.50.*made.*R-A-0/is), refused]);

    await follow(page, "refused 1");
    await page.waitForURL("**/results?status=refused");
    expect(await rows()).toEqual([refused]);
    const [download] = await Promise.all([page.waitForEvent("download"), follow(page, "Download CSV")]);
    expect(download.suggestedFilename()).toBe(`${id}-refused.csv`);
    expect(readFileSync(await download.path(), "utf8")).toMatch(
      /^row,line,id,fee,status,result,error\n2,,A-1,5,refused,.*\n$/,
    );
  });

  test("keep masks, offer each list, and need the sign-in", async () => {
    const policy = [{ id: "hide", tool: "payments_refund", effect: "mask", fields: ["amount"] }];
    const { orchestrator, review, origin } = await serving({ tools: shop().tools, policy });
    const [runbook, options] = batchPlan(1, { 0: 47.11 });
    const tag = {
      id: "tag",
      tool: "order_tag",
      forEach: "['B-7']",
      args: { tag: "late" },
      limits: { calls: 1 },
    };
    runbook.steps.push({ ...tag, envelope: { id: { from: "item" } } });
    const id = await approved(orchestrator, runbook, options);
    const page = await review(`${id}/results`);
    expect(await textOf(page, "tbody")).toMatch(/A-0.*\[masked\].*not sent/is);
    expect(await page.content()).not.toContain("47.11");
    await follow(page, "tag");
    await page.getByText('"B-7"').waitFor();
    expect((await fetch(`${origin}/review/${id}/results.csv`)).status).toBe(401);
    expect((await page.goto(`${origin}/review/${id}/results?status=paid`)).status()).toBe(400);
  });
});
