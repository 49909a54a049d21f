import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { calls, eventually, team } from "../fleet/team.js";
import { Project } from "../support/command.js";
import { approve } from "../support/shop.js";
import { databases } from "../support/stores.js";

const times = (count, work) => Promise.all(Array.from({ length: count }, (_, index) => work(index)));

describe.each(databases)("processes that share $name", ({ fresh }) => {
  test("can all start on an empty store at once", async () => {
    const store = await fresh();
    const project = new Project({ "asplanned.config.mjs": `export default ${JSON.stringify({ store })};` });
    const results = await times(5, () => project.runProcess(["audit", "verify", "--json"]));
    expect(results.map(({ code, stderr }) => [code, stderr])).toEqual(Array(5).fill([0, ""]));
    expect(new Set(results.map((result) => result.json.store)).size).toBe(1);
  });

  test("share a scope's limits", async () => {
    const { desk, project, made } = await team(await fresh());
    const scope = await desk.requestScope({
      scope: "small-payments",
      expires: "1d",
      allow: [{ tool: "pay", envelope: { ref: { maxLength: 20 } }, limits: { calls: 7 } }],
    });
    await approve(desk, scope.id);
    const plans = await times(4, (plan) => desk.submit(calls(...[0, 1, 2].map((n) => `pay ${plan}-${n}`))));
    expect(plans.map(({ approvedBy }) => approvedBy)).toEqual(Array(4).fill("scope"));

    const results = await Promise.all(plans.map(({ id }) => project.runProcess(["run", id, "--json"])));
    const { usage } = await desk.show(scope.id);
    expect(made().length).toBeGreaterThan(0);
    expect(usage[0].calls).toEqual({ used: made().length, left: 7 - made().length });
    expect(made().length).toBeLessThanOrEqual(7);
    const halts = results
      .filter(({ code }) => code !== 0)
      .map((result) => result.json.request.divergences[0].kind);
    expect(halts.length).toBeGreaterThanOrEqual(2);
    expect(new Set(halts)).toEqual(new Set(["scope"]));
  });

  test("share the approval budget, the inbox and the report", async () => {
    const { desk, project } = await team(await fresh(), { approval: { perHour: 2 } });
    project.write("plan.json", calls("pay a"));
    const submit = async () => (await project.runProcess(["plan", "--file", "plan.json", "--json"])).json.id;
    const [first, second] = await times(2, submit);
    await approve(desk, first);
    const third = await submit();
    await approve(desk, second);
    await desk.run(first);

    expect((await desk.list({ waiting: true })).map(({ id }) => id)).toEqual([third]);
    const { totals } = (await project.runProcess(["report", "--json"])).json;
    expect(totals).toMatchObject({ plans: 3, requests: 3, approvals: 2, overBudget: 1, writes: 1 });
  });

  test("tell a receiver of each request once between them", async () => {
    const messages: string[] = [];
    const server = createServer(async (request, response) => {
      messages.push(JSON.stringify(await json(request)));
      response.end("ok");
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    const receivers = [{ type: "slack", url: `http://127.0.0.1:${server.address().port}/` }];
    const { desk, project } = await team(await fresh(), { notifications: { receivers } });
    project.write("plan.json", calls("pay a"));
    const results = await times(4, () => project.runProcess(["plan", "--file", "plan.json", "--json"]));
    await eventually(() => expect(messages.length).toBeGreaterThanOrEqual(4));
    await desk.close();
    for (const result of results)
      expect(messages.filter((text) => text.includes(result.json.id))).toHaveLength(1);
  });
});
