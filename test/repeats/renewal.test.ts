import { copyFileSync } from "node:fs";
import { NothingHappenedError } from "asplanned";
import { describe, expect, test } from "vitest";
import { approve, scratch } from "../support/shop.js";
import { sqlite } from "../support/stores.js";
import { failing, HOUR } from "../support/toolkit.js";
import { payout, payroll } from "./payroll.js";

describe("an expired plan", () => {
  async function expiredHalfway() {
    const stop = new AbortController();
    const set = await payroll({ execute: () => stop.abort() });
    const id = await set.submit([1, 2, 3]);
    await approve(set.orchestrator, id);
    await set.orchestrator.run(id, { signal: stop.signal });
    set.time.now += 48 * HOUR;
    return { ...set, id };
  }

  test("is renewed under its id, shows what is left, and goes on", async () => {
    const { orchestrator, id, paid } = await expiredHalfway();
    expect(await orchestrator.run(id)).toMatchObject({ status: "expired", isRenewable: true });
    expect((await orchestrator.renew(id)).status).toBe("pending");
    expect([(await orchestrator.run(id)).status, paid()]).toEqual(["pending", [1]]);
    expect((await orchestrator.review(id)).totals.irreversible).toBe(2);
    await approve(orchestrator, id);
    expect([(await orchestrator.run(id)).status, paid()]).toEqual(["completed", [1, 2, 3]]);
    expect((await orchestrator.verifyAudit()).faults).toEqual([]);
  });

  test("is not renewed once it is cancelled, and no other plan is", async () => {
    const { orchestrator, id, submit } = await expiredHalfway();
    await orchestrator.cancel(id);
    for (const each of [id, await submit([9])])
      await expect(orchestrator.renew(each)).rejects.toMatchObject({ reason: "state" });
  });
});

describe("plans with one lock", () => {
  const plan = payout({ lock: "'bank'" });

  test("run one after the other, and others beside them", async () => {
    const { orchestrator, submit, paid } = await payroll({
      execute: () => new Promise((done) => setTimeout(done, 20)),
    });
    const ids = [await submit([1, 2, 3], { plan }), await submit([4, 5], { plan }), await submit([9])];
    for (const id of ids) await approve(orchestrator, id);
    await Promise.all(ids.map((id) => orchestrator.run(id)));
    expect(paid().filter((id) => id < 9)).toEqual([1, 2, 3, 4, 5]);
    expect(paid().indexOf(9)).toBeLessThan(4);
  });

  test("are refused while the holder's work is half done", async () => {
    const { orchestrator, submit, paid } = await payroll(failing(({ id }) => id === 2, NothingHappenedError));
    const [first, second] = [await submit([1, 2], { plan }), await submit([3], { plan })];
    for (const id of [first, second]) await approve(orchestrator, id);
    await orchestrator.run(first);
    await expect(orchestrator.run(second)).rejects.toMatchObject({
      reason: "busy",
      message: expect.stringContaining(first),
    });
    await orchestrator.cancel(first);
    expect([(await orchestrator.run(second)).status, paid()]).toEqual(["completed", [1, 2, 3]]);
  });
});

test("a store that has gone back in time runs nothing, on any machine, until its approvals have expired", async () => {
  const [store, home] = [await sqlite.fresh(), scratch()];
  const before = await payroll({}, { store, home });
  const id = await before.submit([1]);
  await approve(before.orchestrator, id);
  const scope = await before.orchestrator.requestScope({
    scope: "s",
    expires: "1d",
    allow: [{ tool: "send", args: {} }],
  });
  await approve(before.orchestrator, scope.id);
  const approvers = [{ name: "ops", publicKey: before.orchestrator.keyring.signer().publicKey }];
  await before.orchestrator.close();
  copyFileSync(store, `${store}.backup`);
  const later = await payroll({}, { store, home });
  await later.orchestrator.run(id);
  await later.orchestrator.close();
  copyFileSync(`${store}.backup`, store);

  const { orchestrator, paid } = await payroll({}, { store, home });
  const elsewhere = await payroll({}, { store, home: scratch(), approvers });
  for (const each of [orchestrator, elsewhere.orchestrator])
    await expect(each.run(id)).rejects.toMatchObject({ reason: "restored" });
  await expect(orchestrator.results(id)).rejects.toMatchObject({ reason: "restored" });
  expect((await orchestrator.review(id)).headline).toEqual([expect.stringContaining("gone back in time")]);
  expect(await elsewhere.orchestrator.restored()).toEqual({ plans: [id], scopes: [scope.id] });
  expect([(await orchestrator.run(id)).status, paid()]).toEqual(["expired", []]);
  await orchestrator.renew(id);
  expect(JSON.stringify(await orchestrator.review(id))).toContain("The store was restored");
});

test("a signer under whom calls were made stays in the list after a renewal", async () => {
  const { orchestrator, submit, time } = await payroll();
  const id = await submit(["a", "b"]);
  await approve(orchestrator, id);
  const guard = await orchestrator.attach(id);
  await guard.call("pay", { name: "pay", id: "a" });
  await guard.close();
  time.now += 48 * 3_600_000;
  await orchestrator.renew(id);
  expect((await orchestrator.list())[0].signedBy).toHaveLength(1);
});

test("after a restore, no account says that nothing was sent", async () => {
  const { orchestrator, submit } = await payroll();
  const id = await submit(["a"]);
  await approve(orchestrator, id);
  await orchestrator.restored();
  const { headline, warnings } = await orchestrator.review(id);
  expect([headline.join(" "), warnings[0].text]).toEqual([
    expect.not.stringContaining("Nothing that"),
    expect.stringContaining("restored"),
  ]);
  expect(await orchestrator.results(id)).toMatchObject([{ status: "in-doubt" }]);
});

test("after a restore, a refused row may have been sent since", async () => {
  const { orchestrator, submit } = await payroll(failing(() => true, NothingHappenedError));
  const id = await submit(["a"]);
  await approve(orchestrator, id);
  await orchestrator.run(id);
  expect(await orchestrator.results(id)).toMatchObject([{ status: "refused" }]);
  await orchestrator.restored();
  expect(await orchestrator.results(id)).toMatchObject([{ status: "in-doubt" }]);
});

test("a plan whose clean-up has been approved after its expiry is not called renewable", async () => {
  const cleanUp = { id: "tidy", tool: "send", envelope: { size: { from: "steps.one", max: 10 } } };
  const steps = [{ id: "one", tool: "pay", args: { gives: 18 } }];
  const { orchestrator, submit, time } = await payroll();
  const id = await submit([], { plan: { ...payout({ finally: [cleanUp] }), steps } });
  await approve(orchestrator, id);
  await orchestrator.run(id);
  time.now += 48 * 3_600_000;
  const { status, isRenewable } = await approve(orchestrator, id);
  expect([status, isRenewable]).toEqual(["expired", undefined]);
  await expect(orchestrator.renew(id)).rejects.toThrow(/clean-up has been approved/);
});
