import { describe, expect, test } from "vitest";
import { fail, loseReply, payouts, refuse } from "./support.js";

describe("a yes to a repeat covers only the calls that were shown", () => {
  test("not one that had failed, and has been made since", async () => {
    const { api, script, sent, approved, resolve } = await payouts();
    script.push(fail);
    const first = await approved(["A"]);
    await api.run(first);
    const second = await approved(["A"], { repeats: "send" });
    await resolve(first, "retry");
    await api.run(first);
    expect(await api.run(second)).toMatchObject({ status: "completed", skipped: [{ sentBy: first }] });
    expect(sent.map(({ plan }) => plan)).toEqual([first, first]);
  });

  test("not one that a third plan has made since the halt", async () => {
    const { api, script, sent, approved, sign } = await payouts();
    script.push(fail);
    const [first, second] = [await approved(["A"]), await approved(["A"])];
    await api.run(first);
    expect((await api.run(second)).status).toBe("halted");
    await sign(second);
    const third = await approved(["A"], { repeats: "send" });
    await api.run(third);
    expect(await api.run(second)).toMatchObject({ status: "completed", skipped: [{ sentBy: third }] });
    expect(sent.map(({ plan }) => plan)).toEqual([first, third]);
  });

  test("not one that was made between the review and the signature", async () => {
    const { api, submit, approved } = await payouts();
    const id = await submit(["A"]);
    const { digest } = await api.review(id);
    await api.run(await approved(["A"]));
    await expect(api.approve(id, { digest, repeats: "send" })).rejects.toMatchObject({ reason: "digest" });
  });

  test("and not after a renewal that left it out", async () => {
    const { api, script, sent, approved, sign, expire } = await payouts();
    script.push(fail);
    const [first, second] = [await approved(["A"]), await approved(["A"])];
    await api.run(first);
    await api.run(second);
    await sign(second);
    expire();
    await api.renew(second);
    await sign(second, { repeats: "skip" });
    expect(await api.run(second)).toMatchObject({ status: "completed", skipped: [{ sentBy: first }] });
    expect(sent).toHaveLength(1);
  });
});

describe("a call that its tool finds not done", () => {
  const reconciling = () => payouts({ once: ["ref"], reconcile: () => ({ outcome: "not-done" }) });

  test("is sent again with the same key", async () => {
    const { api, script, sent, approved } = await reconciling();
    script.push(loseReply);
    const id = await approved(["A"]);
    await api.run(id);
    expect((await api.run(id)).status).toBe("completed");
    expect(sent).toEqual([sent[0], sent[0]]);
  });

  test("is left out, with nobody asked, if another plan has made it meanwhile", async () => {
    const { api, script, sent, approved } = await reconciling();
    script.push(loseReply);
    const [first, second] = [await approved(["A"]), await approved(["A"])];
    await api.run(first);
    await (await api.attach(first)).close();
    await api.run(second);
    expect(await api.run(first)).toMatchObject({ status: "completed", skipped: [{ sentBy: second }] });
    expect(sent.map(({ plan }) => plan)).toEqual([first, second]);
  });

  test("gives its share of a scope back", async () => {
    const { api, script, submit } = await reconciling();
    const envelope = { ref: { maxLength: 5 }, amount: { min: 0, max: 50 } };
    const allow = [{ tool: "pay", envelope, limits: { calls: 10 } }];
    const scope = await api.requestScope({ scope: "payouts", expires: "1d", allow });
    await api.approve(scope.id, { digest: scope.digest });
    script.push(loseReply);
    const id = await submit(["A"]);
    await api.run(id);
    expect((await api.run(id)).status).toBe("completed");
    expect((await api.show(scope.id)).usage[0].calls.used).toBe(1);
  });

  test("does not pass the key of one signed repeat on to the next", async () => {
    const { api, script, sent, approved } = await reconciling();
    script.push(loseReply);
    const first = await approved(["A"]);
    await api.run(first);
    await api.run(await approved(["A"], { repeats: "send" }));
    await (await api.attach(first)).close();
    await api.run(await approved(["A"], { repeats: "send" }));
    expect(new Set(sent.map(({ key }) => key)).size).toBe(3);
  });
});

test("a review's totals count a repeat whose choice is open", async () => {
  const { api, script, submit, approved } = await payouts();
  script.push(fail);
  await api.run(await approved(["A"]));
  const review = await api.review(await submit(["A"]));
  expect(review).toMatchObject({ repeats: { needsChoice: true }, totals: { irreversible: 1 } });
});

test("a row that was refused, and then made by another plan, is no failure", async () => {
  const { api, script, approved } = await payouts();
  script.push(refuse);
  const [first, second] = [await approved(["A"]), await approved(["A"])];
  await api.run(first);
  await api.run(second);
  expect(await api.run(first)).not.toHaveProperty("failures");
  expect(await api.results(first)).toMatchObject([{ status: "sent-earlier" }]);
});

test("without once, skip waits for a call in flight, and sends the row if that is refused", async () => {
  const { api, script, sent, approved } = await payouts({});
  const [first, second] = [await approved(["A"]), await approved(["A"], { repeats: "skip" })];
  let running: Promise<unknown> | undefined;
  script.push(async () => {
    running = api.run(second);
    // Enough turns for the second run to come to the row.
    for (let turn = 0; turn < 50; turn++) await api.show(second).then(() => new Promise(setImmediate));
    return refuse();
  });
  await api.run(first);
  expect(await running).not.toHaveProperty("skipped");
  expect(sent.map(({ plan }) => plan)).toEqual([first, second]);
});

test("an agent that asks again for a row that was left out causes no halt", async () => {
  const { api, submit } = await payouts({ once: ["ref"], reversibility: "undoable", undo: () => {} });
  const [first, second] = [await submit(["A"]), await submit(["A", "B"])];
  await api.run(first);
  const guard = await api.attach(second);
  const told = await guard.call("pay", { ref: "A", amount: 10 });
  expect(told).toMatchObject({ status: "invalid", message: expect.stringContaining(first) });
  await api.undo(first);
  expect(await guard.call("pay", { ref: "A", amount: 10 })).toEqual(told);
});
