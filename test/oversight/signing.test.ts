import { ExportedRequest, generateSigner, OutcomeUnknownError } from "asplanned";
import { expect, test } from "vitest";
import { approve, creditPlan, lateOrders, open, shop } from "../support/shop.js";

/** An approved plan that needs two people, and halts on its second refund. */
async function signedByTwo({ overrides = {}, fees = { 1: 240 }, ...config } = {}) {
  const keys = {
    first: generateSigner(),
    second: generateSigner(),
    third: generateSigner(),
    left: generateSigner(),
  };
  const approvers = Object.entries(keys).map(([name, { publicKey }]) => ({ name, publicKey }));
  approvers[3].retired = "2020-01-01";
  const { tools, orders } = shop(lateOrders(2, fees), overrides);
  const orchestrator = await open({
    tools,
    approvers,
    quorum: [{ tool: "payments_*", approvals: 2 }],
    ...config,
  });
  const start = async () => {
    const { id } = await orchestrator.submit(creditPlan());
    for (const signer of [keys.first, keys.second]) await approve(orchestrator, id, { signer });
    return { id, digest: (await orchestrator.run(id)).request.digest };
  };
  return { orchestrator, keys, orders, start };
}

test("a skip's reason is signed by each signer, shown to the next, and reaches the agent", async () => {
  const { orchestrator, keys, start } = await signedByTwo({ secrets: { TOKEN: "a-long-secret-value" } });
  const { id, digest } = await start();
  await orchestrator.reject(id, { digest, skip: true, signer: keys.first, reason: "Too large" });
  const review = await orchestrator.review(id, { skip: true, signer: keys.first.publicKey });
  expect(review.signing).toMatchObject({
    given: [{ by: "first", answer: { action: "skip" }, reason: "Too large" }],
    needed: [{ signatures: 1, from: ["second", "third"] }],
    signer: { canSign: false },
  });
  expect(review.facts).toContainEqual({
    label: "Answered",
    text: 'first chose to skip these calls: "Too large"',
  });
  // They may still change their mind.
  expect((await orchestrator.review(id, { signer: keys.first.publicKey })).signing.signer).toEqual({
    canSign: true,
  });

  const exported = new ExportedRequest(await orchestrator.exportRequest(id));
  const file = await exported.sign({ digest, action: "skip", signer: keys.second, reason: "Freight" });
  const altered = structuredClone(file);
  altered.signature.statement.reason = "Something else";
  await expect(orchestrator.importSignature(altered)).rejects.toThrow("not valid");
  const leaking = await exported.sign({
    digest,
    action: "skip",
    signer: keys.second,
    reason: "a-long-secret-value",
  });
  await expect(orchestrator.importSignature(leaking)).rejects.toThrow("The reason holds a secret");
  await orchestrator.importSignature(file);
  const { entries } = await orchestrator.log(id);
  expect(entries.slice(-3).map(({ reason }) => reason)).toEqual([
    "Too large",
    "Freight",
    "Too large; Freight",
  ]);
});

test("whoever signed a preview is needed again once its data has changed", async () => {
  const { orchestrator, keys, orders } = await signedByTwo({ fees: {} });
  const { id } = await orchestrator.submit(creditPlan());
  const asFirst = () => orchestrator.review(id, { preview: true, signer: keys.first.publicKey });
  const { digest } = await asFirst();
  await orchestrator.approve(id, { digest, signer: keys.first });
  expect((await asFirst()).signing.signer.canSign).toBe(false);

  orders[0].shippingFee = 7;
  const changed = await asFirst();
  expect(changed.signing.signer.canSign).toBe(true);
  await orchestrator.approve(id, { digest: changed.digest, signer: keys.second });
  expect((await orchestrator.signing(id, { digest: changed.digest })).needed[0].from).toEqual([
    "first",
    "third",
  ]);
  expect((await orchestrator.signing(id, { digest })).needed[0].from).toEqual(["second", "third"]);
});

test("the next signer is told how a call in doubt was resolved, and a retired key that it cannot sign", async () => {
  const execute = () => Promise.reject(new OutcomeUnknownError("no reply"));
  const { orchestrator, keys, start } = await signedByTwo({
    fees: {},
    overrides: { payments_refund: { execute } },
  });
  const { id, digest } = await start();
  await orchestrator.resolve(id, { digest, action: "done", result: { refundId: "R-7" }, signer: keys.first });
  const { facts, signer } = await orchestrator.signing(id, { signer: keys.left.publicKey });
  expect(facts[0].text).toBe('first resolved it as done, with the result {"refundId":"R-7"}');
  expect(signer).toEqual({ canSign: false, reason: expect.stringContaining("retired") });
});

test("an application's user is told whether they can sign, and only within their tenant", async () => {
  const approvers = [{ name: "backend", publicKey: generateSigner().publicKey, vouches: true }];
  const quorum = [{ tool: "payments_*", approvals: 1, role: "finance" }];
  const orchestrator = await open({ tools: shop().tools, approvers, quorum });
  const { id } = await orchestrator.submit(creditPlan(), { tenant: "north" });
  const canSign = async (user) =>
    (await orchestrator.signing(id, { signer: { name: "user-1", ...user } })).signer.canSign;
  expect([await canSign({ roles: ["finance"] }), await canSign({ roles: ["support"] })]).toEqual([
    true,
    false,
  ]);
  await expect(canSign({ tenant: "south" })).rejects.toThrow(id);
});

test("a signature on other values or choices is not counted for this review", async () => {
  const { orchestrator, keys } = await signedByTwo();
  const { id } = await orchestrator.submit(creditPlan());
  const dropping = await orchestrator.review(id, { preview: true });
  const admitting = await orchestrator.review(id, { admit: true });
  await orchestrator.approve(id, { digest: admitting.digest, signer: keys.first });
  expect(await orchestrator.signing(id, { digest: dropping.digest })).toMatchObject({
    given: [{ by: "first", differs: true }],
    needed: [{ signatures: 2 }],
  });
  expect((await orchestrator.signing(id, { digest: admitting.digest })).needed).toMatchObject([
    { signatures: 1 },
  ]);
});

test.each([{}, { requester: "second" }])(
  "a renewal with %j does not let the plan's author sign it",
  async (options) => {
    const time = { ahead: 0 };
    const { orchestrator, keys } = await signedByTwo({ clock: () => Date.now() + time.ahead });
    const { id } = await orchestrator.submit(creditPlan(), { requester: "first" });
    time.ahead = 48 * 3_600_000;
    await orchestrator.renew(id, options);
    await expect(approve(orchestrator, id, { signer: keys.first })).rejects.toThrow("does not count");
  },
);
