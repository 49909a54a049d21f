import { generateSigner } from "asplanned";
import { expect } from "vitest";
import { browserTests, visit } from "../support/browser.js";
import { approve, shop } from "../support/shop.js";
import { follow, press, serving, textOf } from "./support.js";

const test = browserTests("searching and filtering the inbox's plans");

const runbook = {
  goal: "Refund one order",
  params: { order: { type: "string" }, fee: { type: "number" } },
  steps: [
    {
      id: "refund",
      tool: "payments_refund",
      envelope: { orderId: { from: "params.order" }, amount: { from: "params.fee" } },
    },
  ],
};

async function listing(config = {}) {
  const { orchestrator, url, origin } = await serving({ tools: shop().tools, ...config });
  const page = await visit(url);
  return {
    orchestrator,
    page,
    submit: (order, fee, options) => orchestrator.submit(runbook, { params: { order, fee }, ...options }),
    open: (query) => page.goto(`${origin}/plans${query}`),
    rows: () => page.locator(".items li").allInnerTexts(),
  };
}

test("runs of one runbook are told apart, and found by text, status, tenant and signer", async () => {
  const signer = generateSigner();
  const { orchestrator, page, submit, open, rows } = await listing({
    approvers: [{ name: "finance", publicKey: signer.publicKey }],
  });
  await approve(orchestrator, (await submit("A-1", 12.5)).id, { signer });
  await submit("B-2", 1300, { tenant: "north" });
  const [first, second] = [
    /order=A-1.*signed by finance.*12\.50 EUR/s,
    /order=B-2.*tenant north.*1,300 EUR/s,
  ].map((row) => expect.stringMatching(row));
  await open("");
  expect(await rows()).toEqual([second, first]);

  await page.keyboard.press("/");
  await page.keyboard.type("a-1\n");
  await page.waitForURL("**/plans?q=a-1");
  expect(await rows()).toEqual([first]);
  await page.getByLabel("Status").selectOption("pending");
  await press(page, "Search");
  await page.getByText("No plan matches").waitFor();

  await follow(page, "Clear");
  await page.waitForURL("**/plans");
  await page.getByText("More filters").click();
  await page.getByLabel("Tenant").fill("north");
  await press(page, "Search");
  await page.waitForURL("**/plans?tenant=north");
  expect(await rows()).toEqual([second]);
  await open("?signer=finance");
  expect(await rows()).toEqual([first]);
});

test("a search holds on the next page, and while the list updates itself", async () => {
  const { page, submit, open, rows } = await listing();
  await submit("other-oldest", 1);
  for (let at = 0; at < 51; at++) await submit(`wanted-${at}`, 1);
  await open("?q=wanted");
  await follow(page, "Older");
  await page.waitForURL(/before=/);
  expect(await rows()).toEqual([expect.stringContaining("wanted-0")]);

  await open("?q=later");
  await submit("other-newest", 1);
  await submit("later", 1);
  await page.getByText("order=later").waitFor();
  expect(await rows()).toHaveLength(1);
});

test("a masked value is neither shown, added up nor found", async () => {
  const { page, submit, open, rows } = await listing({
    policy: [{ id: "hide", tool: "payments_refund", effect: "mask", fields: ["amount"] }],
  });
  await submit("A-1", 4711.25);
  await open("");
  expect(await rows()).toEqual([expect.stringContaining("fee=[masked]")]);
  expect(await page.content()).not.toMatch(/711\.25/);
  await open("?q=4711.25");
  expect(await rows()).toEqual([]);
});

test("a mistyped filter is explained, and stays in its field as text", async () => {
  const { page, open } = await listing();
  const typed = '"><img src=x>';
  await open(`?since=${encodeURIComponent(typed)}`);
  expect(await textOf(page, "#list")).toContain("since must be a length of time");
  expect(await page.getByLabel("Since").inputValue()).toBe(typed);
});
