import { setTimeout as sleep } from "node:timers/promises";
import { NothingHappenedError } from "asplanned";
import { expect, test } from "vitest";
import { guardedCell, unguardedCell } from "../../dist/plan/result-columns.js";
import { open } from "../support/shop.js";
import { loseReply, payouts, refuse } from "./support.js";

test("a skip says which step will halt for want of the one that it drops", async () => {
  const { api, approved } = await payouts();
  const pay = (id: string, more = {}) => ({ id, tool: "pay", args: { ref: id, amount: 1 }, ...more });
  const steps = [
    { id: "due", tool: "due", expect: "size(result.rows) > 0" },
    pay("a"),
    pay("b", { after: ["a"] }),
  ];
  const id = await approved([], {}, { steps });
  await api.run(id);
  expect((await api.review(id, { skip: true })).headline).toContain(
    "Step b was to come after a, so the run will halt and ask before it.",
  );
});

test("a clean-up after a call that cannot be undone is not undone unasked", async () => {
  const undone = [];
  const { api, script, approved } = await payouts({
    reversibility: "undoable",
    undo: ({ args }) => undone.push(args.ref),
  });
  const call = (tool: string, ref: string) => ({ id: ref, tool, args: { ref } });
  const plan = { steps: [call("mail", "lock"), call("pay", "work")], finally: [call("pay", "release")] };
  script.push(() => null, refuse);
  const outcome = await api.run(await approved([], {}, plan), { undoOnFailure: true });
  expect(outcome.request).toMatchObject({ type: "undo", divergences: [{ step: "release" }] });
  expect(undone).toEqual([]);
});

test("a long throttle stops a batch whose rows have a clean-up, and the next run goes on", async () => {
  const { api, script, sent, approved } = await payouts();
  const each = (id: string, tool: string) => ({
    id,
    tool,
    envelope: { ref: "item.ref" },
    limits: { calls: 5 },
  });
  const group = {
    id: "rows",
    forEach: "params.rows",
    steps: [each("pay", "pay")],
    finally: [each("tell", "mail")],
  };
  script.push(() => Promise.reject(new NothingHappenedError("slow down", { retryAfterMs: 3_600_000 })));
  const id = await approved(["A", "B"], {}, { steps: [group] });
  expect((await api.run(id, { continueOnError: true })).status).toBe("failed");
  expect(sent).toHaveLength(1);
  expect((await api.run(id)).status).toBe("completed");
  expect(sent.map(({ ref }) => ref)).toEqual(["A", "A", "A", "B", "B"]);
});

test("a call that times out keeps what it has printed", async () => {
  const command = ["sh", "-c", "echo waiting for the lock; sleep 5"];
  const api = await open({
    retryDelays: [],
    tools: [{ name: "check", reversibility: "reversible", command, timeoutMs: 1000 }],
  });
  const { id } = await api.submit({ goal: "Check", steps: [{ id: "check", tool: "check" }] });
  expect((await api.run(id)).reason).toMatch(/timed out after 1000 ms\s+waiting for the lock/);
});

test.each(["MAR-01", "DEC1", "28 Mar 2027", "March 2027", "12:30 PM"])(
  "%s stays text in a spreadsheet",
  (text) => {
    expect([guardedCell(text), unguardedCell(`'${text}`, false)]).toEqual([`'${text}`, text]);
  },
);

test.each([
  ["is under way", () => sleep(30).then(() => ({ isOpen: false })), "halted"],
  ["has failed", () => Promise.reject(new Error("no such account")), "failed"],
])("an agent's write is held while its repeat of a check %s", async (_, again, status) => {
  let [reads, writes] = [0, 0];
  const tools = [
    {
      name: "check",
      reversibility: "reversible",
      execute: () => (reads++ === 0 ? { isOpen: true } : again()),
    },
    { name: "pay", execute: () => ++writes },
  ].map((tool) => ({ ...tool, description: tool.name, input: { type: "object" } }));
  const api = await open({ retryDelays: [], tools });
  const steps = [
    { id: "check", tool: "check", expect: "result.isOpen" },
    { id: "pay", tool: "pay" },
  ];
  const { id, digest } = await api.submit({ goal: "Pay", steps });
  await api.approve(id, { digest });
  const guard = await api.attach(id);
  await guard.call("check");
  const [, paid] = await Promise.all([guard.call("check"), guard.call("pay")]);
  expect([paid.status, writes]).toEqual([status, 0]);
});

test("a clean-up whose null-safe condition rests on a read that failed waits in the inbox", async () => {
  const tools = [
    { name: "held", reversibility: "reversible", execute: refuse },
    { name: "lock", execute: () => true },
  ].map((tool) => ({ ...tool, description: tool.name, input: { type: "object" } }));
  const api = await open({ retryDelays: [], tools });
  const unlock = {
    id: "unlock",
    tool: "lock",
    args: { off: true },
    when: "steps.held != null && steps.held.yes",
  };
  const plan = {
    goal: "Lock",
    steps: [{ id: "lock", tool: "lock" }],
    finally: [{ id: "held", tool: "held" }, unlock],
  };
  const { id, digest } = await api.submit(plan);
  await api.approve(id, { digest });
  expect((await api.run(id)).request).toMatchObject({ type: "cleanup", divergences: [{ step: "unlock" }] });
});

test.each([
  [false, "halted", 1],
  [true, "completed", 2],
])(
  "a call that its tool finds not done waits for its check, which gives %s",
  async (isOpen, status, sends) => {
    const { api, due, script, sent, approved } = await payouts({
      reconcile: () => ({ outcome: "not-done" }),
    });
    due.rows = [1];
    script.push(loseReply);
    const steps = [
      { id: "due", tool: "due", expect: "size(result.rows) > 0" },
      { id: "pay", tool: "pay", args: { ref: "A" } },
    ];
    const id = await approved([], {}, { steps });
    await api.run(id);
    if (!isOpen) due.rows = [];
    expect([(await api.run(id)).status, sent.length]).toEqual([status, sends]);
  },
);

test("a plan that its agent has let go of is not running", async () => {
  const { api, approved } = await payouts();
  const id = await approved(["A", "B"]);
  const guard = await api.attach(id);
  await guard.call("pay", { ref: "A", amount: 10 });
  await guard.close();
  expect(await api.list()).toMatchObject([{ id, status: "approved" }]);
});

test.each([
  ["'DE89 3704", "DE89 3704"],
  ["'00123-A", "00123-A"],
  ["'90s", "'90s"],
  ["'t Hart", "'t Hart"],
])("the cell %s is read as %s", (cell, text) => {
  expect(unguardedCell(cell, false)).toBe(text);
});
