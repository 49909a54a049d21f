import { OutcomeUnknownError } from "asplanned";
import { expect, test } from "vitest";
import { approve, approved } from "../support/shop.js";
import { bench, perItem, planOf, ready, step } from "../support/toolkit.js";

const SENT = { name: "tidy", id: 1 };

test.each([
  ["a row of its list", perItem("tidy", "send", { forEach: "[2, 1]" }), "invalid"],
  ["no row of its list", perItem("tidy", "send", { forEach: "[2, 3]" }), "halted"],
  ["a value that is not known", step("tidy", "send", { envelope: { id: "steps.main.id" } }), "halted"],
  ["a false when", { id: "tidy", tool: "send", args: SENT, when: "1 > 2" }, "halted"],
])("an agent's call is left to the clean-up only if that is sure to make it: %s", async (_, tidy, status) => {
  const { attach } = await ready(planOf(step("main"), { finally: [tidy] }));
  expect((await (await attach()).call("send", SENT)).status).toBe(status);
});

test("an admitted call of an optional step that nobody makes is listed as skipped", async () => {
  const tip = step("tip", "send", { envelope: { size: { min: 0, max: 10 } }, required: false, after: [] });
  const { orchestrator, id, attach, run } = await ready(planOf([step("main"), tip]));
  const guard = await attach();
  await guard.call("send", { name: "tip", size: 50 });
  await guard.close();
  await approve(orchestrator, id);
  expect(await run()).toMatchObject({ status: "completed", skipped: [{ step: "tip", isExtra: true }] });
});

test("an undo that gave no result is not said to have left its change in effect", async () => {
  const undo = ({ args }) => {
    if (args.name === "one") throw new OutcomeUnknownError("the reply was lost");
  };
  const plan = planOf([step("one", "edit"), step("two", "edit")]);
  const { orchestrator, id, run } = await ready(plan, { tools: { edit: { undo } } });
  await run();
  const { request } = await orchestrator.undo(id);
  await orchestrator.resolve(id, { digest: request.digest, action: "skip" });
  const { headline, progress, undo: offered } = await orchestrator.review(id);
  expect(offered).toBeUndefined();
  expect(headline.at(-1)).toBe("The undo of 1 change may or may not have happened.");
  expect(JSON.stringify([headline, progress])).not.toMatch(/still in effect|Not undone|Undo failed/);
});

test("a default beside a nested value is shown and counted, and one that is not filled in is not shown as sent", async () => {
  const payment = {
    type: "object",
    properties: { to: { type: "string" }, amount: { type: "number", default: 900 } },
  };
  const properties = { payment, dry: { $ref: "#/$defs/dry" } };
  const input = { type: "object", properties, $defs: { dry: { type: "boolean", default: true } } };
  const steps = [
    { id: "a", tool: "pay", args: { payment: { to: "x", amount: 5 } } },
    { id: "who", tool: "read", args: { gives: "y" } },
    { id: "b", tool: "pay", envelope: { "/payment/to": "steps.who" } },
  ];
  const { orchestrator, id, run, made } = await ready(planOf(steps), { tools: { pay: { input } } });
  const { totals, sections } = await orchestrator.review(id);
  expect([totals.sums, (await orchestrator.list())[0].amounts]).toMatchObject([
    [{ most: "905" }],
    [{ most: "905" }],
  ]);
  expect(sections[0].steps[2].arguments.slice(1).map(({ name, value, text }) => [name, value, text])).toEqual(
    [
      ["/payment/amount", undefined, expect.stringMatching(/^NOT GIVEN.* 900$/)],
      ["dry", undefined, expect.stringMatching(/^NOT GIVEN.* true$/)],
    ],
  );
  await run();
  expect(made("pay")[1]).toEqual({ payment: { to: "y", amount: 900 } });
});

test("rows that were sent before an edit keep their values", async () => {
  const each = perItem("each", "pay", {
    forEach: "[10, 200, 30]",
    envelope: { id: { from: "item", max: 100 } },
  });
  const { orchestrator, id, run } = await ready(planOf(each, { onDivergence: "defer" }));
  const { request } = await run();
  const document = await orchestrator.document(id);
  document.steps[0].envelope.id.from = "item / 2";
  await orchestrator.edit(id, document, { digest: request.digest });
  const { rows } = await orchestrator.reviewRows(id);
  expect(rows.map(({ values, status }) => `${Number(values.id)} ${status}`)).toEqual([
    "10 sent",
    "100 due",
    "30 sent",
  ]);
});

test("with continueOnError, a retry that is lost again holds up no other row", async () => {
  const stop = new AbortController();
  const execute = ({ id }) => {
    if (id !== 2) return;
    stop.abort();
    throw new OutcomeUnknownError("the reply was lost");
  };
  const plan = planOf(perItem("each", "pay", { forEach: "[1, 2, 3, 4]" }));
  const { orchestrator, id, run, trace } = await ready(plan, { tools: { pay: { execute } } });
  const { request } = await run({ continueOnError: true, signal: stop.signal });
  await orchestrator.resolve(id, { digest: request.digest, action: "retry" });
  expect([(await run()).status, trace()]).toEqual(["halted", "each:1 each:2 each:2 each:3 each:4"]);
});

test("send is refused for a repeat that has come since the review", async () => {
  const { orchestrator, run } = await ready(planOf(step("a")));
  await run();
  const { id } = await orchestrator.submit(planOf([step("a"), step("b")]));
  const { digest } = await orchestrator.review(id, { repeats: "send" });
  await orchestrator.run(await approved(orchestrator, planOf(step("b"))));
  await expect(orchestrator.approve(id, { digest })).rejects.toMatchObject({ reason: "digest" });
});

test("a replaced call does not come back as a further call of its step", async () => {
  const pay = {
    id: "s",
    tool: "pay",
    args: { id: 10 },
    envelope: { id: { min: 0, max: 50 } },
    limits: { calls: 3 },
  };
  const { orchestrator, id, attach, trace } = await ready(planOf(pay));
  const guard = await attach();
  await guard.call("pay", { id: 70 });
  await approve(orchestrator, id);
  for (const amount of [8, 70, 10]) await guard.call("pay", { id: amount });
  expect([trace(), (await guard.status()).status]).toEqual(["s:8 s:70", "halted"]);
});

test.each(["!result.?who.?blocked.orValue(false)", "!result.?who.blocked.orValue(false)"])(
  "a value that was not stored does not pass for an absent one in %s",
  async (test) => {
    const tools = { read: { execute: () => ({ who: Promise.resolve({ blocked: true }) }) } };
    const { run, trace } = await ready(planOf([step("look", "read", { expect: test }), step("pay")]), {
      tools,
    });
    expect([(await run()).status, trace()]).toEqual(["halted", "look"]);
  },
);

async function previewedAndRun(steps, tools) {
  const { orchestrator, trace } = await bench({ tools });
  const { id } = await orchestrator.submit(planOf(steps));
  const { digest, outside, totals } = await orchestrator.review(id, { preview: true });
  await orchestrator.approve(id, { digest });
  return [outside, totals.irreversible, (await orchestrator.run(id)).status, trace()];
}

test("a row out of bounds is answered with the plan, though its when waits for a write", async () => {
  const envelope = { id: { from: "item", max: 100 } };
  const each = perItem("each", "pay", { forEach: "[10, 200]", when: "steps.mail.ok", envelope });
  expect(await previewedAndRun([step("mail", "send"), each])).toEqual([
    { calls: 1, action: "drop" },
    2,
    "completed",
    "mail each:10",
  ]);
});

test("so is a row whose once values an earlier step has", async () => {
  const steps = [
    perItem("one", "pay", { forEach: "[1, 2]" }),
    perItem("two", "pay", { forEach: "[3, 1, 4]" }),
  ];
  expect(await previewedAndRun(steps, { pay: { once: ["id"] } })).toEqual([
    { calls: 1, action: "drop" },
    5,
    "completed",
    "one:1 one:2 two:3 two:4",
  ]);
});

test("a refused repeat gets the result of the latest such call", async () => {
  const results = ["red", "green"];
  const check = (id) => ({ id, tool: "send", args: {} });
  const tools = { send: { execute: () => results.shift() } };
  const guard = await (
    await ready(planOf([check("a"), step("fix"), check("b"), step("last")]), { tools })
  ).attach();
  for (const [tool, args] of [["send"], ["pay", { name: "fix" }], ["send"]]) await guard.call(tool, args);
  expect(await guard.call("send")).toEqual({
    status: "invalid",
    message: expect.any(String),
    result: "green",
  });
});

test("a preview foresees a budget that is too small, and a scope with no room", async () => {
  const { orchestrator } = await bench();
  const rows = (list, rest) => planOf(perItem("each", "pay", { forEach: list }), rest);
  const summaryOf = async (plan) =>
    (await orchestrator.review((await orchestrator.submit(plan)).id, { preview: true })).preview.summary.join(
      " ",
    );
  expect(await summaryOf(rows("[1, 2, 3]", { budget: { maxCalls: 2 } }))).toMatch(
    /would halt: .*budget.*With more budget, a run would make 3/,
  );

  const allow = [
    { tool: "pay", args: { name: "each" }, envelope: { id: { min: 0, max: 9 } }, limits: { calls: 3 } },
  ];
  await approve(orchestrator, (await orchestrator.requestScope({ scope: "s", expires: "1d", allow })).id);
  await orchestrator.run((await orchestrator.submit(rows("[1, 2]"))).id);
  expect(await summaryOf(rows("[3]"))).not.toMatch(/halt/);
  expect(await summaryOf(rows("[3, 4]"))).toMatch(/would halt: 1 call is OUT OF BOUNDS/);
});

test("admitting does not claim the rows that cannot be built", async () => {
  const envelope = { id: { from: "item.id", max: 9 } };
  const { orchestrator } = await bench();
  const { id } = await orchestrator.submit(
    planOf(perItem("each", "pay", { forEach: "[{'id': 10}, {'other': 1}]", envelope })),
  );
  const { digest, headline } = await orchestrator.review(id, { admit: true });
  expect(headline.at(-1)).toMatch(/ADMITS 1, and drops 1 that cannot be made/);
  await orchestrator.approve(id, { digest });
  expect((await orchestrator.log(id)).entries.at(-1).outside).toEqual({
    action: "admit",
    calls: 1,
    dropped: 1,
  });
});

test("with repeats skipped, a call in doubt that another plan has sent since is not sent again unasked", async () => {
  let attempts = 0;
  const execute = () => {
    if (++attempts === 1) throw new OutcomeUnknownError("the reply was lost");
  };
  const { orchestrator, calls } = await bench({
    tools: { pay: { execute, reconcile: () => ({ outcome: "not-done" }) } },
  });
  const run = async (repeats) => {
    const { id } = await orchestrator.submit(planOf(step("a")));
    await orchestrator.approve(id, { digest: (await orchestrator.review(id, { repeats })).digest, repeats });
    return orchestrator.run(id);
  };
  const { id } = await run("skip");
  await run("send");
  const { request } = await orchestrator.run(id);
  expect([calls.length, request.divergences[0].message]).toEqual([
    2,
    expect.stringContaining("has sent the same call since"),
  ]);
  await orchestrator.resolve(id, { digest: request.digest, action: "retry" });
  expect([(await orchestrator.run(id)).status, calls.length]).toEqual(["completed", 3]);
});
