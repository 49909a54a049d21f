import { Command, MemorySaver } from "@langchain/langgraph";
import { ChatOpenAI } from "@langchain/openai";
import { fromLangChain, NothingHappenedError } from "asplanned";
import { planMiddleware } from "asplanned/langchain";
import { scriptedModel } from "asplanned/testing";
import { createAgent, createMiddleware, humanInTheLoopMiddleware, tool, ToolMessage } from "langchain";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { startOpenAiServer } from "../support/openai-server.js";
import { approve } from "../support/shop.js";
import { bench, failing, perItem, planOf, step } from "../support/toolkit.js";

const [DONE, RUN] = [{ text: "Done." }, { call: "run_plan" }];
const thread = { configurable: { thread_id: "1" } };
const propose = (...steps) => ({ call: "propose_plan", args: { plan: planOf(steps) } });
const THREE = propose(step("a", "edit"), step("b", "pay"), step("c", "edit"));

async function agentWith(script, { before = [], config, ...rest } = {}) {
  const set = await bench(config);
  const { orchestrator } = set;
  const seen = [];
  const turns = script.map((reply) => (messages) => seen.push(messages) && reply);
  const model = scriptedModel(turns);
  const requests = [];
  const onRequest = ({ planId, request }) => requests.push(request) && approve(orchestrator, planId);
  const middleware = [...before, planMiddleware(orchestrator, { onRequest })];
  const agent = createAgent({ model, checkpointer: new MemorySaver(), middleware, ...rest });
  const start = (run = thread) => agent.invoke({ messages: "Go" }, run);
  return { ...set, model, agent, start, requests, seen, lastAnswer: () => seen.at(-1).at(-1).text };
}

const forbidding = (name, asked = []) =>
  createMiddleware({
    name: "forbids",
    async wrapToolCall(request, handler) {
      const { id, name: called } = request.toolCall;
      asked.push(called);
      return called === name
        ? new ToolMessage({ tool_call_id: id, content: "Not today." })
        : handler(request);
    },
  });
const filtering = (keeps) =>
  createMiddleware({
    name: "filters",
    wrapModelCall: (request, handler) => handler({ ...request, tools: request.tools.filter(keeps) }),
  });
const ownTool = (name, run, rest = {}) =>
  tool(run, { name, description: name, schema: z.object({}), ...rest });

test("run_plan's calls pass the application's middleware, and the model sees one answer", async () => {
  const asked = [];
  const plan = propose(
    step("list", "read", { args: { gives: ["x", "y"] } }),
    perItem("each", "pay", { forEach: "steps.list" }),
    step("last", "send"),
  );
  const { start, trace, seen, lastAnswer } = await agentWith([plan, RUN, DONE], {
    before: [forbidding("none", asked)],
  });
  expect((await start()).planOutcome.status).toBe("completed");
  expect(trace()).toBe("list each:x each:y last");
  expect(asked.filter((name) => !name.endsWith("_plan"))).toEqual(["read", "pay", "pay", "send"]);
  expect(seen.at(-1).map(({ type }) => type)).toEqual(["system", "human", "ai", "tool", "ai", "tool"]);
  expect(lastAnswer()).toMatch(/read gave \["x","y"\].*is completed.*Calls made: 4/s);
});

test.each([
  ["a write", "pay", THREE, "a"],
  ["a read that a write waits for", "read", propose(step("look", "read"), step("b", "pay")), ""],
])("run_plan stops at %s that the application forbids", async (_, name, plan, made) => {
  const asked = [];
  const { start, trace, lastAnswer } = await agentWith([plan, RUN, DONE], {
    before: [forbidding(name, asked)],
  });
  expect((await start()).planOutcome.status).toBe("approved");
  expect([trace(), asked.filter((each) => each === name).length]).toEqual([made, 1]);
  expect(lastAnswer()).toMatch(/Not today.*Steps left/s);
});

test("an amendment's calls pass it too", async () => {
  const calls = [
    { tool: "edit", args: { name: "a" } },
    { tool: "pay", args: { name: "b" } },
    { tool: "send", args: {} },
  ];
  const amend = { call: "request_amendment", args: { reason: "It is needed", calls } };
  const {
    start,
    calls: made,
    requests,
    lastAnswer,
  } = await agentWith([THREE, amend, DONE], { before: [forbidding("pay")] });
  await start();
  expect(made.map(({ tool: name }) => name)).toEqual(["edit", "send"]);
  expect(requests[1].divergences).toMatchObject([{ tool: "send", note: "It is needed" }]);
  expect(lastAnswer()).toContain("Not today.");
});

test("LangChain's own approval of a tool is asked for run_plan's call", async () => {
  const before = [humanInTheLoopMiddleware({ interruptOn: { pay: true } })];
  const { start, agent, trace } = await agentWith([THREE, RUN, DONE], { before });
  expect((await start()).__interrupt__[0].value.actionRequests).toMatchObject([{ name: "pay" }]);
  expect(trace()).toBe("");
  await agent.invoke(new Command({ resume: { decisions: [{ type: "approve" }] } }), thread);
  expect(trace()).toBe("a b c");
});

test("run_plan halts once before its first write, and stops at a refused row", async () => {
  const rows = { forEach: "[1, 70, 2, 80, 3]", envelope: { id: { from: "item", max: 50 } } };
  const tools = {
    pay: failing(
      ({ id }) => id === 80,
      class extends NothingHappenedError {
        retry = false;
      },
    ),
  };
  const { start, trace, requests } = await agentWith(
    [propose(step("a", "send"), perItem("each", "pay", rows)), RUN, DONE],
    { config: { tools } },
  );
  await start();
  expect(requests.map(({ divergences }) => divergences.length)).toEqual([0, 2]);
  expect(trace()).toBe("a each:1 each:70 each:2 each:80");
});

test.each([
  [
    "by name",
    () =>
      ({ name }) =>
        name !== "wire",
    true,
  ],
  [
    "by name, though the agent does not list it",
    () =>
      ({ name }) =>
        name !== "wire",
    false,
  ],
  ["as an object", (wire) => (each) => each !== wire, true],
  [
    "by a list of those that stay",
    () =>
      ({ name }) =>
        name === "edit",
    true,
  ],
])("a tool that is hidden %s is not shown, called or planned", async (_, keeps, isListed) => {
  const ran = [];
  const wire = ownTool("wire", () => ran.push("wire"));
  const cleansUp = {
    call: "propose_plan",
    args: { plan: planOf(step("a", "edit"), { finally: [{ id: "w", tool: "wire" }] }) },
  };
  const { start, model, seen } = await agentWith([{ call: "wire" }, cleansUp, DONE], {
    config: { tools: { wire: fromLangChain(wire, { reversibility: "reversible" }) } },
    tools: isListed ? [wire] : [],
    before: [filtering(keeps(wire))],
  });
  await start();
  expect(model.requests[0].tools).toEqual(expect.arrayContaining(["edit", "propose_plan"]));
  expect(JSON.stringify(model.requests[0])).not.toContain("wire");
  expect(seen.slice(1).map((messages) => messages.at(-1).text)).toEqual(
    Array(2).fill(expect.stringContaining("may not use wire")),
  );
  expect(ran).toEqual([]);
});

test("run_plan stops at a tool that has been hidden since the plan was approved", async () => {
  let isHidden = false;
  const before = [filtering(({ name }) => !isHidden || name !== "pay")];
  const { start, trace } = await agentWith([THREE, { text: "Go on?" }, RUN, DONE], { before });
  await start();
  isHidden = true;
  await start();
  expect(trace()).toBe("a");
});

test("a call that a new message has cut off gets an answer for the model", async () => {
  const { orchestrator } = await bench();
  let seen;
  const model = scriptedModel([THREE, (messages) => (seen = messages) && DONE]);
  const agent = createAgent({
    model,
    checkpointer: new MemorySaver(),
    middleware: [planMiddleware(orchestrator)],
  });
  const { planId } = (await agent.invoke({ messages: "Go" }, thread)).__interrupt__[0].value;
  expect((await agent.invoke({ messages: "What for?" }, thread)).planOutcome).toMatchObject({
    id: planId,
    status: "pending",
  });
  expect(seen.map(({ type }) => type)).toEqual(["system", "human", "ai", "tool", "human"]);
  expect(seen[0].text).toContain(planId);
});

test("a thread's open plan is not for another tenant's run", async () => {
  const { start } = await agentWith([THREE, DONE]);
  const runFor = (tenant) => ({ configurable: { thread_id: "1", planFor: { tenant } } });
  await start(runFor("acme"));
  await expect(start(runFor("globex"))).rejects.toThrow(/another tenant/);
});

test.each([
  ["Done.", "completed"],
  ["Shall I mail them too?", "approved"],
])("with only an optional write left, %j leaves the plan %s", async (text, status) => {
  const plan = propose(step("a", "edit"), step("b", "send", { required: false }));
  const { start } = await agentWith([plan, { call: "edit", args: { name: "a" } }, { text }]);
  expect((await start()).planOutcome.status).toBe(status);
});

async function resultWith(own, config = {}) {
  const { start } = await agentWith([{ call: own.name }, DONE], {
    config: { tools: { [own.name]: fromLangChain(own, { reversibility: "reversible" }) }, ...config },
    stateSchema: z.object({ city: z.string().optional() }),
    contextSchema: z.object({ unit: z.string() }),
  });
  const result = await start({
    context: { unit: "km" },
    configurable: { thread_id: "1", planFor: { context: { shop: 7 } } },
  });
  return { ...result, answer: result.messages.at(-2) };
}

test("images and artifacts arrive as the tool gave them", async () => {
  const content = [
    { type: "text", text: "A chart" },
    { type: "image", mimeType: "image/png", data: "AAAA" },
  ];
  const artifact = new Map([["rows", 3]]);
  const { answer } = await resultWith(
    ownTool("chart", () => [content, artifact], { responseFormat: "content_and_artifact" }),
  );
  expect([answer.content, answer.artifact]).toEqual([content, artifact]);
});

const locate = ownTool("locate", (_, { toolCallId, context, state }) => {
  const content = JSON.stringify({ ...context, messages: state.messages.length, pin: "4711" });
  return new Command({
    update: { city: "Bonn", messages: [new ToolMessage({ tool_call_id: toolCallId, content })] },
  });
});

test("a Command updates the graph's state, and its tool sees the graph's and the plan's context", async () => {
  const { city, answer } = await resultWith(locate);
  expect([city, JSON.parse(answer.text)]).toEqual([
    "Bonn",
    { unit: "km", shop: 7, messages: 2, pin: "4711" },
  ]);
});

test("a mask holds for a Command's message", async () => {
  const { city, answer } = await resultWith(locate, {
    policy: [{ id: "pins", effect: "mask", fields: ["pin"] }],
  });
  expect([city, JSON.parse(answer.text).pin]).toEqual(["Bonn", "[masked]"]);
});

test("a responseFormat makes no function strict", async () => {
  const server = await startOpenAiServer([THREE, RUN, { call: "Verdict", args: { isDone: true } }]);
  onTestFinished(() => server.close());
  const model = new ChatOpenAI({
    model: "gpt-4.1",
    apiKey: server.env.OPENAI_API_KEY,
    maxRetries: 0,
    configuration: { baseURL: server.baseUrl },
  });
  const responseFormat = z.object({ isDone: z.boolean() }).meta({ title: "Verdict" });
  const { start } = await agentWith([], { model, responseFormat });
  expect(await start()).toMatchObject({
    structuredResponse: { isDone: true },
    planOutcome: { status: "completed" },
  });
});

test.each([DONE, { call: "finish_plan" }])(
  "%j runs no read that the application has refused",
  async (last) => {
    const plan = propose(step("a", "edit"), step("look", "read"));
    const { start, trace } = await agentWith([plan, RUN, last, DONE], { before: [forbidding("read")] });
    await start();
    expect(trace()).toBe("a");
  },
);

test("the end of a turn sends no signed retry round the application", async () => {
  const { orchestrator, trace } = await bench({ tools: { pay: failing() } });
  const model = scriptedModel([propose(step("a")), RUN, DONE]);
  const agent = createAgent({
    model,
    checkpointer: new MemorySaver(),
    middleware: [planMiddleware(orchestrator)],
  });
  const { planId } = (await agent.invoke({ messages: "Go" }, thread)).__interrupt__[0].value;
  await approve(orchestrator, planId);
  const { request } = (await agent.invoke(new Command({ resume: true }), thread)).__interrupt__[0].value;
  await orchestrator.resolve(planId, { action: "retry", digest: request.digest });
  expect((await agent.invoke({ messages: "Hello" }, thread)).planOutcome.status).toBe("approved");
  expect(trace()).toBe("a");
});

test("a result that the application has changed reaches the model only so", async () => {
  const redacting = createMiddleware({
    name: "redacts",
    async wrapToolCall(request, handler) {
      const { id, name } = request.toolCall;
      const answer = await handler(request);
      return name === "edit" ? new ToolMessage({ tool_call_id: id, name, content: "[redacted]" }) : answer;
    },
  });
  const config = { tools: { edit: { execute: () => "555-0100" } } };
  const script = [propose(step("a", "edit")), RUN, { call: "plan_status" }, DONE];
  const { start, model } = await agentWith(script, { before: [redacting], config });
  await start();
  expect(model.requests.at(-1).text).toContain("[redacted]");
  expect(model.requests.at(-1).text).not.toContain("555-0100");
});

test("a new message with no tenant does not take over a tenant's task", async () => {
  const { start } = await agentWith([THREE, DONE]);
  await start({ configurable: { thread_id: "1", planFor: { tenant: "acme" } } });
  await expect(start()).rejects.toThrow(/another tenant/);
});

test("each of run_plan's calls sees the state that the Command before it left", async () => {
  const add = ownTool(
    "add",
    ({ item }, { toolCallId, state }) => {
      const answer = new ToolMessage({ tool_call_id: toolCallId, content: `added ${item}` });
      return new Command({ update: { cart: [...state.cart, item], messages: [answer] } });
    },
    { schema: z.object({ item: z.string() }) },
  );
  const plan = propose(...["x", "y"].map((item) => ({ id: item, tool: "add", args: { item } })));
  const { agent, lastAnswer } = await agentWith([plan, RUN, DONE], {
    config: { tools: { add: fromLangChain(add) } },
    stateSchema: z.object({ cart: z.array(z.string()) }),
  });
  const { cart, planOutcome } = await agent.invoke({ messages: "Go", cart: ["old"] }, thread);
  expect([cart, planOutcome.status]).toEqual([["old", "x", "y"], "completed"]);
  expect(lastAnswer()).toContain("add gave added x\nadd gave added y\n");
});

test("an aborted run starts no further call of run_plan", async () => {
  const stop = new AbortController();
  const pay = { execute: () => stop.abort() };
  const { start, trace, orchestrator } = await agentWith([THREE, RUN, DONE], { config: { tools: { pay } } });
  await expect(start({ ...thread, signal: stop.signal })).rejects.toThrow(/abort/i);
  await sleep(200);
  expect([trace(), (await orchestrator.list())[0].status]).toEqual(["a b", "approved"]);
});
