import { expect, onTestFinished } from "vitest";
import { accessibilityFaults, browserTests, visit } from "../support/browser.js";
import { approved, shop } from "../support/shop.js";
import { batchPlan } from "./batch-plan.mjs";
import { HOSTILE, sceneConfig, stageScenes } from "./scenes.js";
import { follow, press, reaches, serving, textOf } from "./support.js";

const test = browserTests("the inbox's pages: hostile text, accessibility, phone width and large batches");

const SHOWN = String.raw`<script>alert(2)</script>\u202egpj.exe\u200b\udb40\udc41`;

async function expectHarmless(page) {
  const text = await textOf(page);
  expect(text).toContain(SHOWN);
  expect(await page.content()).not.toMatch(/[\u202E\u200B\u{E0041}]/u);
  expect(await page.locator("main img, main script").count()).toBe(0);
  expect(await page.locator("mark:visible").allInnerTexts()).toContain("\\u202e");
}

test("markup, bidirectional and zero-width characters show harmlessly and visibly", async () => {
  const { tools, made } = shop([], {
    customer_delete: { description: HOSTILE, execute: () => Promise.reject(new Error(HOSTILE)) },
  });
  const { orchestrator, url, origin } = await serving({ tools });
  const args = { to: "a@b.example", subject: HOSTILE, body: `\tone\r\n${HOSTILE}\n  ` };
  const document = { goal: HOSTILE, steps: [{ id: "mail", tool: "mail_send", why: HOSTILE, args }] };
  const { id } = await orchestrator.submit(document);
  const page = await visit(url);
  await expectHarmless(page);
  await page.goto(`${origin}/review/${id}`);
  await expectHarmless(page);
  expect(await textOf(page, ".value.tall")).toMatch(/^\\tone\\r\n<img/);

  await follow(page, "Tighten or edit");
  await page.waitForURL("**/edit");
  expect(await page.getByLabel("The plan, as YAML").inputValue()).toContain(SHOWN);
  await press(page, "Review the edited plan");
  await press(page, "Approve");
  await press(page, "Run");
  await reaches(page, "completed");
  await expectHarmless(page);
  expect(made("mail_send")).toEqual([args]);

  const failing = await approved(orchestrator, {
    goal: "Erase",
    steps: [{ id: "erase", tool: "customer_delete", args: { id: "7" } }],
  });
  await orchestrator.run(failing);
  const [runbook, { params }] = batchPlan(60);
  params.orders[59].id = HOSTILE;
  const batch = await orchestrator.submit(runbook, { params });
  await page.goto(`${origin}/review/${failing}`);
  await expectHarmless(page);
  await page.goto(`${origin}/review/${batch.id}`);
  await page.getByRole("searchbox").fill("gpj.exe");
  await expectHarmless(page);
});

test("10,000 rows can be paged and searched, and the one out of bounds comes first", async () => {
  const { orchestrator, review } = await serving({ tools: shop().tools });
  const page = await review((await orchestrator.submit(...batchPlan(10_000, { 9876: 240 }))).id);
  const rows = page.getByRole("group", { name: "rows of refund", exact: true }).locator("tbody tr");
  expect(await page.getByRole("group", { name: "notable rows" }).innerText()).toMatch(
    /A-9876.*240.*OUT OF BOUNDS/s,
  );
  expect(await textOf(page, "output")).toBe("1 to 50 of 10,000");
  await press(page, "Next");
  expect(await rows.first().innerText()).toContain("A-50");
  await page.keyboard.press("/");
  await page.keyboard.type("a-9999");
  expect(await rows.allInnerTexts()).toEqual([expect.stringMatching(/10,000\s+"A-9999"/)]);
  await page.keyboard.type("x");
  expect(await textOf(page, "output")).toBe("No row matches");
});

test("a long plan names every tool, even one that is on a later page", async () => {
  const { orchestrator, review } = await serving({ tools: shop().tools });
  const steps = Array.from({ length: 250 }, (_, index) => ({
    id: `tag_${index}`,
    tool: "order_tag",
    args: { id: `A-${index}`, tag: "late" },
  }));
  steps.push({ id: "erase", tool: "customer_delete", args: { id: "7" } });
  const page = await review((await orchestrator.submit({ goal: "Tag late orders", steps })).id);
  expect(await textOf(page, "#steps dl")).toMatch(/250 steps\s+order_tag\s+1 step\s+customer_delete/);
  await page.getByRole("searchbox").fill("cannot be undone");
  expect(await textOf(page, "#steps tbody")).toMatch(/^erase/);
});

test.each([
  ["light", 1280],
  ["dark", 360],
])(
  "every kind of page is accessible and fits the screen, in %s at %i pixels",
  { timeout: 300_000 },
  async (colorScheme, width) => {
    const { config, release } = sceneConfig();
    const { orchestrator, url, origin } = await serving(config);
    onTestFinished(() => release());
    const scenes = await stageScenes(orchestrator);
    const page = await visit(origin, { colorScheme, viewport: { width, height: 800 } });
    const faults = [];
    const check = async (name) => {
      if (await page.evaluate("document.documentElement.scrollWidth > innerWidth"))
        faults.push(`${name}: too wide`);
      for (const fault of await accessibilityFaults(page)) faults.push(`${name}: ${fault}`);
    };
    await check("signed out");
    await page.goto(url);
    for (const [name, path] of Object.entries(scenes)) {
      expect((await page.goto(origin + path)).status(), name).toBe(name === "missing" ? 400 : 200);
      await check(name);
    }
    await page.goto(origin + scenes.plan);
    await press(page, "Reject…");
    await check("dialog");
    expect(faults).toEqual([]);
  },
);

test("the dashboard plots requests against the budget, divergences, denials and unsupervised writes", async () => {
  const { config, release } = sceneConfig();
  const { orchestrator, url } = await serving(config);
  onTestFinished(() => release());
  await stageScenes(orchestrator);
  const { totals } = await orchestrator.report();
  const page = await visit(url);
  await follow(page, "Dashboard");
  await page.waitForURL("**/dashboard");
  expect(await page.locator(".legend li").allInnerTexts()).toEqual([
    `${totals.requests} requests`,
    "budget of 6 an hour",
    "1 unsupervised",
    `${totals.writes - 1} signed for`,
    `${totals.divergences} outside a plan`,
    "1 denied by policy",
  ]);
  expect(await page.locator(".chart:has(rect)").count()).toBe(4);
  expect(await textOf(page)).toContain("keep-customers");
});
