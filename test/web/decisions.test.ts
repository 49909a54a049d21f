import { setTimeout as sleep } from "node:timers/promises";
import { OutcomeUnknownError } from "asplanned";
import { describe, expect, onTestFinished, vi } from "vitest";
import { Keyring } from "../../dist/approvals/keys.js";
import { browserTests, visit } from "../support/browser.js";
import { approve, approved, creditPlan, lateOrders, scratch, shop } from "../support/shop.js";
import { HOUR, planOf, step, toolkit } from "../support/toolkit.js";
import {
  alertOf,
  confirm,
  follow,
  press,
  reaches,
  refundPlan,
  refundScope,
  serving,
  textOf,
} from "./support.js";

const test = browserTests("deciding in the inbox: approve, halt, edit, reject, resolve, undo and revoke");

const entries = async (orchestrator, id, type) =>
  (await orchestrator.log(id)).entries.filter((entry) => entry.type === type);

test("a plan arrives, is approved, halts, is approved again and completes", async () => {
  const orders = lateOrders(3);
  const { tools, made } = shop(orders);
  const { orchestrator, url } = await serving({ tools });
  const page = await visit(url);
  expect(page.url()).not.toContain("token");
  expect(await textOf(page)).toContain("Nothing waits for you");

  const { id } = await orchestrator.submit(creditPlan());
  await follow(page, "Credit every late order");
  await reaches(page, "pending");
  expect(await page.title()).toMatch(/^\(1\) Plan/);
  expect(await textOf(page, "#summary")).toMatch(/40 calls that CANNOT BE UNDONE.*400/s);
  expect(await textOf(page, "#step-refund")).toMatch(/CANNOT BE UNDONE.*amount.*0 to 50/s);
  expect(await page.locator(".picture svg").getAttribute("aria-label")).toBe(
    "late; refund after late; notify after refund",
  );
  await sleep(300);
  await press(page, "Approve");
  await reaches(page, "approved");
  expect((await entries(orchestrator, id, "signed"))[0].readMs).toBeGreaterThanOrEqual(300);

  orders[1].shippingFee = 240;
  await press(page, "Run");
  await reaches(page, "halted");
  expect(await textOf(page, ".changes tbody")).toMatch(/amount\s+0 to 50\s+240/);
  // The row's mail was signed beside the earlier amount, so it is in the same request.
  expect(await page.locator("article").count()).toBe(2);
  expect(made("payments_refund")).toEqual([]);

  await press(page, "Approve");
  await press(page, "Resume");
  await reaches(page, "completed");
  expect(made("payments_refund").map(({ amount }) => amount)).toEqual([5, 240, 5]);
});

describe("a stale tab", () => {
  test("cannot approve a plan that was edited since", async () => {
    const { orchestrator, review } = await serving({ tools: shop().tools });
    const { id, digest } = await orchestrator.submit(refundPlan(40));
    const page = await review(id);
    await orchestrator.edit(id, refundPlan(4000), { digest });
    await page.locator("#stale").waitFor();
    expect(await textOf(page)).not.toMatch(/4,?000/);

    await press(page, "Approve");
    expect(await alertOf(page)).toContain("what was reviewed is not what would be signed");
    expect(await entries(orchestrator, id, "signed")).toEqual([]);
    await follow(page, "Show it as it is now");
    expect(await textOf(page, ".changes tbody")).toMatch(/40\s+4000/);
  });

  test("cannot answer the halt that came after its own request", async () => {
    const { orchestrator, review } = await serving({ tools: shop(lateOrders(3, { 1: 240 })).tools });
    const { id } = await orchestrator.submit(creditPlan());
    const page = await review(id);
    await approve(orchestrator, id);
    await orchestrator.run(id);
    await confirm(page, "Reject", "not wanted");
    expect(await alertOf(page)).toContain("Review it again");
    await press(page, "Back");
    await press(page, "Approve");
    expect(await page.locator("[action$=approve] [role=alert]:not(:empty)").innerText()).toContain(
      "Review it again",
    );
    expect(await orchestrator.show(id)).toMatchObject({ status: "halted" });
  });
});

test("a run shows as it goes, and can be cancelled", async () => {
  const gates = [];
  const execute = () => new Promise((resolve) => gates.push(resolve));
  const { tools, made } = shop(lateOrders(3), { payments_refund: { execute } });
  const { orchestrator, review } = await serving({ tools });
  onTestFinished(() => gates.forEach((open) => open()));
  const id = await approved(orchestrator, creditPlan());
  const page = await review(id);
  const run = orchestrator.run(id);
  await reaches(page, "running");
  await page.getByText("0 writes made").waitFor();
  gates[0]();
  await page.getByText("2 writes made").waitFor();
  expect(await textOf(page, "#activity li:first-child")).toMatch(/payments_refund.*started.*"A-1"/s);

  await confirm(page, "Cancel the run", "wrong day");
  await reaches(page, "cancelled");
  gates[1]();
  expect(await run).toMatchObject({ status: "cancelled", reason: "wrong day" });
  expect(made("payments_refund")).toHaveLength(2);
});

test("a run that cannot start says why, and can be started again", async () => {
  const sensitive = { orderId: ["WEB_TEST_ORDER"] };
  const { orchestrator, review } = await serving({
    tools: shop([], { payments_refund: { sensitive } }).tools,
  });
  const step = {
    id: "refund",
    tool: "payments_refund",
    args: { amount: 5 },
    envelope: { orderId: { from: "secrets.WEB_TEST_ORDER" } },
  };
  const page = await review(await approved(orchestrator, { goal: "Refund", steps: [step] }));
  await press(page, "Run");
  await page.getByText("The secret WEB_TEST_ORDER is not set").waitFor();
  vi.stubEnv("WEB_TEST_ORDER", "order-kept-secret");
  onTestFinished(() => void vi.unstubAllEnvs());
  await press(page, "Run");
  await reaches(page, "completed");
  expect(await page.content()).not.toContain("order-kept-secret");
});

test("a rejection needs a reason, which reaches the agent", async () => {
  const { orchestrator, review } = await serving({ tools: shop().tools });
  const { id } = await orchestrator.submit(refundPlan());
  const page = await review(id);
  await confirm(page, "Reject", "  ");
  expect(await alertOf(page)).toContain("needs a reason");
  await page.getByLabel("Reason").fill("Already refunded");
  await press(page, "Reject");
  await reaches(page, "rejected");
  expect(await orchestrator.show(id)).toMatchObject({ reason: "Already refunded" });
});

test("skipping shows what will still run before it is signed", async () => {
  const { tools, made } = shop(lateOrders(3, { 1: 240 }));
  const { orchestrator, review } = await serving({ tools });
  const id = await approved(orchestrator, creditPlan());
  await orchestrator.run(id);
  const page = await review(id);
  await follow(page, "Skip these calls");
  await page.getByRole("heading", { name: "What will still run" }).waitFor();
  await page.locator("[action$=skip]").getByLabel("Reason").fill("Freight is not covered");
  await press(page, "Skip these calls");
  await press(page, "Resume");
  await reaches(page, "completed");
  expect(made("payments_refund").map(({ orderId }) => orderId)).toEqual(["A-0", "A-2"]);
});

test("a preview shows today's calls, and makes no write", async () => {
  const { tools, calls } = shop();
  const { orchestrator, review } = await serving({ tools });
  const page = await review((await orchestrator.submit(creditPlan())).id);
  expect(await page.getByRole("group", { name: "previewed writes" }).innerText()).toContain(
    "customer-2@customers.example",
  );
  expect(calls.map(({ tool }) => tool)).toEqual(["orders_search"]);
});

test.each([
  ["dropped", [5, 5]],
  ["admitted", [5, 240, 5]],
])("a row that is out of bounds today is %s by the one approval", async (choice, amounts) => {
  const { tools, made } = shop(lateOrders(3, { 1: 240 }));
  const { orchestrator, review } = await serving({ tools });
  const page = await review((await orchestrator.submit(creditPlan())).id);
  if (choice === "admitted") await follow(page, "Admit");
  await page
    .getByText(choice === "admitted" ? "Approving ADMITS it" : "Approving drops it")
    .first()
    .waitFor();
  await press(page, "Approve");
  await press(page, "Run");
  await reaches(page, "completed");
  expect(made("payments_refund").map(({ amount }) => amount)).toEqual(amounts);
});

test("a tightened bound is shown, signed and enforced", async () => {
  const { tools, made } = shop(lateOrders(3, { 1: 30 }));
  const { orchestrator, review } = await serving({ tools });
  const { id } = await orchestrator.submit(creditPlan());
  const page = await review(id);
  await follow(page, "Tighten or edit");
  await page.getByLabel("amount at most", { exact: true }).fill("20");
  await press(page, "Review the tighter plan");
  expect(await textOf(page, ".changes tbody >> nth=0")).toMatch(
    /^step refund: envelope.amount.max\s+50\s+20\s*$/,
  );
  await reaches(page, "pending");
  await press(page, "Approve");
  await press(page, "Run");
  await reaches(page, "completed");
  expect(made("payments_refund").map(({ amount }) => amount)).toEqual([5, 5]);
});

test("a faulty edit names its line and is kept, and a good one is classed again", async () => {
  const { orchestrator, review } = await serving({ tools: shop().tools });
  const { id } = await orchestrator.submit(refundPlan());
  const page = await review(id);
  await follow(page, "Tighten or edit");
  const editor = page.getByLabel("The plan, as YAML");
  const mail =
    "goal: Apologise\nsteps:\n  - id: mail\n    tool: mail_send\n    args: { to: a@b.example, subject: Sorry, body: Sorry }\n";
  await editor.fill(mail.replace("args", "argz"));
  await press(page, "Review the edited plan");
  expect(await alertOf(page)).toMatch(/line 5.*argz/);
  expect(await editor.inputValue()).toContain("argz");

  await editor.fill(mail);
  await press(page, "Review the edited plan");
  expect(await textOf(page, "#step-mail")).toContain("SEEN OUTSIDE");
  expect(await orchestrator.show(id)).toMatchObject({ status: "pending", revision: 2 });
});

test("an unknown outcome is resolved with the result that later steps see", async () => {
  const execute = () => Promise.reject(new OutcomeUnknownError("the connection dropped"));
  const { tools, made } = shop([], { payments_refund: { execute } });
  const { orchestrator, review } = await serving({ tools });
  const tag = {
    id: "tag",
    tool: "order_tag",
    args: { id: "A-1" },
    envelope: { tag: { from: "steps.refund.refundId" } },
  };
  const id = await approved(orchestrator, { goal: "Refund", steps: [...refundPlan().steps, tag] });
  await orchestrator.run(id);
  const page = await review(id);
  expect(await textOf(page, "article")).toContain("the connection dropped");
  await page.getByRole("radio", { name: "Done" }).check();
  await page.getByLabel("Its result").fill('{ "refundId": "R-77" }');
  await press(page, "Resolve");
  await press(page, "Resume");
  await reaches(page, "completed");
  expect(made("payments_refund")).toHaveLength(1);
  expect(made("order_tag")).toEqual([{ id: "A-1", tag: "R-77" }]);
});

test("an undo that a later call may rely on is signed first", async () => {
  const { tools, made } = shop();
  const { orchestrator, review } = await serving({ tools });
  const tag = { id: "tag", tool: "order_tag", args: { id: "A-1", tag: "refunded" } };
  const id = await approved(orchestrator, { goal: "Tag and refund", steps: [tag, ...refundPlan().steps] });
  await orchestrator.run(id);
  const page = await review(id);
  await confirm(page, "Undo");
  await page.getByRole("heading", { name: "What is undone" }).waitFor();
  expect(made("undo")).toEqual([]);
  await press(page, "Approve");
  await confirm(page, "Undo");
  await reaches(page, "undone");
  expect(made("undo")).toEqual([tag.args]);
});

test("a scope is approved, and later revoked", async () => {
  const { orchestrator, url } = await serving({ tools: shop().tools });
  const { id } = await orchestrator.requestScope(refundScope);
  const page = await visit(url);
  await follow(page, "Support may refund small amounts");
  await reaches(page, "pending");
  await press(page, "Approve");
  await reaches(page, "approved");
  await confirm(page, "Revoke", "The campaign is over");
  await reaches(page, "revoked");
  expect(await orchestrator.show(id)).toMatchObject({ status: "revoked" });
});

test("a protected key signs only with its passphrase", async () => {
  const home = scratch();
  new Keyring(home).create("correct horse");
  const { orchestrator, review } = await serving({ tools: shop().tools, home });
  const page = await review((await orchestrator.submit(refundPlan())).id);
  await page.getByLabel("Passphrase").fill("wrong horse");
  await press(page, "Approve");
  expect(await alertOf(page)).toBe("The passphrase is wrong.");
  await page.getByLabel("Passphrase").fill("correct horse");
  await page.keyboard.press("Enter");
  await reaches(page, "approved");
});

test("the keyboard alone opens and approves a plan, and no letter key does", async () => {
  const { orchestrator, url } = await serving({ tools: shop().tools });
  const { id } = await orchestrator.submit(refundPlan());
  await orchestrator.submit(creditPlan());
  const page = await visit(url);
  expect(await page.getByRole("button").count()).toBe(0);
  for (const key of ["j", "j", "Enter"]) await page.keyboard.press(key);
  await reaches(page, "pending");
  for (const key of ["a", "y", "j", "j", "Enter"]) await page.keyboard.press(key);
  expect(await orchestrator.show(id)).toMatchObject({ status: "pending" });
  for (const key of ["Tab", "Enter"]) await page.keyboard.press(key);
  await reaches(page, "approved");
  expect(await orchestrator.show(id)).toMatchObject({ status: "approved" });
});

test("the clean-up of an expired plan waits in the inbox, and runs when it is approved", async () => {
  const { tools, trace } = toolkit();
  let delay = 0;
  const { orchestrator, url } = await serving({ tools, clock: () => Date.now() + delay });
  const plan = planOf([step("lock"), step("work")], { goal: "Migrate", finally: [step("unlock", "send")] });
  const guard = await orchestrator.attach(await approved(orchestrator, plan));
  await guard.call("pay", { name: "lock" });
  await guard.close();
  delay = 25 * HOUR;

  const page = await visit(url);
  await follow(page, "Migrate");
  expect(await textOf(page)).toContain("its clean-up has NOT run");
  await press(page, "Approve");
  await page.getByText("The clean-up ran to its end").waitFor();
  expect(trace()).toBe("lock unlock");
});
