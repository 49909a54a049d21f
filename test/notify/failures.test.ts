import { Webhook } from "standardwebhooks";
import { describe, expect, test } from "vitest";
import { approved } from "../support/shop.js";
import { databases } from "../support/stores.js";
import { bench, failing, HOUR, planOf, step } from "../support/toolkit.js";
import { notifying, receiver, SECRET, visit } from "./support.js";

const tools = { broken: { reversibility: "reversible", ...failing() }, pay: failing() };
const rolledBack = planOf([step("first", "edit"), step("second", "broken")], {
  goal: "Migrate <!channel>",
  onFailure: [step("back", "edit")],
});
const typesOf = ({ received }) => received.map(({ json }) => json.type);

describe.each(databases)("a failed run on $name", ({ fresh }) => {
  /** Runs the plan in a process that sends nothing, and ends. */
  async function afterRun(receivers, document, options?) {
    const { config, time } = notifying(receivers, { store: await fresh(), approval: { perHour: 1 } });
    const { orchestrator } = await bench({ ...config, notifications: undefined, tools });
    const outcome = await orchestrator.run(await approved(orchestrator, document), options);
    return { config, time, orchestrator, ...outcome };
  }

  test("is announced once, by whichever process comes next", async () => {
    const [hook, slack, quiet] = [await receiver(), await receiver(), await receiver()];
    const receivers = [
      hook.webhook,
      { type: "slack", url: slack.url },
      { ...quiet.webhook, failures: false },
    ];
    const { config, time, id } = await afterRun(receivers, rolledBack);
    await Promise.all([visit(config), visit(config)]);
    for (const hours of [2, 30]) {
      time.now += hours * HOUR;
      await visit(config);
    }
    const at = "2027-01-04T00:00:00.000Z";
    const url = `http://127.0.0.1:7526/review/${id}`;
    expect(hook.received.map(({ body, headers }) => new Webhook(SECRET).verify(body, headers))).toEqual([
      {
        type: "run.failed",
        timestamp: at,
        data: {
          id,
          title: "Migrate <!channel>",
          agent: "default",
          url,
          failedAt: at,
          environment: "default",
        },
      },
    ]);
    expect(slack.received.map(({ json }) => json.text)).toEqual([`<${url}|A run of plan ${id} failed>`]);
    expect(slack.received[0].body).not.toContain("<!channel>");
    expect(quiet.received).toEqual([]);
  });

  test("is announced though it has been undone since", async () => {
    const hook = await receiver();
    const { config, orchestrator, id } = await afterRun([hook.webhook], planOf(rolledBack.steps), {
      undoOnFailure: true,
    });
    expect(await orchestrator.show(id)).toMatchObject({ status: "undone" });
    await visit(config);
    expect(typesOf(hook)).toEqual(["run.failed"]);
  });

  test("that waits for a person has only its request's message", async () => {
    const hook = await receiver();
    const { config, status } = await afterRun([hook.webhook], planOf(step("pay")));
    await visit(config);
    expect([status, typesOf(hook)]).toEqual(["failed", ["request.waiting"]]);
  });

  test("is announced each time that it is resumed and fails, and uses none of the approval budget", async () => {
    const hook = await receiver();
    const { config, orchestrator, id } = await afterRun([hook.webhook], planOf(step("read", "broken")));
    await orchestrator.run(id);
    await visit(config);
    await orchestrator.submit(planOf(step("pay")));
    await visit(config);
    expect(typesOf(hook)).toEqual(["run.failed", "run.failed", "request.waiting"]);
  });
});
