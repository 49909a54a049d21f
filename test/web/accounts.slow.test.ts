import { OutcomeUnknownError } from "asplanned";
import { expect } from "vitest";
import { browserTests, visit } from "../support/browser.js";
import { copyOfExample } from "../support/example.js";
import { approved, creditPlan, lateOrders, shop } from "../support/shop.js";
import { HOUR, START } from "../support/toolkit.js";
import { follow, reaches, refundPlan, serving, shows, textOf } from "./support.js";

const test = browserTests("what previews, runbooks and the dashboard say");

const previewOn = (page) =>
  page.locator("section", { has: page.getByRole("heading", { name: "Preview" }) }).innerText();

test("a preview counts neither a call that is out of bounds, nor what needs it", async () => {
  const { orchestrator, review } = await serving({ tools: shop(lateOrders(3, { 1: 240 })).tools });
  const waiting = await review((await orchestrator.submit(creditPlan())).id);
  expect(await previewOn(waiting)).toMatch(/A run now would make 4 calls.*adds up to 10\b/s);

  const signed = await review(await approved(orchestrator, creditPlan()));
  await follow(signed, "Preview with today's data");
  expect(await previewOn(signed)).toMatch(
    /would halt: 1 call is OUT OF BOUNDS.\s+Without it, a run would make 4 calls.*adds up to 10\b/s,
  );
});

test.each([
  ["fails", "pending", () => Promise.reject(new Error("the shop is down")), "the shop is down"],
  ["hangs", "pending", () => new Promise(() => {}), "took more than 10 s"],
  ["hangs", "approved", () => new Promise(() => {}), "took more than 10 s"],
])("a preview whose read %s says that first, and counts nothing (%s)", async (_, status, execute, why) => {
  const { orchestrator, url, origin } = await serving({
    tools: shop([], { orders_search: { execute } }).tools,
  });
  const id =
    status === "approved"
      ? await approved(orchestrator, creditPlan())
      : (await orchestrator.submit(creditPlan())).id;
  const page = await visit(url);
  await page.goto(`${origin}/review/${id}?view=preview`);
  expect(await textOf(page, "#summary .note >> nth=0")).toContain(why);
  const preview = await previewOn(page);
  expect(preview).toMatch(/^Preview\s+A read of the preview FAILED/);
  expect(preview).not.toContain("would make");
});

test("the shipped deploy runbook has no warning, and no row out of bounds", async () => {
  const project = copyOfExample("rolling-deploy");
  await project.run(["plan", "--file", "deploy.yaml", "--param", "version=2"]);
  const server = project.start(["serve", "--port", "0", "--json"]);
  const page = await visit(JSON.parse(await server.waitFor("}")).url);
  await follow(page, "Deploy a version");
  await reaches(page, "pending");
  expect(await textOf(page, "#step-revert")).toMatch(/1 at most.*web-3/s);
  expect(await textOf(page, "#summary")).toMatch(/6\s+calls that cannot be undone/i);
  expect(await textOf(page)).not.toContain("OUT OF BOUNDS");
  expect(await page.locator("#summary :is(.note.caution, .note.danger)").count()).toBe(0);
});

test("the dashboard counts requests against the budget, today's writes, and no lost reply as a divergence", async () => {
  const time = { now: START };
  const execute = ({ amount }) => (amount > 100 ? Promise.reject(new OutcomeUnknownError("no reply")) : {});
  const { tools } = shop([], { payments_refund: { execute } });
  const { orchestrator, url } = await serving({
    tools,
    clock: () => time.now,
    approval: { expiresIn: "3d" },
  });
  const yesterdays = [];
  for (const amount of [5, 101, 102, 103]) yesterdays.push(await approved(orchestrator, refundPlan(amount)));
  time.now += 30 * HOUR;
  for (const id of yesterdays) await orchestrator.run(id);
  for (let amount = 10; amount < 17; amount++) await orchestrator.submit(refundPlan(amount));

  const page = await visit(url);
  await follow(page, "Dashboard");
  await shows(page, /10\s+requests in the busiest hour, over the budget of 6/);
  expect(await page.locator(".legend li").allInnerTexts()).toEqual(
    expect.arrayContaining(["1 signed for", "0 outside a plan"]),
  );
});
