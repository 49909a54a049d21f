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

test("a call that was admitted before its values were known halts if it is a duplicate", async () => {
  const { api, script, sent, approved, sign } = await payouts({});
  const find = { id: "find", tool: "mail", envelope: { ref: "item.ref" }, limits: { calls: 2 } };
  const pay = {
    id: "pay",
    tool: "pay",
    envelope: { ref: "steps.find.ref", amount: "steps.find.amount" },
    limits: { calls: 1 },
  };
  const id = await approved(
    ["A", "B"],
    {},
    { steps: [{ id: "rows", forEach: "params.rows", steps: [find, pay] }] },
  );
  script.push(...Array(3).fill(() => ({ ref: "same", amount: 10 })));
  await api.run(id);
  expect((await api.run(await sign(id))).request.divergences[0].message).toMatch(/identical call/);
  expect(sent.map(({ ref }) => ref)).toEqual(["A", "same", "B"]);
});

test("an undo that is refused says why, and one that is skipped is no failed row", async () => {
  const undos = [refuse, () => Promise.reject(new Error("broken"))];
  const { api, submit, resolve } = await payouts({
    reversibility: "undoable",
    undo: () => undos.shift()(),
  });
  const id = await submit(["A"]);
  await api.run(id);
  expect((await api.undo(id)).notUndone).toMatchObject([{ reason: "no" }]);
  await api.undo(id);
  await resolve(id, "skip");
  expect(JSON.stringify(await api.review(id))).toMatch(/1 sent already[,.]/);
});

test.each([false, true])("the review of a document names its repeats (dry run: %s)", async (dryRun) => {
  const { api, approved } = await payouts();
  const first = await approved(["A"]);
  await api.run(first);
  const { headline } = await api.reviewDocument({ goal: "Pay", steps: [call("A", "pay")] }, { dryRun });
  expect(headline.join(" ")).toContain(`DONE ALREADY by plan ${first}`);
});

test.each([1, 3])(
  "a batch that too many failures stop cleans up the rows that it began, %i at once",
  async (concurrency) => {
    const { api, sent, approved } = await payouts({ execute: refuse }, { maxFailuresInARow: 2 });
    const each = (id: string, tool: string, amount) => ({
      id,
      tool,
      args: { amount },
      envelope: { ref: "item.ref" },
      limits: { calls: 9 },
    });
    const group = {
      id: "rows",
      forEach: "params.rows",
      concurrency,
      steps: [each("hold", "mail", 1), each("pay", "pay", 2)],
      finally: [each("free", "mail", 3)],
    };
    const id = await approved("ABCDEFGHI".split(""), {}, { steps: [group] });
    expect(await api.run(id, { continueOnError: true })).toMatchObject({
      status: "failed",
      standing: "resumable",
    });
    const begun = [...new Set(sent.map(({ ref }) => ref))];
    expect([sent.length, begun.length < 7]).toEqual([2 * begun.length, true]);
  },
);
