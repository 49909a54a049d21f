import { NothingHappenedError, OutcomeUnknownError } from "asplanned";
import { describe, expect, test } from "vitest";
import { approve } from "../support/shop.js";
import { databases, sqlite } from "../support/stores.js";
import { failing, HOUR } from "../support/toolkit.js";
import { payroll } from "./payroll.js";

const once = ["id"];
/** Fails the first call for this id. */
function failingOnce(id, Kind?) {
  let times = 1;
  return failing((args) => args.id === id && times-- > 0, Kind);
}

describe.each(databases)("with once, on $name", ({ fresh }) => {
  const open = async (pay = {}) => payroll({ once, ...pay }, { store: await fresh() });

  test("a corrected file pays only what was refused, and says who paid the rest", async () => {
    const { orchestrator, pays, submit, paid, time } = await open(failingOnce(2, NothingHappenedError));
    const first = await pays([1, 2, 3]);
    time.now += 400 * 24 * HOUR;
    const id = await submit([" 1", 2, 3]);
    const review = await orchestrator.review(id);
    expect([review.totals.irreversible, review.headline.join()]).toEqual([
      1,
      expect.stringContaining(first.id),
    ]);
    await approve(orchestrator, id);
    expect(await orchestrator.run(id)).toMatchObject({
      status: "completed",
      skipped: [{ sentBy: first.id }, { sentBy: first.id }],
    });
    expect(paid()).toEqual([1, 2, 3, 2]);
    expect((await orchestrator.results(id)).map(({ status }) => status)).toEqual([
      "sent-earlier",
      "made",
      "sent-earlier",
    ]);
  });

  test("plans that were signed before either ran pay each value once", async () => {
    const { orchestrator, submit, paid } = await open({
      execute: () => new Promise((done) => setTimeout(done, 5)),
    });
    const ids = [await submit([1, 2, 3]), await submit([3, 2, 4])];
    for (const id of ids) await approve(orchestrator, id);
    const outcomes = await Promise.all(ids.map((id) => orchestrator.run(id)));
    expect([outcomes.map(({ status }) => status), paid().sort((a, b) => a - b)]).toEqual([
      ["completed", "completed"],
      [1, 2, 3, 4],
    ]);
  });

  test("a call in doubt is left to the plan that answers for it", async () => {
    const { pays, paid } = await open(failingOnce(1, OutcomeUnknownError));
    await pays([1]);
    expect((await pays([1, 2])).skipped).toMatchObject([{ reason: expect.stringContaining("in doubt") }]);
    expect(paid()).toEqual([1, 2]);
  });
});

test("a yes to a failed row does not pay the others again", async () => {
  const { pays, paid } = await payroll({ once, ...failingOnce(2) });
  await pays([1, 2]);
  await expect(pays([1, 2])).rejects.toThrow(/--repeats skip or --repeats send/);
  await pays([1, 2], { repeats: "send" });
  expect(paid()).toEqual([1, 2, 2]);
});

test("a signed repeat is sent once more, under a new key", async () => {
  const { pays, calls } = await payroll({ once });
  await pays([1]);
  await pays([1], { repeats: "send" });
  await pays([1]);
  expect([calls.length, new Set(calls.map(({ key }) => key)).size]).toEqual([2, 2]);
});

test("a scope and a live agent are held to it too", async () => {
  const { orchestrator, pays, submit, paid } = await payroll({ once });
  await pays([1]);
  const allow = [
    { tool: "pay", args: { name: "pay" }, envelope: { id: { min: 0, max: 9 } }, limits: { calls: 9 } },
  ];
  await approve(orchestrator, (await orchestrator.requestScope({ scope: "pay", expires: "1d", allow })).id);
  expect(await orchestrator.run(await submit([1, 2]))).toMatchObject({
    status: "completed",
    approvedBy: "scope",
  });
  const guard = await orchestrator.attach(await submit([2, 3]));
  expect((await guard.call("pay", { name: "pay", id: 2 })).status).not.toBe("ok");
  await guard.call("pay", { name: "pay", id: 3 });
  expect([(await guard.finish()).status, paid()]).toEqual(["completed", [1, 2, 3]]);
});

test("a live agent need not ask for a row that the review left out", async () => {
  const { orchestrator, pays, submit, paid } = await payroll({ once });
  await pays([1]);
  const id = await submit([1, 2]);
  await approve(orchestrator, id);
  const guard = await orchestrator.attach(id);
  await guard.call("pay", { name: "pay", id: 2 });
  expect([(await guard.finish()).status, paid()]).toEqual(["completed", [1, 2]]);
});

test("the same value twice in one plan halts it, and another environment has its own values", async () => {
  const store = await sqlite.fresh();
  const { pays } = await payroll({ once }, { store });
  await pays([1]);
  expect((await pays([7, "7"])).status).toBe("halted");
  const staging = await payroll({ once }, { store, environment: "staging" });
  await staging.pays([1]);
  expect(staging.paid()).toEqual([1]);
});

test("what was sent before the tool had once is left out too", async () => {
  const store = await sqlite.fresh();
  await (await payroll({}, { store })).pays([1, 2]);
  const { pays, paid } = await payroll({ once }, { store });
  await pays([1, 2, 3]);
  expect(paid()).toEqual([3]);
});

describe("without once", () => {
  test("a review names the plan that it repeats, for 30 days, and approving sends it again", async () => {
    const { orchestrator, pays, submit, paid, time } = await payroll();
    const first = await pays([1]);
    const headline = async () => (await orchestrator.review(await submit([1, 2]))).headline.join();
    expect(await headline()).toContain(first.id);
    const second = await pays([1]);
    time.now += 31 * 24 * HOUR;
    expect([paid(), (await headline()).includes(second.id)]).toEqual([[1, 1], false]);
  });

  test("a program that shows no review is asked for a choice only if it says that a person signs", async () => {
    const { orchestrator, pays, submit } = await payroll(failingOnce(2, NothingHappenedError));
    await pays([1, 2]);
    expect((await approve(orchestrator, await submit([1]))).status).toBe("approved");
    await expect(approve(orchestrator, await submit([1]), { byPerson: true })).rejects.toThrow(/--repeats/);
  });

  test.each([
    ["skip", [1, 2, 2]],
    ["send", [1, 2, 1, 2]],
  ])("after a plan with failures, signing needs a choice: %s", async (repeats, expected) => {
    const { pays, paid } = await payroll(failingOnce(2, NothingHappenedError));
    await pays([1, 2]);
    await expect(pays([1, 2])).rejects.toMatchObject({ name: "InputError" });
    await pays([1, 2], { repeats });
    expect(paid()).toEqual(expected);
  });
});

test.each([
  ["once", { once }, undefined, 2],
  ["a plan's key", {}, "march", 2],
  ["neither", {}, undefined, 4],
])("two stores give the same idempotency keys from %s, or none", async (_, pay, key, distinct) => {
  const keys = [];
  for (const { pays, calls } of [await payroll(pay), await payroll(pay)]) {
    await pays([1, 2], { key });
    keys.push(...calls.map((call) => call.key));
  }
  expect(new Set(keys).size).toBe(distinct);
});

test("a retry that would repeat another plan's call says so, and is sent once a person has signed that", async () => {
  let isDown = true;
  const execute = () => {
    if (isDown) throw new Error("it broke");
  };
  const { orchestrator, pays, paid } = await payroll({ once: ["id"], execute });
  const { id } = await pays(["a"]);
  isDown = false;
  await pays(["a"], { repeats: "send" });
  const retry = async () => {
    await orchestrator.resolve(id, { action: "retry", digest: (await orchestrator.show(id)).request.digest });
    return orchestrator.run(id);
  };
  await retry();
  const { headline, calls } = await orchestrator.review(id);
  expect([headline[0], calls[0].effect, paid().length]).toEqual([
    expect.stringMatching(/nothing is sent again unasked/),
    expect.stringMatching(/AGAIN/),
    2,
  ]);
  expect([(await retry()).status, paid().length]).toEqual(["completed", 3]);
});
