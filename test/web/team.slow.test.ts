import { createHmac } from "node:crypto";
import { expect } from "vitest";
import { ledgerTools } from "../fleet/ledger.mjs";
import { calls, team } from "../fleet/team.js";
import { receiver, SECRET } from "../notify/support.js";
import { browserTests, visit } from "../support/browser.js";
import { approved, creditPlan, lateOrders, mailOf, refundOf, shop } from "../support/shop.js";
import { hasPostgres, postgres, sqlite } from "../support/stores.js";
import { follow, people, press, reaches, refundPlan, serving, shows, textOf } from "./support.js";

const test = browserTests("the inbox with workers, live agents, Slack and webhooks");

test.runIf(hasPostgres)(
  "two inboxes sign a plan on one Postgres store, and both follow the worker's run",
  async () => {
    const { homes, approvers } = people({ first: [], second: [] });
    const shared = { store: await postgres.fresh(), approvers, quorum: [{ tool: "pay", approvals: 2 }] };
    const { desk, project, hold, made, effects, startProcess } = await team(shared.store, shared);
    const worker = await startProcess();
    const pages = [];
    for (const home of Object.values(homes))
      pages.push(
        await visit((await serving({ ...shared, home, tools: ledgerTools(project.path("ledger")) })).url),
      );
    const [one, other] = pages;

    const release = hold("b");
    await desk.enqueue((await desk.submit(calls("pay a", "pay b"))).id);
    for (const page of pages) {
      await follow(page, "Settle the accounts");
      await reaches(page, "pending");
    }
    await press(one, "Approve");
    await shows(other, /signed by first.*1 more signature, from second/s, "#signed");
    expect(made()).toEqual([]);
    await press(other, "Approve");
    for (const page of pages) await shows(page, "1 write made");
    release();
    for (const page of pages) await reaches(page, "completed");
    expect(effects().map(({ ref, pid }) => [ref, pid])).toEqual([
      ["a", worker.child.pid],
      ["b", worker.child.pid],
    ]);
  },
);

test("a live agent's halt arrives in an open page, and the agent goes on once it is approved", async () => {
  const orders = lateOrders(1);
  const { tools, made } = shop(orders);
  const { orchestrator, review } = await serving({ tools });
  const id = await approved(orchestrator, creditPlan());
  const guard = await orchestrator.attach(id);
  await guard.call("orders_search", { status: "late" });
  const page = await review(id);
  await reaches(page, "running");

  const generous = { ...refundOf(orders[0]), amount: 75 };
  expect(await guard.call("payments_refund", generous)).toMatchObject({ status: "halted" });
  await reaches(page, "halted");
  expect(await textOf(page, ".changes tbody >> nth=0")).toMatch(/amount.*75/s);
  await press(page, "Approve");
  await reaches(page, "approved");
  expect(made("payments_refund")).toEqual([]);
  await guard.call("payments_refund", generous);
  await guard.call("mail_send", mailOf(orders[0]));
  await shows(page, "Sent already: 1 call of payments_refund and 1 call of mail_send");
  expect(made("payments_refund")).toMatchObject([generous]);
});

test("Slack gets a message in its own format, whose link opens the request", async () => {
  const slack = await receiver();
  const config = { tools: shop().tools, store: await sqlite.fresh() };
  const { url, origin } = await serving(config);
  const notifications = { receivers: [{ type: "slack", url: slack.url }], inboxUrl: origin };
  const { orchestrator } = await serving({ ...config, notifications });
  const { id } = await orchestrator.submit({ ...refundPlan(), goal: "Refund <!channel> & co" });

  const [{ json }] = await slack.until(1);
  expect(json.blocks.slice(0, 2)).toMatchObject([
    { type: "section", text: { type: "mrkdwn", text: `*${json.text}*` } },
    { type: "section", text: { type: "plain_text", text: "“Refund &lt;!channel&gt; &amp; co”" } },
  ]);
  const page = await visit(url);
  await page.goto(/^<(.*)\|Plan \w+ waits for approval>$/.exec(json.text)[1]);
  await press(page, "Approve");
  await reaches(page, "approved");
  expect(await orchestrator.show(id)).toMatchObject({ status: "approved" });
});

test("a killed run reaches the webhook and the inbox with no page open", async () => {
  const hook = await receiver();
  const { desk, project, hold, hasMade } = await team(await sqlite.fresh(), {
    notifications: { receivers: [hook.webhook] },
    secrets: { HOOK: SECRET },
  });
  const id = await approved(desk, calls("pay a"));
  // From here on, only the server is left to notice.
  await desk.close();
  const server = project.start(["serve", "--port", "0", "--json"]);
  const { url } = JSON.parse(await server.waitFor("}"));
  hold("a");
  const run = project.start(["run", id]);
  await hasMade("pay a");
  const { length: earlier } = hook.received;
  run.child.kill("SIGKILL");

  const { json, body, headers } = (await hook.until(earlier + 1)).at(-1);
  expect(json).toMatchObject({ type: "request.waiting", data: { id, request: "outcome" } });
  const signed = `${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${body}`;
  const key = Buffer.from(SECRET.slice("whsec_".length), "base64");
  expect(headers["webhook-signature"]).toBe(
    `v1,${createHmac("sha256", key).update(signed).digest("base64")}`,
  );
  expect((await project.run(["list", "--waiting"])).stdout).toContain(id);
  expect(await textOf(await visit(url), ".items .badge")).toBe("In doubt");
});
