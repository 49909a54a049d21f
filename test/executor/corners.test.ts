import { scriptedModel } from "asplanned/testing";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { approve, approved, open } from "../support/shop.js";

const toolOf = (name, reversibility, execute = () => ({ n: 99 }), extra = {}) => ({
  name,
  reversibility,
  input: { type: "object" },
  execute,
  ...(reversibility === "undoable" && { undo() {} }),
  ...extra,
});
const planOf = (steps, extra = {}) => ({ goal: "Test", steps, ...extra });

describe("a tool that is an instance of a class", () => {
  class Notes {
    name = "note";
    reversibility = "undoable";
    input = z.object({ size: z.number() });
    #largest = 10;
    kept = [];
    escalate({ size }) {
      return size > this.#largest;
    }
    execute({ size }) {
      this.kept.push(size);
    }
    undo() {
      this.kept.pop();
    }
  }
  const noteOf = (size) => planOf([{ id: "note", tool: "note", args: { size } }]);

  test("has each handler called on itself", async () => {
    const notes = new Notes();
    const orchestrator = await open({ tools: [notes] });
    expect((await orchestrator.submit(noteOf(11))).status).toBe("pending");
    const { id } = await orchestrator.submit(noteOf(1));
    expect((await orchestrator.run(id)).status).toBe("completed");
    expect(notes.kept).toEqual([1]);
    await orchestrator.undo(id);
    expect(notes.kept).toEqual([]);
  });

  test("is still refused for a misspelt flag", async () => {
    const notes = Object.assign(new Notes(), { externalyVisible: true });
    await expect(open({ tools: [notes] })).rejects.toThrow(/externalyVisible/);
  });
});

test("escalate sees its own tool as this", async () => {
  const tool = toolOf("read", "reversible", undefined, {
    target: { largest: 10 },
    escalate({ size }) {
      return size > this.target?.largest;
    },
  });
  const orchestrator = await open({ tools: [tool] });
  const plan = planOf([{ id: "read", tool: "read", args: { size: 11 } }]);
  expect((await orchestrator.submit(plan)).status).toBe("pending");
});

test("a write waits for a stale read that another guard is making again", async () => {
  let isPaid = false;
  let payments = 0;
  const second = [];
  const read = async () => {
    // The second guard's call arrives while this read is in flight.
    if (isPaid && second.length === 0) {
      second.push(other.call("pay"));
      await second[0];
    }
    return { isPaid };
  };
  const orchestrator = await open({
    tools: [
      toolOf("read", "reversible", read),
      toolOf("pay", "irreversible", () => ++payments),
      toolOf("stray", "irreversible"),
    ],
  });
  const id = await approved(
    orchestrator,
    planOf([
      { id: "read", tool: "read", expect: "!result.isPaid" },
      { id: "pay", tool: "pay" },
    ]),
  );
  const [guard, other] = [await orchestrator.attach(id), await orchestrator.attach(id)];
  await guard.call("read");
  await guard.call("stray");
  await approve(orchestrator, id);
  isPaid = true;
  expect((await guard.call("pay")).status).toBe("halted");
  expect((await second[0]).status).toBe("halted");
  expect(payments).toBe(0);
});

test("an agent's repeat of a call in doubt keeps its key, although the step has room for another", async () => {
  const keys = [];
  const execute = (_, { idempotencyKey }) => {
    if (keys.push(idempotencyKey) <= 3) throw Object.assign(new Error("lost"), { code: "ECONNRESET" });
  };
  const orchestrator = await open({ tools: [toolOf("add", "undoable", execute, { idempotent: true })] });
  const plan = planOf([
    { id: "add", tool: "add", envelope: { n: { min: 0, max: 9 } }, limits: { calls: 3 } },
  ]);
  const guard = await orchestrator.attach(await approved(orchestrator, plan));
  expect((await guard.call("add", { n: 1 })).status).toBe("failed");
  expect((await guard.call("add", { n: 1 })).status).toBe("ok");
  expect(new Set(keys).size).toBe(1);
  expect((await guard.finish()).status).toBe("completed");
});

test.each([
  'HTTP 409: {"customer":{"id":7,"SSN":"123-45-6789"}}',
  'HTTP 409: {"error":"{\\"ssn\\": {\\"number\\":\\"123-45-6789',
])("a masked field is hidden in the error %s", async (text) => {
  const fail = () => Promise.reject(new Error(text));
  const orchestrator = await open({
    tools: [toolOf("save", "irreversible", fail)],
    policy: [{ id: "hide", tool: "*", effect: "mask", fields: ["ssn"] }],
  });
  const id = await approved(orchestrator, planOf([{ id: "save", tool: "save" }]));
  const seen = [await (await orchestrator.attach(id)).call("save")];
  for await (const event of orchestrator.events(id)) seen.push(event);
  expect(seen[0].message).toMatch(/^HTTP 409/);
  expect(JSON.stringify(seen)).not.toContain("6789");
});

describe("an edit of a halted plan", () => {
  const steps = (max) => [
    { id: "draft", tool: "draft" },
    { id: "pay", tool: "pay", envelope: { n: { from: "steps.draft.n", max } } },
  ];
  const tools = [toolOf("draft", "undoable"), toolOf("pay", "irreversible")];

  test("has the open values of a changed step written afresh", async () => {
    const sent = [];
    const mail = toolOf("mail", "irreversible", (args) => sent.push(args), {
      input: z.object({ to: z.string(), body: z.string() }),
    });
    const model = scriptedModel([
      { values: { body: "For the buyer" } },
      { values: { body: "For the seller" } },
    ]);
    const orchestrator = await open({ tools: [...tools, mail], model });
    const planTo = (to, max) =>
      planOf([
        ...steps(max),
        { id: "mail", tool: "mail", args: { to }, envelope: { body: { maxLength: 99 } } },
      ]);
    const id = await approved(orchestrator, planTo("buyer", 5));
    const { request } = await orchestrator.run(id);
    await orchestrator.edit(id, planTo("seller", 100), { digest: request.digest });
    await approve(orchestrator, id);
    await orchestrator.run(id);
    expect(sent).toEqual([{ to: "seller", body: "For the seller" }]);
  });

  test.each([
    [true, {}],
    [true, { finally: [{ id: "tidy", tool: "pay" }] }],
    [false, {}],
  ])("that is never signed leaves the run to be undone (rejected: %s, %j)", async (rejects, extra) => {
    const orchestrator = await open({ tools });
    const id = await approved(orchestrator, planOf(steps(5), extra));
    const { request } = await orchestrator.run(id);
    await orchestrator.edit(id, planOf(steps(100), extra), { digest: request.digest });
    if (rejects) await orchestrator.reject(id, { reason: "Not this way" });
    const asked = await orchestrator.undo(id);
    const outcome = await orchestrator.undo(id, { digest: asked.request.digest });
    expect(outcome).toMatchObject({ status: "undone", calls: { irreversible: extra.finally?.length ?? 0 } });
  });
});

test("a yes to a plan that needed none changes nothing", async () => {
  const orchestrator = await open({ tools: [toolOf("draft", "undoable")] });
  const plan = await orchestrator.submit(planOf([{ id: "draft", tool: "draft" }]));
  await expect(orchestrator.approve(plan.id, { digest: "0".repeat(64) })).rejects.toThrow(/approved/);
  expect(await orchestrator.approve(plan.id, { digest: plan.digest })).toEqual(plan);
});

test("a read whose result cannot be kept does not pass for one that found nothing", async () => {
  const reply = { found: true };
  Object.assign(reply, { request: { reply } });
  const orchestrator = await open({
    tools: [toolOf("find", "reversible", () => reply), toolOf("create", "undoable")],
  });
  const { id } = await orchestrator.submit(
    planOf([
      { id: "find", tool: "find" },
      { id: "create", tool: "create", when: "steps.find == null" },
    ]),
  );
  expect(await orchestrator.run(id)).toMatchObject({ status: "failed", calls: { reads: 0, undoable: 0 } });
  const guard = await orchestrator.attach(await approved(orchestrator, planOf([])));
  expect((await guard.call("find")).status).toBe("failed");
});

test("a read gets its secret in a dry run, and never the placeholder", async () => {
  const seen = [];
  const query = toolOf("query", "reversible", ({ password }) => seen.push(password), {
    input: z.object({ password: z.string() }),
    sensitive: { password: ["DB_PASSWORD"] },
  });
  const orchestrator = await open({ tools: [query], secrets: { DB_PASSWORD: "test-value-1" } });
  const plan = planOf([
    { id: "query", tool: "query", envelope: { password: { from: "secrets.DB_PASSWORD" } } },
  ]);
  expect(await orchestrator.dryRun(plan)).toMatchObject({ reads: 1, failures: [] });
  const guard = await orchestrator.attach(await approved(orchestrator, plan));
  expect((await guard.call("query")).status).toBe("ok");
  expect((await guard.call("query")).status).toBe("invalid");
  expect(seen).toEqual(["test-value-1", "test-value-1"]);
});

test.each([
  [
    '{"id":1,"ssn":"6789"}\n{"id":2,"ssn":"6789"}\n',
    '{"id":1,"ssn":"[masked]"}\n{"id":2,"ssn":"[masked]"}\n',
  ],
  ['Found: {"id":1,"ssn":"6789"}', 'Found: {"id":1,"ssn":"[masked]"}'],
  ["No ssn: none is on file", "No ssn: none is on file"],
])("a masked field is hidden in the text %j", async (text, result) => {
  const orchestrator = await open({
    tools: [toolOf("find", "reversible", () => text)],
    policy: [{ id: "hide", tool: "*", effect: "mask", fields: ["ssn"] }],
  });
  const guard = await orchestrator.attach(await approved(orchestrator, planOf([])));
  expect(await guard.call("find")).toEqual({ status: "ok", result });
});

test("a list that cannot be evaluated halts a live agent, as it does the executor", async () => {
  const orchestrator = await open({ tools: [toolOf("find", "reversible"), toolOf("pay", "irreversible")] });
  const plan = planOf([
    { id: "find", tool: "find" },
    {
      id: "pay",
      tool: "pay",
      forEach: "steps.find.orders",
      envelope: { n: { from: "item" } },
      limits: { calls: 3 },
    },
  ]);
  const guard = await orchestrator.attach(await approved(orchestrator, plan));
  const { request } = await guard.call("pay", { n: 1 });
  expect(request.divergences).toMatchObject([{ kind: "expectation", step: "pay" }]);
});
