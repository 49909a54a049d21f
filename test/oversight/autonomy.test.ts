import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { agents, Desk, EXAMPLE, planOf, policy, refund, tag, withAgent } from "./desk.js";
import { failure, INTERFACES } from "./interfaces.js";

const denied = (words) => ({ status: "denied", reason: expect.stringContaining(words) });

describe.each(INTERFACES)("through %s", (_, through) => {
  function start(settings = {}) {
    const desk = new Desk(settings);
    return { desk, it: through(desk) };
  }

  test("a tool needs its capability, one without needs its name, and [] grants nothing", async () => {
    const { desk, it } = start();
    expect(await it.submit(refund(5), "triage")).toMatchObject(denied("lacks the capability payments.write"));
    desk.configure({ agents: undefined, capabilities: [] });
    expect(await it.submit(planOf("tickets_list", {}))).toMatchObject(denied("tickets.read"));
    desk.write(
      "asplanned.config.mjs",
      desk.read("asplanned.config.mjs").replace("...changes?.[tool.name]", "capability: undefined"),
    );
    desk.configure({ capabilities: ["tickets.write"], changes: { ticket_tag: { capability: undefined } } });
    expect(await it.submit(tag("a"))).toMatchObject(denied("lacks the capability ticket_tag"));
    desk.configure({ capabilities: ["ticket_tag"] });
    expect(await it.submit(tag("a"))).toMatchObject({ status: "approved" });
  });

  test("rules deny and ask by value, and allow never waives a signature", async () => {
    const allow = { id: "small", effect: "allow", tool: "payments_*", when: "args.amount < 10", priority: 9 };
    const { desk, it } = start({ policy: [...policy, allow], ...withAgent("billing", { level: "bounded" }) });
    expect(await it.submit(refund(9999), "billing")).toMatchObject(denied("rule refund-ceiling"));
    expect(await it.submit(refund(5), "billing")).toMatchObject({ status: "pending" });
    expect(await it.submit(tag("legal"), "triage")).toMatchObject({ status: "pending" });
    expect(await it.submit(tag("legal-ish"), "triage")).toMatchObject({ status: "approved" });
    expect(desk.data).toBeUndefined();
  });

  test("a rule added after the approval still denies the call", async () => {
    const { desk, it } = start();
    const { id, digest } = await it.submit(refund(40), "billing");
    await it.approve(id, digest);
    desk.configure({ policy: [{ id: "freeze", effect: "deny", class: "irreversible" }] });
    expect(await it.run(id)).toMatchObject(denied("rule freeze"));
    expect(desk.data).toBeUndefined();
  });

  test("a masked result is in neither store nor log, and another process still undoes from it", async () => {
    const { desk, it } = start();
    const { id } = await it.submit(
      planOf("customer_set_phone", { id: "customer-31", phone: "555 0199" }),
      "triage",
    );
    await it.run(id);
    expect(desk.data.customers["customer-31"].phone).toBe("555 0199");
    expect(await it.undo(id)).toMatchObject({ status: "undone" });
    expect(desk.data.customers["customer-31"].phone).toBe("+1 202 555 0131");
    expect(JSON.stringify(await it.log(id))).not.toContain("555 01");
    const { stdout } = await desk.run(["audit", "export"]);
    expect(stdout).toContain("[masked]");
    expect(stdout).not.toContain("555 0131");
  });

  test("a budget is counted across resumes", async () => {
    const { desk, it } = start(withAgent("triage", { budget: { maxCalls: 2, maxSteps: 3 } }));
    const check = { id: "check", tool: "tickets_list", expect: "size(result.tickets) == 0" };
    const steps = [check, { ...tag("a").steps[0], id: "a" }];
    const { id } = await it.submit({ goal: "Tag", steps }, "triage");
    expect(await it.run(id)).toMatchObject({ status: "halted", spend: { calls: 1 } });
    // Each resume reads again, until no call is left for the tag.
    let outcome = await it.run(id);
    await it.approve(id, outcome.request.digest);
    outcome = await it.run(id);
    expect(outcome).toMatchObject({ status: "halted", request: { divergences: [{ kind: "budget" }] } });
    expect(outcome.spend.calls).toBeLessThanOrEqual(2);
    expect(desk.data).toBeUndefined();

    const long = {
      goal: "Tag",
      steps: ["a", "b", "c", "d"].map((name) => ({ ...tag(name).steps[0], id: name })),
    };
    expect(await it.submit(long, "triage")).toMatchObject(denied("maxSteps is 3"));
  });

  test("raising a budget lets the run finish", async () => {
    const { desk, it } = start(withAgent("billing", { level: "bounded" }));
    const plan = readFileSync(join(EXAMPLE, "plans/tag-all.yaml"), "utf8");
    const { id } = await it.submit(plan, "billing");
    const { request } = await it.run(id);
    expect(request.divergences).toMatchObject([{ kind: "budget", approved: 3 }]);
    await it.approve(id, request.digest);
    expect(await it.run(id)).toMatchObject({ status: "completed", spend: { calls: 4 } });
    expect(desk.data.tickets.map(({ tags }) => tags.length)).toEqual([1, 1, 1]);
  });

  test.each([
    ["read-only", "denied"],
    ["supervised", "pending"],
    ["bounded", "approved"],
  ])("at the level %s, a read is free and an undoable write is %s", async (level, status) => {
    const { it } = start(withAgent("triage", { level }));
    expect(await it.submit(planOf("tickets_list", {}), "triage")).toMatchObject({ status: "approved" });
    expect(await it.submit(tag("a"), "triage")).toMatchObject({ status });
  });

  test("an agent must be named, and its new version halts what the old one was approved for", async () => {
    const { desk, it } = start();
    expect(await it.submit(tag("a"))).toMatchObject(failure(2, "triage, billing"));
    expect(await it.submit(tag("a"), "triag")).toMatchObject(failure(2, "did you mean triage"));
    const { id } = await it.submit(tag("a"), "triage");
    desk.configure(withAgent("triage", { version: 2 }));
    expect(await it.run(id)).toMatchObject({
      status: "halted",
      request: { divergences: [{ kind: "definition" }] },
    });
  });

  test("cases pass, and fail once the policy drifts, with no tool called", async () => {
    const { desk, it } = start();
    expect(await it.test()).toMatchObject({ ok: true, cases: { length: 8 } });
    desk.configure({ policy: [] });
    const { ok, cases } = await it.test("billing");
    expect(ok).toBe(false);
    expect(cases.filter(({ passed }) => !passed)).toMatchObject([
      { name: "cannot refund more", expected: "deny", actual: "ask" },
    ]);
    expect(desk.data).toBeUndefined();
  });

  test("tools says what an agent can do with nobody watching", async () => {
    const { it } = start({ policy: [...policy, { id: "typo", effect: "deny", tool: "payment_refund" }] });
    const inventory = await it.tools("triage");
    expect(inventory.idleRules).toEqual(["typo"]);
    expect(inventory.tools).toContainEqual(
      expect.objectContaining({
        name: "payments_refund",
        capability: "payments.write",
        rules: ["refund-ceiling"],
      }),
    );
    expect(inventory.agents).toMatchObject([
      {
        answer:
          "With nobody watching, triage can read with tickets_list, customer_get; and make changes that can be undone with ticket_tag, customer_set_phone. It can do nothing irreversible.",
        needsPerson: [{ tool: "reply_send" }],
        denied: [{ tool: "payments_refund" }],
      },
    ]);
    expect(inventory.agents[0].unattended[2].conditions).toEqual([
      'not when args.tag == "legal" (rule legal-hold)',
    ]);
  });

  test("the lock takes more autonomy only with cases that pass", async () => {
    const { desk, it } = start();
    const grant = (capability, changes = {}) =>
      desk.configure(
        withAgent("triage", { capabilities: [...agents.triage.capabilities, capability], ...changes }),
      );
    expect(await it.check()).toMatchObject(failure(2, "tools --update"));
    expect(await it.update()).toMatchObject({ ok: true });
    const locked = desk.read("asplanned.lock.json");

    grant("payments.write");
    expect(await it.check()).toMatchObject({
      ok: false,
      changes: [{ message: "agent triage gains the capability payments.write" }],
    });
    expect(await it.update()).toMatchObject({
      ok: false,
      refusals: [expect.stringContaining("never refunds")],
    });
    grant("reports.read", { cases: undefined });
    expect(await it.update()).toMatchObject({
      ok: false,
      refusals: [expect.stringContaining("has no cases")],
    });
    expect(desk.read("asplanned.lock.json")).toBe(locked);

    grant("reports.read");
    expect(await it.update()).toMatchObject({ ok: true });
    expect(await it.check()).toMatchObject({ ok: true, changes: [] });
  });
});
