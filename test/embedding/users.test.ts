import { generateKeyPairSync } from "node:crypto";
import { createSigner, ExportedRequest, generateSigner, OutcomeUnknownError } from "asplanned";
import { guardedFunctions } from "asplanned/agent";
import { describe, expect, test } from "vitest";
import { approve } from "../support/shop.js";
import { databases, sqlite } from "../support/stores.js";
import { bench, failing, planOf, step } from "../support/toolkit.js";

const signer = generateSigner();
const key = { name: "backend", publicKey: signer.publicKey, vouches: true };
const user = (name, roles = ["finance"], tenant = "acme") => ({ name, roles, tenant, email: "unused" });
const [clerk, first, second, intern] = [user("clerk"), user("first"), user("second"), user("intern", [])];

async function waiting(config = {}) {
  const quorum = [{ tool: "pay", approvals: 2, role: "finance" }];
  const { orchestrator, calls } = await bench({ approvers: [key], quorum, ...config });
  const { id } = await orchestrator.submit(planOf(step("pay", "pay")), { tenant: "acme", requester: clerk });
  return { orchestrator, calls, id, signs: (as) => approve(orchestrator, id, { signer, as }) };
}

describe.each(databases)("on $name", ({ fresh }) => {
  test("two users meet a quorum through one key, and each sees only what waits for them", async () => {
    const { orchestrator, id, signs } = await waiting({ store: await fresh() });
    const everyone = [clerk, first, second, intern, user("other", ["finance"], "globex")];
    const awaited = async () => {
      const lists = await Promise.all(everyone.map((waitingFor) => orchestrator.list({ waitingFor })));
      return everyone.filter((_, index) => lists[index].length > 0).map(({ name }) => name);
    };
    expect(await awaited()).toEqual(["first", "second"]);
    expect((await signs(first)).status).toBe("pending");
    expect(await awaited()).toEqual(["second"]);
    for (const refused of [first, clerk, intern, undefined])
      await expect(signs(refused)).rejects.toThrow(/does not count/);
    await expect(signs(everyone.at(-1))).rejects.toThrow(/There is no plan/);
    await signs(second);
    expect(await awaited()).toEqual([]);

    expect((await orchestrator.run(id)).status).toBe("completed");
    const { entries } = await orchestrator.log(id);
    expect(entries.filter(({ by }) => by)).toMatchObject([
      { type: "submitted", by: "clerk" },
      { type: "signed", by: "first", roles: ["finance"], vouchedBy: "backend" },
      { type: "signed", by: "second" },
    ]);
    expect(await orchestrator.list({ signer: "second", requester: "clerk" })).toMatchObject([
      { id, requester: "clerk", signedBy: ["first", "second"] },
    ]);
    expect(await orchestrator.list({ signer: "intern" })).toEqual([]);
    expect((await orchestrator.report()).approvers.map(({ name }) => name)).toEqual(["first", "second"]);
    expect((await orchestrator.verifyAudit()).faults).toEqual([]);
  });
});

test.each(["reject", "cancel"])("a user's %s is signed, and stands in the log", async (method) => {
  const store = await sqlite.fresh();
  const { orchestrator, id } = await waiting({ store });
  await orchestrator[method](id, { reason: "too much", signer, as: first });
  expect((await orchestrator.log(id)).entries.at(-1)).toMatchObject({
    by: "first",
    roles: ["finance"],
    reason: "too much",
  });
  expect((await orchestrator.verifyAudit()).faults).toEqual([]);
  const { orchestrator: doubting } = await bench({ store, approvers: [{ ...key, vouches: false }] });
  expect(JSON.stringify((await doubting.verifyAudit()).faults)).toMatch(/may not sign for a user/);
});

test("a key that does not vouch names nobody, and what it has signed stops counting", async () => {
  const store = await sqlite.fresh();
  const { id, signs } = await waiting({ store, quorum: [] });
  const plain = await waiting({ store, approvers: [{ ...key, vouches: undefined }], quorum: [] });
  await expect(plain.signs(first)).rejects.toThrow(/vouches: true/);
  await expect(plain.orchestrator.reject(id, { reason: "no", signer, as: first })).rejects.toThrow(
    /vouches: true/,
  );
  await signs(first);
  await expect(plain.orchestrator.run(id)).rejects.toMatchObject({ reason: "signature" });
});

test("a user's name and roles cannot be changed after signing", async () => {
  const { orchestrator, id } = await waiting();
  const exported = new ExportedRequest(await orchestrator.exportRequest(id));
  const file = await exported.sign({ digest: exported.request.digest, signer, as: intern });
  file.signature.statement.as.roles.push("finance");
  await expect(orchestrator.importSignature(file)).rejects.toThrow(/not valid/);
});

test("renewing a plan does not make its requester an approver", async () => {
  let now = Date.now();
  const { orchestrator, id, signs } = await waiting({ clock: () => now });
  now += 48 * 3_600_000;
  await orchestrator.renew(id);
  await expect(signs(clerk)).rejects.toThrow(/does not count/);
});

test("a signer is made from a key in PEM form, and from no other", () => {
  const pemOf = (type) => generateKeyPairSync(type).privateKey.export({ type: "pkcs8", format: "pem" });
  const pem = pemOf("ed25519");
  expect(createSigner(pem).sign("text")).toBe(createSigner(pem).sign("text"));
  for (const other of [pemOf("ed448"), "text", undefined])
    expect(() => createSigner(other)).toThrow(/Ed25519/);
});

test("a second user's words count as the request, and that user cannot sign what they asked for", async () => {
  const { orchestrator } = await bench({ approvers: [key], quorum: [{ tool: "pay", approvals: 1 }] });
  async function turn(requester, request, name, args) {
    const guarded = await guardedFunctions(orchestrator, {
      conversation: "chat",
      tenant: "acme",
      requester,
      request,
    });
    await guarded.functions.find((each) => each.name === name).execute(args);
    return guarded.finish();
  }
  const { id } = await turn(clerk, "Pay", "propose_plan", { plan: planOf(step("pay")) });
  await approve(orchestrator, id, { signer, as: second });
  await turn(first, "Also pay first@corp.example", "pay", { to: "first@corp.example" });
  const { warnings, facts } = await orchestrator.review(id);
  expect(JSON.stringify(warnings)).not.toContain("not in your request");
  expect(facts).toContainEqual({ label: "Asked by", text: "clerk and first" });
  for (const as of [clerk, first])
    await expect(approve(orchestrator, id, { signer, as })).rejects.toThrow(/does not count/);
  expect((await approve(orchestrator, id, { signer, as: second })).status).toBe("approved");
});

test("an undo that needs no signature is not for another tenant's user or key", async () => {
  const held = generateSigner();
  const approvers = [key, { name: "globex", publicKey: held.publicKey, tenant: "globex" }];
  const { orchestrator } = await bench({ approvers });
  const { id } = await orchestrator.submit(planOf(step("a", "edit")), { tenant: "acme" });
  await orchestrator.run(id);
  await expect(orchestrator.undo(id, { signer, as: user("other", [], "globex") })).rejects.toThrow(
    /There is no plan/,
  );
  await expect(orchestrator.undo(id, { signer: held })).rejects.toThrow(/This key of globex/);
  expect((await orchestrator.undo(id, { signer, as: first })).status).toBe("undone");
});

test("a person's later answer withdraws their earlier one", async () => {
  const { orchestrator, calls, id, signs } = await waiting({
    tools: { pay: failing(() => true, OutcomeUnknownError) },
  });
  for (const each of [first, second]) await signs(each);
  const { digest } = (await orchestrator.run(id)).request;
  const says = (as, action) => orchestrator.resolve(id, { digest, action, signer, as });
  await says(first, "retry");
  await says(first, "done");
  expect((await says(second, "retry")).request.digest).toBe(digest);
  await says(second, "done");
  expect((await orchestrator.run(id)).status).toBe("completed");
  expect(calls).toHaveLength(1);
  expect((await orchestrator.verifyAudit()).faults).toEqual([]);
});
