import { generateSigner } from "asplanned";
import { describe, expect, test } from "vitest";
import { scriptedModel } from "asplanned/testing";
import { approve } from "../support/shop.js";
import { databases } from "../support/stores.js";
import { bench, planOf, step } from "../support/toolkit.js";

const payment = (id = "a", rest = {}) => planOf({ id: "pay", tool: "pay", args: { id } }, rest);
const idsOf = (entries) => entries.map(({ id }) => id);
const [acme, globex] = [{ tenant: "acme" }, { tenant: "globex" }];

describe.each(databases)("on $name", ({ fresh }) => {
  const start = async (config = {}) => bench({ store: await fresh(), ...config });

  test("a key, and a once value, count within one tenant only", async () => {
    const { orchestrator, calls } = await start({ tools: { pay: { once: ["id"] } } });
    const pays = async (options) => {
      const { id } = await orchestrator.submit(payment(), options);
      await approve(orchestrator, id);
      return (await orchestrator.run(id)).id;
    };
    const ids = [];
    for (const owner of [acme, globex, {}]) ids.push(await pays({ ...owner, key: "march" }));
    expect(new Set(calls.map(({ key }) => key)).size).toBe(3);
    await pays(acme);
    expect(calls).toHaveLength(3);
    expect((await orchestrator.submit(payment(), { ...globex, key: "march" })).id).toBe(ids[1]);
    expect(idsOf(await orchestrator.list({ ...acme, key: "march" }))).toEqual([ids[0]]);
  });

  test("a scope covers its own tenant's plans, in the context that it names", async () => {
    const { orchestrator } = await start();
    const scope = {
      scope: "pay",
      expires: "1d",
      allow: [{ tool: "pay", args: { id: "a" }, limits: { calls: 9 } }],
    };
    await approve(
      orchestrator,
      (await orchestrator.requestScope(scope, { ...acme, context: { shop: 1 } })).id,
    );
    await approve(orchestrator, (await orchestrator.requestScope(scope)).id);
    const owners = [
      { ...acme, context: { shop: 1, user: 2 } },
      {},
      { ...acme, context: { shop: 2 } },
      acme,
      globex,
    ];
    const statuses = [];
    for (const owner of owners) statuses.push((await orchestrator.submit(payment(), owner)).status);
    expect(statuses).toEqual(["approved", "approved", "pending", "pending", "pending"]);
  });

  test("a lock keeps out only the same tenant's plans", async () => {
    const { orchestrator } = await start();
    const locked = (id) =>
      planOf([{ id: "one", tool: "pay", args: { id } }, step("two", "pay")], { lock: "'db'" });
    const signed = async (id, owner) =>
      (await approve(orchestrator, (await orchestrator.submit(locked(id), owner)).id)).id;
    const guard = await orchestrator.attach(await signed("a", acme));
    await guard.call("pay", { id: "a" });
    await guard.close();
    expect((await orchestrator.run(await signed("b", globex))).status).toBe("completed");
    await expect(orchestrator.run(await signed("c", acme))).rejects.toMatchObject({ reason: "busy" });
  });

  test("each tenant has its own lists and approval budget", async () => {
    const { orchestrator } = await start({ approval: { perHour: 1 } });
    const ids = [];
    for (const owner of [acme, acme, globex, {}]) ids.push((await orchestrator.submit(payment(), owner)).id);
    const isOver = async (id) => /budget/.test(JSON.stringify((await orchestrator.review(id)).warnings));
    expect(await Promise.all(ids.map(isOver))).toEqual([true, true, false, false]);
    expect(idsOf(await orchestrator.list(acme))).toEqual([ids[1], ids[0]]);
    expect((await orchestrator.list()).map(({ tenant }) => tenant)).toEqual([
      undefined,
      "globex",
      "acme",
      "acme",
    ]);
  });
});

test("to another tenant, a plan does not exist", async () => {
  const { orchestrator } = await bench();
  const { id } = await orchestrator.submit(payment(), acme);
  for (const attempt of [
    () => orchestrator.show(id, globex),
    () => orchestrator.review(id, globex),
    () => orchestrator.submit(payment(), { ...globex, follows: id }),
  ])
    await expect(attempt()).rejects.toThrow(/There is no plan/);
  expect((await orchestrator.show(id, acme)).tenant).toBe("acme");
});

test("every handler gets the tenant and its own copy of the context, which the model never sees", async () => {
  const seen = [];
  const note =
    (name) =>
    (_, { tenant, context }) => {
      seen.push([name, tenant, context.user]);
      context.user = "changed";
      return {};
    };
  const steps = [step("look", "read"), step("set", "edit")];
  const model = scriptedModel([{ call: "read" }, { plan: { goal: "g", steps } }, { answer: "Done." }]);
  const tools = { read: { execute: note("read") }, edit: { execute: note("write"), undo: note("undo") } };
  const { orchestrator } = await bench({ model, tools });
  const { id } = await orchestrator.plan("g", { ...acme, context: { user: "u-77" } });
  await orchestrator.dryRun(id);
  await orchestrator.run(id);
  await orchestrator.undo(id);
  expect(seen).toEqual(["read", "read", "read", "write", "undo"].map((name) => [name, "acme", "u-77"]));
  expect(JSON.stringify(model.requests)).not.toContain("u-77");
});

test("the tenant and context are shown, signed, and kept through an edit", async () => {
  const { orchestrator } = await bench();
  const [one, other] = await Promise.all(
    [1, 2].map((shop) => orchestrator.submit(payment(), { ...acme, context: { shop }, key: `k${shop}` })),
  );
  expect(one.digest).not.toBe(other.digest);
  await expect(orchestrator.submit(payment(), { ...acme, context: { shop: 2 }, key: "k1" })).rejects.toThrow(
    /another context/,
  );
  await orchestrator.edit(one.id, payment("b"), { digest: one.digest });
  expect((await orchestrator.review(one.id)).facts).toEqual(
    expect.arrayContaining([
      { label: "Tenant", text: "acme" },
      { label: "Context", text: '{"shop":1}' },
    ]),
  );
});

test.each([
  { tenant: "" },
  { tenant: null },
  { tenant: 7 },
  { tenant: "a\u200b" },
  { requester: " " },
  { context: [] },
  { context: { at: new Map() } },
])("%j is refused", async (options) => {
  const { orchestrator } = await bench();
  await expect(orchestrator.submit(payment(), options)).rejects.toMatchObject({ name: "InputError" });
});

test("an approver's key can be held to one tenant", async () => {
  const signer = generateSigner();
  const { orchestrator } = await bench({
    approvers: [{ name: "lead", publicKey: signer.publicKey, ...acme }],
  });
  const signs = async (owner) =>
    approve(orchestrator, (await orchestrator.submit(payment(), owner)).id, { signer });
  expect((await signs(acme)).status).toBe("approved");
  for (const owner of [globex, {}]) await expect(signs(owner)).rejects.toThrow(/only for tenant acme/);
});
