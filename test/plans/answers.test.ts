import { NothingHappenedError } from "asplanned";
import { expect, test } from "vitest";
import { loseReply, payouts, refuse } from "./support.js";

const call = (id: string, tool: string, more = {}) => ({ id, tool, args: { ref: id }, ...more });

test("refusing the call that was replaced leaves its replacement due", async () => {
  const { api, sent, approved, sign } = await payouts({});
  const id = await approved([], {}, { steps: [call("A", "pay", { args: { ref: "A", amount: 5000 } })] });
  const guard = await api.attach(id);
  await guard.call("pay", { ref: "A", amount: 50 });
  await sign(id);
  const { request } = await guard.call("pay", { ref: "A", amount: 5000 });
  await guard.close();
  await api.reject(id, { skip: true, reason: "no", digest: request.digest });
  await api.run(id);
  expect(sent).toHaveLength(1);
  expect((await api.log(id)).entries.filter(({ type }) => type === "call")).toMatchObject([
    { args: { amount: 50 } },
  ]);
});

test("a result from reconcile that breaks its expect sets off the rollback", async () => {
  const { api, script, sent, approved } = await payouts({
    reconcile: () => ({ outcome: "done", result: { ok: false } }),
  });
  const plan = { steps: [call("deploy", "pay", { expect: "result.ok" })], onFailure: [call("back", "mail")] };
  const id = await approved([], {}, plan);
  script.push(loseReply);
  await api.run(id);
  expect(await api.run(id)).toMatchObject({ status: "failed", rollback: "completed" });
  expect(sent.map(({ ref }) => ref)).toEqual(["deploy", "back"]);
});

test("a call whose signed retry a cancel has overtaken is asked about again", async () => {
  const { api, script, approved, resolve } = await payouts();
  const [first, second] = [
    await approved(["A"], {}, { lock: "'x'" }),
    await approved(["B"], {}, { lock: "'x'" }),
  ];
  script.push(loseReply);
  await api.run(first);
  await resolve(first, "retry");
  expect((await api.cancel(first)).request.type).toBe("outcome");
  await resolve(first, "skip");
  expect((await api.run(second)).status).toBe("completed");
});

test("a call that was not needed is not listed as skipped when another row fails", async () => {
  const { api, script, approved } = await payouts();
  await api.run(await approved(["A"]));
  const each = (tool: string, more = {}) => ({
    id: tool,
    tool,
    envelope: { ref: "item.ref" },
    limits: { calls: 2 },
    ...more,
  });
  const steps = [
    { id: "rows", forEach: "params.rows", steps: [each("mail", { when: "item.ref != 'A'" }), each("pay")] },
  ];
  script.push(refuse);
  const { skipped } = await api.run(await approved(["A", "B"], {}, { steps }), { continueOnError: true });
  expect(skipped.map(({ step, element }) => [step, element])).toEqual([["pay", 0]]);
});

test("a scope that is revoked while a call is throttled halts the run", async () => {
  const { api, script, sent } = await payouts();
  const scope = await api.requestScope({
    scope: "s",
    expires: "1d",
    allow: [{ tool: "pay", args: { ref: "A" }, limits: { calls: 5 } }],
  });
  await api.approve(scope.id, { digest: scope.digest });
  const { id } = await api.submit({ goal: "Pay", steps: [call("A", "pay")] });
  script.push(async () => {
    await api.revokeScope(scope.id);
    throw new NothingHappenedError("slow down", { retryAfterMs: 5 });
  });
  expect((await api.run(id)).request.divergences).toMatchObject([{ kind: "scope" }]);
  expect(sent).toHaveLength(1);
});
