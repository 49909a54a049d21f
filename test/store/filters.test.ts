import { describe, expect, test } from "vitest";
import { Desk, refund } from "../oversight/desk.js";
import { approve } from "../support/shop.js";
import { databases } from "../support/stores.js";
import { bench, HOUR, planOf, START } from "../support/toolkit.js";

const planFor = (goal, tool, params = {}, envelope = {}) =>
  planOf(
    { id: "only", tool, envelope },
    { goal, params: Object.fromEntries(Object.keys(params).map((name) => [name, {}])) },
  );

describe.each(databases)("a list on $name", ({ fresh }) => {
  async function start(config = {}) {
    const set = await bench({ store: await fresh(), ...config });
    const { orchestrator } = set;
    const submit = (goal, tool, { params = {}, envelope, key } = {}) =>
      orchestrator.submit(planFor(goal, tool, params, envelope), { params, key });
    const goals = async (filter) => (await orchestrator.list(filter)).map(({ goal }) => goal);
    return { ...set, submit, goals };
  }

  test("shows parameters, key and signer, and finds plans by them", async () => {
    const { orchestrator, submit, goals, time } = await start({ tools: { pay_later: {} } });
    const params = { version: "1.4.0", rows: Array(500).fill({ id: 1 }), hosts: ["web-1"] };
    const first = await submit("Überweisung of 100%", "pay", { params, key: "Release-41" });
    await approve(orchestrator, first.id);
    time.now += 48 * HOUR;
    await submit("Other_work", "pay_later");

    const [, listed] = await orchestrator.list();
    expect(listed).toMatchObject({ params: { ...params, rows: "(500 rows)" }, key: "Release-41" });
    const signer = listed.signedBy[0];
    const { publicKey } = orchestrator.keyring.info();
    const texts = ["üBERWEISUNG", "%", "release-4", "version=1.4", "web-1", first.id].map((text) => ({
      text,
    }));
    const others = [{ tool: "pay" }, { key: "Release-41" }, { signer }, { signer: publicKey }];
    for (const filter of [...texts, ...others, { until: "2030-06-15" }, { until: START }])
      expect(await goals(filter), JSON.stringify(filter)).toEqual(["Überweisung of 100%"]);
    for (const filter of [{ text: "_" }, { since: "1d" }, { tool: "pay_later" }])
      expect(await goals(filter), JSON.stringify(filter)).toEqual(["Other_work"]);
    for (const filter of [
      { text: "\\" },
      { text: "'?\0" },
      { tool: "PAY" },
      { key: "Release" },
      { signer, since: "1d" },
    ])
      expect(await goals(filter), JSON.stringify(filter)).toEqual([]);
  });

  test("neither shows nor finds a masked value or a secret", async () => {
    const policy = [{ id: "hide", effect: "mask", tool: "pay", fields: ["iban"] }];
    const { orchestrator, submit, goals } = await start({ policy, secrets: { TOKEN: "not-a-real-token" } });
    await submit("Mentions DE44", "pay");
    const params = { account: "DE4401", iban: "DE4402", payee: { name: "shop", iban: "DE4403" } };
    for (const job of [1, 2, 3])
      await submit("Pay", "pay", {
        params,
        envelope: { iban: "params.account" },
        key: `${job} not-a-real-token`,
      });
    const [listed] = await orchestrator.list();
    expect(listed.params).toEqual({
      account: "[masked]",
      iban: "[masked]",
      payee: { name: "shop", iban: "[masked]" },
    });
    expect(listed.key).toMatch(/^3 .*TOKEN/);
    expect(await goals({ text: "DE44", limit: 1 })).toEqual(["Mentions DE44"]);
    expect(await goals({ text: "not-a-real" })).toEqual([]);
  });

  test("does not name the signer of a plan that an edit has replaced", async () => {
    const { orchestrator } = await start();
    const check = { id: "check", tool: "read", expect: "!result.ok" };
    const { id } = await orchestrator.submit(planOf([check, { id: "pay", tool: "pay" }]));
    await approve(orchestrator, id);
    const { request } = await orchestrator.run(id);
    await orchestrator.edit(id, planOf([check, { id: "send", tool: "send" }]), { digest: request.digest });
    expect(await orchestrator.list({ tool: "send" })).toMatchObject([{ id, signedBy: [] }]);
    expect(await orchestrator.list({ tool: "pay" })).toEqual([]);
  });
});

test("the command shows and filters them, and refuses what it cannot read", async () => {
  const desk = new Desk();
  desk.configure({ approvers: [desk.approver("lead")] });
  const orchestrator = await desk.open("lead");
  const document = { ...refund(40), params: { ticket: { type: "string" } } };
  for (const key of ["job 1", "job 2"])
    await approve(
      orchestrator,
      (await orchestrator.submit(document, { agent: "billing", key, params: { ticket: "T-1\u001b[2J" } })).id,
    );
  const { stdout } = await desk.run([
    "list",
    "--signer",
    "lead",
    "--text",
    "job ",
    "--since",
    "1h",
    "--limit",
    "1",
  ]);
  expect(stdout).toMatch(
    /SIGNED BY +KEY +GOAL +PARAMETERS\n.* lead +job 2 +Call payments_refund +ticket=T-1\\u001b\[2J\n/,
  );
  expect(stdout).toContain("list --since 1h --text 'job ' --signer lead --limit 1 --before");
  expect(await desk.run(["list", "--since", "Tuesday"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("ISO date"),
  });
  expect(await desk.run(["list", "--signer", "leed"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("lead"),
  });
});
