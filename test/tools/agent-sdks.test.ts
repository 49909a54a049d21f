import { Agent, tool as openAiTool } from "@openai/agents-core";
import { jsonSchema, tool as aiTool, zodSchema } from "ai";
import { fromAiSdk, fromOpenAiAgents, NothingHappenedError } from "asplanned";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { approved, open } from "../support/shop.js";
import { planOf } from "../support/toolkit.js";

const amount = z.object({ amount: z.number() });
const doubled = z.object({ amount: z.number().overwrite((value) => value * 2) });
const ai = (rest = {}) => aiTool({ inputSchema: amount, execute: () => "paid", ...rest });
const openAi = (rest = {}) =>
  openAiTool({ name: "pay", description: "Pays", parameters: amount, execute: () => "paid", ...rest });

/** Runs a plan of one call, and gives that call as the log has it. */
async function callOf(tools, args = { amount: 5 }, options = {}) {
  const orchestrator = await open({ tools });
  const id = await approved(orchestrator, planOf({ id: "one", tool: "pay", args }), options);
  await orchestrator.run(id);
  return (await orchestrator.log(id)).entries.find(({ type }) => type === "call");
}

test.each([
  ["a tool set", () => ({ pay: ai() })],
  ["a tool set in the list", () => [{ pay: ai(), command: ai(), name: ai() }]],
  ["a function tool", () => [openAi()]],
])("%s is taken as it is, as irreversible", async (_, tools) => {
  expect(await callOf(tools())).toMatchObject({
    account: "made",
    result: "paid",
    reversibility: "irreversible",
  });
});

test.each([
  [() => [ai()], "has no name"],
  [() => ({ pay: ai({ execute: undefined }) }), "pay has no execute"],
  [() => ({ pay: ai({ type: "provider" }) }), "pay is defined by a provider"],
  [() => ({ pay: ai({ inputSchema: jsonSchema(Promise.resolve({})) }) }), "no JSON Schema that can be read"],
  [() => [{ type: "hosted_tool", name: "web_search" }], "web_search is not a function tool"],
  [() => [new Agent({ name: "clerk" }).asTool({})], "clerk is an agent"],
])("what cannot be guarded is refused: %#", async (tools, message) => {
  await expect(open({ tools: tools() })).rejects.toThrow(message);
});

describe("a schema that changes a value", () => {
  test.each([
    ["AI SDK", (execute) => ({ pay: ai({ inputSchema: doubled, execute }) })],
    [
      "OpenAI Agents",
      (execute) => [fromOpenAiAgents(openAi({ parameters: doubled, execute }), { input: doubled })],
    ],
  ])("is applied once where the gate has it: %s", async (_, tools) => {
    const execute = vi.fn();
    expect(await callOf(tools(execute))).toMatchObject({ args: { amount: 10 } });
    expect(execute.mock.calls[0][0]).toEqual({ amount: 10 });
  });

  test.each([
    ["AI SDK", (execute) => ({ pay: ai({ inputSchema: zodSchema(doubled), execute }) })],
    ["OpenAI Agents", (execute) => [openAi({ parameters: doubled, execute, timeoutMs: 9000 })]],
  ])("keeps the call from being made where it does not: %s", async (_, tools) => {
    const execute = vi.fn();
    expect((await callOf(tools(execute))).problem).toContain("would change the arguments");
    expect(execute).not.toHaveBeenCalled();
  });
});

describe.each([
  ["AI SDK", (rest, facts) => fromAiSdk(ai(rest), { name: "pay", ...facts })],
  ["OpenAI Agents", (rest, facts) => fromOpenAiAgents(openAi(rest), facts)],
])("a tool of %s", (_, make) => {
  test("that asks for approval is not run unsigned", async () => {
    const rest = { needsApproval: async () => true, execute: vi.fn() };
    const facts = { reversibility: "undoable", undo() {} };
    expect((await callOf([make(rest, facts)])).problem).toContain("needsApproval");
    expect(rest.execute).not.toHaveBeenCalled();
    expect(await callOf([make(rest, { ...facts, escalate: () => true })])).toMatchObject({ account: "made" });
  });

  test("gets the plan's context and tenant", async () => {
    const execute = (_args, second, third = second) => [
      second.experimental_context ?? second.context,
      third.asplanned.tenant,
    ];
    const { result } = await callOf([make({ execute })], undefined, {
      tenant: "acme",
      context: { region: "eu" },
    });
    expect(result).toEqual([{ region: "eu" }, "acme"]);
  });
});

test("needsApproval: true makes a call irreversible", async () => {
  const tool = fromAiSdk(ai({ needsApproval: true }), { name: "pay", reversibility: "reversible" });
  expect(await callOf([tool])).toMatchObject({ reversibility: "irreversible" });
});

test("the result of a tool that streams is its last value", async () => {
  async function* execute() {
    yield* ["paying", "paid"];
  }
  expect(await callOf({ pay: ai({ execute }) })).toMatchObject({ result: "paid" });
});

describe("OpenAI Agents", () => {
  const throwing = (error) => async () => Promise.reject(error);
  const guardrail = (behavior) => [{ name: "limit", run: async () => ({ behavior }) }];

  test.each([
    ["the default errorFunction", {}],
    ["one of its own", { errorFunction: async () => "Sorry" }],
    ["none", { errorFunction: null }],
  ])("a throw is no made call with %s", async (_, rest) => {
    const lost = await callOf([openAi({ ...rest, execute: throwing(new Error("the bank hung up")) })]);
    expect(lost).toMatchObject({ account: "failed", problem: "the bank hung up" });
    const refusal = new NothingHappenedError("no funds", { retry: false });
    expect(await callOf([openAi({ ...rest, execute: throwing(refusal) })])).toMatchObject({
      account: "refused",
    });
  });

  test("nor is it behind a wrapper", async () => {
    const tool = openAi({ execute: throwing(new Error("the bank hung up")) });
    const invoke = (...given) => Promise.resolve().then(() => tool.invoke(...given));
    expect(await callOf([{ ...tool, invoke }])).toMatchObject({ account: "failed" });
  });

  test("an error that the handler catches is none", async () => {
    const execute = () => throwing(new Error("no cache"))().catch(() => "paid");
    expect(await callOf([openAi({ execute })])).toMatchObject({ account: "made" });
  });

  test("a timeout leaves the call in doubt", async () => {
    const call = await callOf([openAi({ timeoutMs: 20, execute: () => new Promise(() => {}) })]);
    expect(call).toMatchObject({ account: "in-doubt", problem: expect.stringContaining("20 ms") });
  });

  test("a plan may leave out an optional argument", async () => {
    const parameters = z.object({
      amount: z.number(),
      note: z.string().optional(),
      to: z.string().nullable(),
    });
    const { result } = await callOf([openAi({ parameters, execute: (args) => args })]);
    expect(result).toEqual({ amount: 5, to: null });
  });

  test.each([
    [{ isEnabled: false }, "not enabled"],
    [{ inputGuardrails: guardrail({ type: "rejectContent", message: "too much" }) }, "too much"],
    [{ inputGuardrails: guardrail({ type: "throwException" }) }, "guardrail limit"],
    [{ parameters: amount.refine(() => false) }, "schema refuses"],
  ])("the tool's own checks hold for the executor: %#", async (rest, problem) => {
    const execute = vi.fn();
    const call = await callOf([openAi({ ...rest, execute })]);
    expect(call).toMatchObject({ account: "refused", problem: expect.stringContaining(problem) });
    expect(execute).not.toHaveBeenCalled();
  });

  test("an output guardrail keeps back the result of a call that was made", async () => {
    const outputGuardrails = guardrail({ type: "rejectContent", message: "withheld" });
    expect(await callOf([openAi({ outputGuardrails })])).toMatchObject({
      account: "made",
      result: "withheld",
    });
  });
});

test("under a plan's context, what a tool writes reaches the run's own", async () => {
  class Visit {
    #pages = 0;
    region = "us";
    turn() {
      return ++this.#pages;
    }
  }
  const visit = new Visit();
  const execute = (_, { experimental_context: seen }) => {
    seen.customer = "C-2";
    return { ...seen, page: seen.turn() };
  };
  const host = { sdk: "ai-sdk", options: { experimental_context: visit } };
  const context = { host, context: { region: "eu" }, signal: new AbortController().signal };
  const result = await fromAiSdk(ai({ execute }), { name: "pick" }).execute({}, context);
  expect(result).toEqual({ region: "eu", customer: "C-2", page: 1 });
  expect(visit).toEqual({ region: "us", customer: "C-2" });
});
