import { createOrchestrator, ModelError, QuestionError, type Config } from "asplanned";
import { scriptedModel, type ScriptedTurn } from "asplanned/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { PLAN_GUIDE } from "../../dist/planner/plan-guide.js";
import { GOAL, served } from "./fixtures.js";

const SECRET = "mail-password-4711";
const CARD = "4000-1111-2222";
const [CREDIT] = [...PLAN_GUIDE.matchAll(/```json\n(.*?)```/gs)].map(([, json]) => JSON.parse(json!));
const search = { call: "orders_search", args: { status: "late" } };
const sorry = { values: { body: "We are sorry." } };
const refundOf = (amount: number) => ({
  plan: {
    steps: [{ id: "refund", tool: "payments_refund", args: { orderId: "A-0", amount, currency: "EUR" } }],
  },
});

async function shop(model: ScriptedTurn[] | Config["model"], config: Config = {}, fees = [5, 7]) {
  const orders = fees.map((shippingFee, index) => ({
    id: `A-${index}`,
    email: `customer-${index}@customers.example`,
    shippingFee,
    card: CARD,
  }));
  const refund = vi.fn(({ orderId }) => ({ id: `refund-of-${orderId}`, card: CARD }));
  const mail = vi.fn(() => "sent");
  const find = vi.fn(() => ({ orders }));
  const scripted = scriptedModel(Array.isArray(model) ? model : []);
  const orchestrator = await createOrchestrator({
    store: ":memory:",
    model: Array.isArray(model) ? scripted : model,
    capabilities: [
      "orders.read",
      "payments.write",
      "mail.send",
      ...(config.tools ?? []).map((tool) => tool.capability ?? tool.name),
    ],
    ...config,
    tools: [
      {
        name: "orders_search",
        capability: "orders.read",
        reversibility: "reversible",
        input: z.object({ status: z.string(), purge: z.boolean().optional() }),
        escalate: ({ purge }) => purge,
        execute: find,
      },
      {
        name: "payments_refund",
        capability: "payments.write",
        reversibility: "irreversible",
        input: z.object({ orderId: z.string(), amount: z.number(), currency: z.string() }),
        execute: refund,
      },
      {
        name: "mail_send",
        capability: "mail.send",
        externallyVisible: true,
        sensitive: { password: ["MAIL_PASSWORD"] },
        input: z.object({
          to: z.string(),
          subject: z.string(),
          body: z.string(),
          password: z.string().optional(),
        }),
        execute: mail,
      },
      ...(config.tools ?? []),
    ],
  });
  onTestFinished(() => orchestrator.close());
  const signAndRun = async ({ id, digest, request }) => {
    await orchestrator.approve(id, { digest: request?.digest ?? digest });
    return orchestrator.run(id);
  };
  const everythingSent = () => JSON.stringify(scripted.requests.map(({ text, tools }) => [text, tools]));
  const bodies = () => mail.mock.calls.map(([{ body }]) => body);
  return { orchestrator, model: scripted, refund, mail, find, signAndRun, everythingSent, bodies };
}

describe("planning", () => {
  test("the guide's own example runs, from the environment's model to the last mail", async () => {
    const { server } = await served([search, { plan: CREDIT }, sorry, sorry]);
    for (const [name, value] of Object.entries(server.env)) vi.stubEnv(name, value);
    onTestFinished(() => void vi.unstubAllEnvs());
    const { orchestrator, refund, bodies, signAndRun } = await shop(undefined);

    const plan = await orchestrator.plan(GOAL);
    expect(plan).toMatchObject({ status: "pending", goal: GOAL });
    expect(refund).not.toHaveBeenCalled();
    expect(await signAndRun(plan)).toMatchObject({ status: "completed", spend: { tokens: server.tokens } });
    expect(refund.mock.calls.map(([{ amount }]) => amount)).toEqual([5, 7]);
    expect(bodies()).toEqual(["We are sorry.", "We are sorry."]);
  });

  test("without a key it says what to set", async () => {
    const { orchestrator } = await shop(undefined);
    await expect(orchestrator.plan(GOAL)).rejects.toThrow("OPENAI_API_KEY is not set");
  });

  test("a question, or a failure, stores nothing", async () => {
    const { orchestrator } = await shop([{ question: "Which shop?" }]);
    await expect(orchestrator.plan(GOAL)).rejects.toThrow(new QuestionError("Which shop?"));
    await expect(orchestrator.plan(GOAL)).rejects.toThrow(ModelError);
    expect(await orchestrator.list()).toEqual([]);
  });

  test("a missing argument and an unbounded one go back before anybody is asked", async () => {
    const loose = {
      id: "refund",
      tool: "payments_refund",
      args: { orderId: "A-0" },
      envelope: { amount: { any: true } },
    };
    const { orchestrator, model } = await shop([
      { plan: { steps: [loose] } },
      { plan: { steps: [{ ...loose, args: { orderId: "A-0", currency: "EUR" } }] } },
      refundOf(5),
    ]);
    expect((await orchestrator.plan(GOAL)).status).toBe("pending");
    const [, first, second] = model.requests.map(({ messages }) => messages.at(-1)!.text);
    expect(first).toMatch(/step refund.*currency/);
    expect(second).toMatch(/step refund.*amount.*any/);
  });

  test("a read that its arguments make a write is not run", async () => {
    const { orchestrator, model, find } = await shop([
      { ...search, args: { status: "late", purge: true } },
      refundOf(5),
    ]);
    await orchestrator.plan(GOAL);
    expect(find).not.toHaveBeenCalled();
    expect(model.requests[1]!.text).toContain("needs a step in an approved plan");
  });

  test("a revision replaces the plan, and the earlier digest signs nothing", async () => {
    const { orchestrator, model, refund, signAndRun } = await shop([refundOf(5), refundOf(3)]);
    const first = await orchestrator.plan(GOAL);
    const second = await orchestrator.revise(first.id, "Only 3 euros");
    expect(second).toMatchObject({
      id: first.id,
      goal: GOAL,
      status: "pending",
      revision: first.revision + 1,
    });
    expect(model.requests[1]!.text).toMatch(/"amount":5.*Only 3 euros/s);
    await expect(signAndRun(first)).rejects.toMatchObject({ name: "RefusedError" });
    await signAndRun(second);
    expect(refund.mock.calls.map(([{ amount }]) => amount)).toEqual([3]);
    await expect(orchestrator.revise(first.id, "Again")).rejects.toMatchObject({ reason: "state" });
  });

  test("a revision that fails leaves the plan as it was, and is paid for", async () => {
    const { orchestrator } = await shop([refundOf(5), { question: "Less than what?" }]);
    const first = await orchestrator.plan(GOAL);
    await expect(orchestrator.revise(first.id, "Less")).rejects.toThrow(QuestionError);
    const after = await orchestrator.show(first.id);
    expect(after).toMatchObject({ status: "pending", digest: first.digest });
    expect(after.spend.tokens).toBeGreaterThan(first.spend.tokens);
  });
});

describe("open arguments", () => {
  test("each request sees its own element and no other", async () => {
    const echo = (messages) => ({ values: { body: messages[1].text.match(/A-\d/g).join() } });
    const { orchestrator, bodies, signAndRun } = await shop([echo, echo]);
    await signAndRun(await orchestrator.submit(CREDIT));
    expect(bodies().map((body) => [...new Set(body.split(","))])).toEqual([["A-0"], ["A-1"]]);
  });

  test("a text that stays outside the envelope halts, and is sent as it was shown", async () => {
    const linked = { values: { body: "See https://elsewhere.example/offer" } };
    const { orchestrator, model, bodies, signAndRun } = await shop([linked, linked, linked], {}, [5]);
    const halted = await signAndRun(await orchestrator.submit(CREDIT));
    expect(halted.request?.divergences).toMatchObject([{ kind: "arguments", step: "notify" }]);
    expect(bodies()).toEqual([]);
    expect((await signAndRun(halted)).status).toBe("completed");
    expect(bodies()).toEqual([linked.values.body]);
    expect(model.requests).toHaveLength(3);
  });

  test("a run outlives a model that is down, and repeats nothing", async () => {
    const down = () => Promise.reject(new Error("down"));
    const { orchestrator, refund, bodies, signAndRun } = await shop([down, sorry], {}, [5]);
    const plan = await orchestrator.submit(CREDIT);
    expect(await signAndRun(plan)).toMatchObject({
      status: "failed",
      reason: expect.stringContaining("down"),
    });
    expect(refund).not.toHaveBeenCalled();
    expect((await orchestrator.run(plan.id)).status).toBe("completed");
    expect([refund.mock.calls.length, bodies()]).toEqual([1, ["We are sorry."]]);
  });
});

describe("budgets", () => {
  test("planning that does not fit is refused before a request", async () => {
    const { orchestrator, model } = await shop([refundOf(5)], { budget: { maxTokens: 100 } });
    await expect(orchestrator.plan(GOAL)).rejects.toThrow("maxTokens is 100");
    expect(model.requests).toEqual([]);
  });

  test("a cost budget needs a price", async () => {
    const { orchestrator } = await shop([refundOf(5)], { budget: { maxCostUsd: 1 } });
    await expect(orchestrator.plan(GOAL)).rejects.toThrow('price of the model "scripted"');
  });

  test.each([{ maxTokens: 2000 }, { maxCostUsd: 2 }])(
    "%j halts a run, and counts on after it",
    async (budget) => {
      const prices = { scripted: { input: 1000, output: 1000 } };
      const { orchestrator, model, bodies, signAndRun } = await shop(
        Array(8).fill(sorry),
        { prices },
        Array(8).fill(5),
      );
      const halted = await signAndRun(await orchestrator.submit({ ...CREDIT, budget }));
      expect(halted).toMatchObject({ status: "halted", request: { divergences: [{ kind: "budget" }] } });
      expect(halted.spend.tokens).toBeGreaterThan(0);
      expect(halted.spend.tokens).toBeLessThanOrEqual(2000);
      expect((await orchestrator.run(halted.id)).spend).toEqual(halted.spend);

      const done = await signAndRun(halted);
      expect(done.status).toBe("completed");
      expect(done.spend.tokens).toBeGreaterThan(2000);
      expect(done.spend.costUsd).toBeCloseTo(done.spend.tokens / 1000);
      expect([model.requests.length, bodies().length]).toEqual([8, 8]);
    },
  );

  test("requests made side by side do not halt a run that fits", async () => {
    const { orchestrator, bodies, signAndRun } = await shop(
      Array(16).fill(sorry),
      { budget: { maxTokens: 15_000 } },
      Array(16).fill(5),
    );
    expect((await signAndRun(await orchestrator.submit(CREDIT))).status).toBe("completed");
    expect(bodies()).toHaveLength(16);
  });
});

describe("what the model never sees", () => {
  const ledger = {
    name: "ledger_read",
    capability: "ledger.read",
    reversibility: "reversible",
    input: z.object({}),
    execute: () => "the books",
  } as const;

  test.each([
    ["it lacks the capability", { capabilities: ["orders.read", "payments.write"] }],
    ["a rule denies it", { policy: [{ id: "books", tool: "ledger_*", effect: "deny" }] }],
  ])("a tool, when %s", async (_, config) => {
    const script = [{ call: "ledger_read" }, refundOf(5)];
    const { orchestrator, model, everythingSent } = await shop(script, { ...config, tools: [ledger] });
    await orchestrator.plan(GOAL);
    expect(model.requests[0]!.text + model.requests[0]!.tools.join()).not.toContain("ledger_read");
    expect(everythingSent()).not.toContain("the books");
  });

  test.each(["*", "orders_search"])("a field that is masked for %s", async (tool) => {
    const policy = [
      { id: "cards", tool: [tool, "payments_refund"], effect: "mask", fields: ["card"] },
    ] as const;
    const { orchestrator, signAndRun, everythingSent } = await shop(
      [search, { plan: CREDIT }, sorry, sorry],
      { policy },
    );
    expect((await signAndRun(await orchestrator.plan(GOAL))).status).toBe("completed");
    expect(everythingSent()).toContain("customer-1@");
    expect(everythingSent()).not.toContain(CARD);
  });

  test("a secret, whether a step passes it or a read returns it", async () => {
    const plan = structuredClone(CREDIT);
    plan.steps[1].steps[1].envelope.password = { from: "secrets.MAIL_PASSWORD" };
    const { orchestrator, mail, signAndRun, everythingSent } = await shop(
      [{ call: "ledger_read" }, { plan }, sorry, sorry],
      {
        secrets: { MAIL_PASSWORD: SECRET },
        tools: [{ ...ledger, execute: () => `the password is ${SECRET}` }],
      },
    );
    await signAndRun(await orchestrator.plan(GOAL));
    expect(mail.mock.calls[0]![0].password).toBe(SECRET);
    expect(everythingSent()).toContain("the password is");
    expect(everythingSent()).not.toContain(SECRET);
  });
});
