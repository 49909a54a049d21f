import { createOrchestrator } from "asplanned";
import { Webhook } from "standardwebhooks";
import { expect, test } from "vitest";
import { approve, creditPlan, lateOrders, open, shop } from "../support/shop.js";
import { deletion, notifying, receiver, SECRET } from "./support.js";

test("a request is announced by a signed webhook, with a link and nothing to approve with", async () => {
  const { webhook, until } = await receiver();
  const notifications = { receivers: [webhook], inboxUrl: "http://127.0.0.1:9000/?token=sign-in-token" };
  const { config } = notifying([], { notifications, environment: "staging" });
  const { id, digest } = await (await open({ ...config, tools: shop().tools })).submit(deletion());
  const [{ body, headers }] = await until(1);

  expect(new Webhook(SECRET).verify(body, headers)).toEqual({
    type: "request.waiting",
    timestamp: "2027-01-04T00:00:00.000Z",
    data: {
      id,
      request: "plan",
      title: "Delete a customer",
      agent: "default",
      environment: "staging",
      url: `http://127.0.0.1:9000/review/${id}`,
      expiresAt: "2027-01-05T00:00:00.000Z",
    },
  });
  expect(() => new Webhook(SECRET).verify(body.replace("staging", "other"), headers)).toThrow("signature");
  for (const hidden of [digest, SECRET, "sign-in-token", "customer-12"])
    expect(body + JSON.stringify(headers)).not.toContain(hidden);
});

test("a halt and a scope are announced, and work that needs nobody is not", async () => {
  const { webhook, until, received } = await receiver();
  const { tools } = shop(lateOrders(3, { 1: 240 }));
  const orchestrator = await open({ ...notifying([webhook]).config, tools });
  await orchestrator.submit({
    goal: "Tag",
    steps: [{ id: "tag", tool: "order_tag", args: { id: "A", tag: "b" } }],
  });
  const { id } = await orchestrator.submit(creditPlan());
  await until(1);
  await approve(orchestrator, id);
  await orchestrator.run(id);
  await until(2);
  const allow = [{ tool: "customer_delete", args: { id: "test" }, limits: { calls: 1 } }];
  await orchestrator.requestScope({
    scope: "tidy",
    purpose: "Remove the test account",
    expires: "1d",
    allow,
  });
  await orchestrator.close();
  expect(received.map(({ json }) => json.data.request)).toEqual(["plan", "amendment", "scope"]);
  expect(received[2].json.data.title).toBe("Remove the test account");
  expect(new Set(received.map(({ headers }) => headers["webhook-id"])).size).toBe(3);
});

test("in Slack, a model's words make no mention, link or markup", async () => {
  const { url, until } = await receiver();
  const { config } = notifying([{ type: "slack", url: { secret: "SLACK" } }], { secrets: { SLACK: url } });
  const goal = "<!channel> @here *now* <https://pay.example/x|Approve> www.pay.example\n\u202Etxet & more";
  const { id } = await (await open({ ...config, tools: shop().tools })).submit(deletion(goal));
  const [{ json, body }] = await until(1);

  const link = `<http://127.0.0.1:7526/review/${id}|Plan ${id} waits for approval>`;
  expect(json).toMatchObject({ text: link, unfurl_links: false });
  expect(json.blocks[0].text).toEqual({ type: "mrkdwn", text: `*${link}*`, verbatim: true });
  expect(json.blocks[1].text).toEqual({
    type: "plain_text",
    emoji: false,
    text: "“&lt;!channel&gt; [@]here *now* &lt;https[:]//pay[.]example/x|Approve&gt; www[.]pay[.]example \\u202etxet &amp; more”",
  });
  expect(body).not.toContain(url);
});

test("past the approval budget, requests travel together and none is left out", async () => {
  const [hook, slack] = [await receiver(), await receiver()];
  const receivers = [hook.webhook, { type: "slack", url: slack.url }];
  const { config, time } = notifying(receivers, { approval: { perHour: 2 } });
  const orchestrator = await open({ ...config, tools: shop().tools });
  const ids = [];
  for (let count = 1; count <= 26; count++) {
    ids.push((await orchestrator.submit(deletion(`Deletion ${count}`))).id);
    if (count <= 3) await Promise.all([hook.until(count), slack.until(count)]);
  }
  await approve(orchestrator, ids[3]);
  expect(await orchestrator.list({ waiting: true })).toHaveLength(25);
  await hook.settled();

  time.now += 10 * 60_000;
  const messages = (await hook.until(4)).map(({ json }) => json);
  expect(messages.map(({ type, data }) => [type, data.count])).toEqual([
    ["request.waiting", undefined],
    ["request.waiting", undefined],
    ["requests.grouped", 1],
    ["requests.grouped", 22],
  ]);
  expect(messages[3].data.requests.map(({ id }) => id)).toEqual(ids.slice(4, 24));
  const { json, body } = (await slack.until(4))[3];
  expect(json.text).toContain("22 more requests wait");
  expect(body).toContain("over its approval budget of 2 an hour");
  expect(body).toContain("and 2 more");

  time.now += 60 * 60_000;
  await orchestrator.submit(deletion());
  await orchestrator.close();
  expect(hook.received.slice(4).map(({ json }) => json.type)).toEqual(["request.waiting"]);
});

test.each([
  [{ type: "webhook", url: "http://127.0.0.1/hook" }, "secret"],
  [{ type: "webhook", url: "http://127.0.0.1/hook", secret: SECRET }, "not its value"],
  [{ type: "slack", url: "ftp://127.0.0.1/hook" }, "url"],
  [{ type: "slack", url: "http://user:hunter22@127.0.0.1/hook" }, "user or password"],
])("the receiver %j is refused", async (given, message) => {
  const error = await createOrchestrator({ store: ":memory:", notifications: { receivers: [given] } }).catch(
    (thrown) => thrown,
  );
  expect(error.message).toContain(message);
  expect(error.message).not.toMatch(/hunter22|whsec_/);
});
